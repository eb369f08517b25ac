"""The times and recent events that a plug-in's `score_query` sees, against a recount from the log and `events/`."""

from collections import Counter, defaultdict
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
import pytest
from helpers import run, two_camps

from simrec.audience import AudienceSettings, fit_tastes
from simrec.data import FRAME, DataSettings, load_dataset
from simrec.scenario import load_scenario
from simrec.simulation import ReplicateContext, initialize_fitted, list_share_limit

pytestmark = pytest.mark.usefixtures("quick_runs")

N_USERS = 120
N_ITEMS = 60
N_RECENT = 100  # more than anyone has, so that whole histories are seen


class Request(NamedTuple):
    """One row of a query. The items and their times are oldest first."""

    user: int
    time: float
    items: tuple[int, ...]
    times: tuple[float, ...]


class Fit(NamedTuple):
    """All that a model was asked between one fit and the next."""

    round: int
    label: str
    requests: list[Request]
    n_hidden: list[int]


class Recorder:
    """A next-item model that learns nothing, and records its queries. It scores newcomers too."""

    personal = False
    fits: ClassVar[list[Fit]] = []

    def __init__(self, label=""):
        self.label = label

    def fit(self, training):
        self.number = len(self.fits)
        self.fits.append(Fit(training.round, self.label, [], []))

    def score_query(self, query):
        recent = query.recent_events(N_RECENT)
        assert (np.isnan(recent.times) == (recent.items == -1)).all()
        np.testing.assert_array_equal(query.recent_events(2).items, recent.items[:, :2])

        fit = self.fits[self.number]
        fit.n_hidden.extend(query.n_items - query.candidates.sizes())
        for user, time, items, times in zip(query.users, query.times, recent.items, recent.times, strict=True):
            n_known = (items != -1).sum()
            fit.requests.append(Request(user, time, tuple(items[:n_known][::-1]), tuple(times[:n_known][::-1])))
        return -np.abs(np.arange(query.n_items) - recent.items[:, :1])


@pytest.fixture
def fits():
    Recorder.fits.clear()
    return Recorder.fits


@pytest.fixture(scope="module", params=["distinct times", "tied times"])
def log(request):
    return log_with_ties(1 if request.param == "distinct times" else 4)


def log_with_ties(events_per_time):
    rows = [
        (f"u{user}", f"{item:03}", position // events_per_time)
        for user, items in enumerate(two_camps(N_USERS, N_ITEMS))
        for position, item in enumerate(items)
    ]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


def loaded(source, order="random"):
    """Load a data frame, or a split that is given as frames by name."""
    frames = source if isinstance(source, dict) else {"source": source}
    return load_dataset(DataSettings(source=FRAME, order=order), frames=frames)


def requests_before_each_event(events):
    """Return, by user, the request that comes just before each of their events. Tied events keep the log's order."""
    requests = defaultdict(list)
    for user in range(events.n_users):
        theirs = events[events.users == user]
        theirs = theirs[np.argsort(theirs.times, kind="stable")]
        for n, time in enumerate(theirs.times):
            requests[user].append(Request(user, time, tuple(theirs.items[:n]), tuple(theirs.times[:n])))
    return requests


@pytest.mark.parametrize("order", ["random", "rows"])
def test_offline_a_query_holds_all_events_before_the_held_out_one(log, fits, order):
    """So the validation event is hidden while it is held out, and is the latest event at test time."""
    run({"data": {"order": order}, "policies": {"own": {"model": Recorder, "ranker": "gumbel"}}}, data=log)
    before = requests_before_each_event(loaded(log, order).events).values()
    at_validation = {requests[-2] for requests in before}
    at_test = {requests[-1] for requests in before}

    (fit,) = fits
    asked = Counter(fit.requests)
    assert set(asked) == at_validation | at_test
    assert {asked[request] for request in at_validation} == {2}  # to tune the temperature, and for offline_valid.csv


class LoopRecount:
    """Each user's events, from the log and from one arm's rows of `events/`."""

    def __init__(self, log, events, volume):
        dataset = loaded(log)
        self.log = dataset.events
        self.begins = dataset.period.end
        self.round_length = volume * dataset.period.duration
        user_ids = pd.Index([*dataset.user_ids, *(f"new-{n}" for n in range(1, 3 * N_USERS))])
        self.events = events.assign(
            user=user_ids.get_indexer(events["user"]), item=pd.Index(dataset.item_ids).get_indexer(events["item"])
        )
        self._by_user = {user: rows[["round", "item"]].to_numpy() for user, rows in self.events.groupby("user")}

    def start_of(self, number):
        return self.begins + (number - 1) * self.round_length

    def check(self, fit):
        """Check the requests of one round, and return those of its visits by user."""
        by_user = defaultdict(list)
        for request in fit.requests:
            if request.time <= self.start_of(fit.round):
                self._check_validation(request, fit.round)
            else:
                by_user[request.user].append(request)
        for user, requests in by_user.items():
            self._check_visits(user, requests, fit.round)
        return by_user

    def _history(self, user, last_round):
        """Return the round and the item of each of a user's events. Those of the log have round 0."""
        logged = self.log.items[self.log.users == user]
        simulated = self._by_user.get(user, np.zeros((0, 2), int))
        simulated = simulated[simulated[:, 0] <= last_round]
        return np.r_[np.zeros(len(logged), int), simulated[:, 0]], np.r_[logged, simulated[:, 1]]

    def _check_validation(self, request, number):
        _, items = self._history(request.user, number - 1)
        assert request.items == tuple(items[:-1])
        assert request.times[-1] <= request.time

    def _check_visits(self, user, requests, number):
        """The first request is for the measured list. Each later one is a visit, which takes one item at most."""
        rounds, items = self._history(user, number)
        lengths = [len(request.items) for request in requests]
        assert set(lengths[:2]) == {(rounds < number).sum()}
        assert set(np.diff(lengths)) <= {0, 1}
        assert len(items) - lengths[-1] in (0, 1)

        for request in requests:
            assert request.time == pytest.approx(self.start_of(number + 0.5))
            assert request.items == tuple(items[: len(request.items)])
            times = np.array(request.times)
            seen = rounds[: len(times)]
            assert times[seen == 0].tolist() == self.log.times[self.log.users == user].tolist()
            assert (np.ceil((times - self.begins) / self.round_length) == seen)[seen > 0].all()
            assert (times[seen == number] == request.time).all()


def run_loop(log, folder, policies, arm, repeats=False, **simulation):
    """Run three rounds with turnover, of which MostPop serves the first. Return the rows of `events/`."""
    scenario = {
        "policies": {"mostpop": {"model": "mostpop"}} | policies,
        "world": {"volume": 0.3, "turnover": 0.2, "repeats": repeats, "taste_dim": 2},
        "simulation": {"rounds": 3, "replicates": 1, "arms": {"own": {1: "mostpop", 2: arm}}, "sensitivity": {}},
    }
    scenario["simulation"] |= simulation
    run(scenario, data=log, out=folder)
    return pd.read_parquet(folder / "events")


@pytest.mark.parametrize("repeats", [False, True])
def test_in_the_loop_a_query_holds_earlier_rounds_and_earlier_visits(fits, tmp_path, no_report, repeats):
    log = log_with_ties(4)
    events = run_loop(log, tmp_path, {"own": {"model": Recorder, "ranker": "gumbel"}}, "own", repeats)
    assert pd.concat([log, events]).duplicated(["user", "item"]).any() == repeats
    recount = LoopRecount(log, events, volume=0.3)

    in_loop = [fit for fit in fits if fit.round]
    assert [fit.round for fit in in_loop] == [2, 3]
    earlier_users = set(range(N_USERS))
    for fit in in_loop:
        by_user = recount.check(fit)
        assert len(by_user) == N_USERS
        assert sum(map(len, by_user.values())) < len(fit.requests), "some requests are for validation"
        assert any(requests[0].items != requests[-1].items for requests in by_user.values())

        newcomers = set(by_user) - earlier_users
        assert {by_user[user][0].items for user in newcomers} == {()}
        earlier_users |= newcomers


@pytest.mark.parametrize("logs", ["shared", "separate"])
def test_in_an_ab_test_each_policy_sees_the_histories_of_its_own_group(fits, tmp_path, no_report, logs):
    log = log_with_ties(4)
    policies = {label: {"model": {"name": Recorder, "label": label}} for label in ("control", "treatment")}
    test = {"control": "control", "treatment": "treatment", "logs": logs}
    events = run_loop(log, tmp_path, policies, "ab", tests={"ab": test})

    # Both policies make the same lists, so the test and its roll-outs have the same events, and share one recount.
    assert len({tuple(rows["user"] + rows["item"]) for _, rows in events.groupby("arm")}) == 1
    recount = LoopRecount(log, events[events["arm"] == "own"], volume=0.3)
    served_in_test = {}
    for fit in fits:
        by_user = recount.check(fit) if fit.round else {}
        if 0 < len(by_user) < N_USERS:
            served_in_test[fit.round, fit.label] = set(by_user)

    consumers = recount.events.query("round > 1").groupby(["round", "group"])["user"].agg(set)
    assert set(served_in_test) == set(consumers.index)
    assert all(users <= served_in_test[key] for key, users in consumers.items())


def context_of(dataset):
    scenario = load_scenario(
        {
            "data": {"source": FRAME},
            "policies": {"own": {"model": Recorder}},
            "world": {"repeats": False, "volume": 0.5},
            "simulation": {"arms": {"own": "own"}},
        }
    )
    return scenario.policies["own"], ReplicateContext.of(scenario, dataset, 1)


@pytest.mark.parametrize("is_split", [False, True])
def test_a_replay_never_shows_the_event_that_is_replayed(log, fits, is_split):
    """The parts of a given split stay apart in the log, even where a test event is older than a training event."""
    is_test = log.index % 5 == 0
    dataset = loaded({"train": log[~is_test], "test": log[is_test]} if is_split else log)
    list_share_limit(dataset.events, *context_of(dataset))

    (fit,) = fits
    expected = requests_before_each_event(dataset.events).values()
    assert Counter(fit.requests) == Counter(request for requests in expected for request in requests)


def test_calibration_replays_the_log_and_then_shows_all_that_was_consumed(log, fits):
    dataset = loaded(log)
    tastes = fit_tastes(dataset.events, AudienceSettings(taste_dim=2), np.random.default_rng(0))
    initialize_fitted(dataset.events, tastes, *context_of(dataset), list_share=0.1)

    replayed = Counter(request for fit in fits for request in fit.requests if request.time <= dataset.period.end)
    expected = requests_before_each_event(dataset.events).values()
    assert replayed == Counter(request for requests in expected for request in requests)
    # Without repeats, the consumed items are just those that are hidden. That also holds after the rehearsal round.
    for fit in fits:
        assert [len(request.items) for request in fit.requests] == fit.n_hidden
