"""From a log to calibrated agents who are about to make their first visit."""

import copy
from dataclasses import replace

import numpy as np
from scipy import sparse

from simrec.audience import (
    Audience,
    ChoiceRule,
    SuppliedAudience,
    SuppliedChoice,
    Tastes,
    Visits,
    calibrate,
    calibrate_rule,
    match_history,
    recent_counts,
)
from simrec.base.arrays import Ints, blocks
from simrec.base.plugins import during
from simrec.base.settings import seconds_in
from simrec.data import Events
from simrec.policy import Policy, PolicySettings
from simrec.ranking import Candidates
from simrec.simulation.enlivening import enlivened, with_catalogue
from simrec.simulation.retraining import retrain
from simrec.simulation.state import Service, Setting, State, World
from simrec.simulation.timeline import advance

_LISTS_PER_AGENT = 4  # stand in for the expectation over a stochastic policy's lists
_MOST_CALIBRATED = 100_000  # agents, who then stand for all
_REPLAYED_CELLS, _REPLAYED_EVENTS = 15_000_000, (20_000, 100_000)


@during("Calibration for round 1")
def begin(
    log: Events,
    tastes: Tastes,
    starting: PolicySettings,
    setting: Setting,
    list_share: float,
    whole: Events | None = None,
    friends: sparse.csr_array | None = None,
) -> tuple[Audience, State, dict[str, float]]:
    """A replicate's audience, the state from which all of its arms start, and the calibrated values.

    Where `log` is a sample, the items' shares are still those of the `whole` log.
    """
    seats, history, whole, log = np.arange(log.n_users), log, whole or log, setting.continued(log)
    start = State(_service(log, setting), seats, tastes.draw(seats, setting.streams.get("agents")))
    policy = retrain(_service(log, setting), starting, setting, 1)
    rng, world, activity = setting.streams.get("calibration lists"), setting.assumptions, log.user_counts()
    # Where offer or list changed during the log, today's need not reproduce its shares.
    is_settled = bool(log.offer or starting.window)
    choice, of_history = ChoiceRule.of(tastes, setting.assumptions), {}
    if is_settled or not setting.assumptions.allows_repeats:
        choice, distance = _from_history(history, whole, choice, start, policy, setting, list_share)
        of_history = {"distance": distance} if is_settled else {}
        choice = replace(choice, liking=choice.item_biases)

    def calibrated_for(histories: Events) -> tuple[Audience, dict[str, float]]:
        sample = np.sort(setting.streams.get("calibrated seats").permutation(seats)[:_MOST_CALIBRATED])
        candidates = setting.candidates(histories.of_users(sample)).at(setting.moment(1))
        lists = np.stack([policy.lists(sample, candidates, setting.k, rng) for _ in range(_LISTS_PER_AGENT)])
        visits = Visits(start.agent_tastes[sample], lists, candidates, activity[sample] / activity[sample].sum())
        solved, values = calibrate(choice, visits, whole.item_counts(), world, list_share, is_settled)
        yield_of_visit = 1 - world.leave_share
        if rule := world.rule():
            had, seed = histories.of_users(sample).signed_in().pairs(), int(rng.integers(2**31))
            solved, yield_of_visit = calibrate_rule(solved, rule, visits, had, world, list_share, seed)
        visit_rates = activity * world.volume / yield_of_visit
        values |= {"boost": solved.boost, "leave": solved.leave, "visits": float(visit_rates.sum())}
        return Audience(tastes, solved, visit_rates), values

    # Busy agents use up their list's best items within a round, so round 1 would fall short of targets that
    # were met at its start. Half a rehearsal round gives the histories that its average visit will have.
    audience, _ = calibrated_for(log)
    rehearsal, plain = replace(copy.deepcopy(start), rounds_done=-1), replace(setting, keeps_impressions=False)
    advance(rehearsal, World(plain, replace(audience, visit_rates=audience.visit_rates / 2)), {0: starting}, until=0)
    audience, values = calibrated_for(rehearsal.service.log)
    if setting.parts:
        lists = policy.lists(seats, setting.candidates(log).at(setting.moment(1)), setting.k, rng)
        audience, start = enlivened(audience, start, with_catalogue(setting, history), lists, friends)
    return audience, start, values | of_history


@during("Beginning")
def begin_supplied(log: Events, starting: PolicySettings, setting: Setting) -> tuple[Audience, State, dict[str, float]]:
    """The same for an audience that is a plug-in. Its log is empty, and nothing is calibrated."""
    world, seats, rng = setting.assumptions, np.arange(log.n_users), setting.streams.get("audience")
    assert world.audience
    supplied = SuppliedAudience(world.audience)
    supplied.begin(rng)
    choice = SuppliedChoice(supplied, supplied.item_biases, 1.0, position_discount=world.position_discount)
    audience, start = (
        Audience(supplied, choice, np.ones(len(seats))),
        State(_service(log, setting), seats, supplied.draw(seats, rng)),
    )
    if setting.parts:
        policy = retrain(_service(log, setting), starting, setting, 1, supplied.plugin)
        lists = policy.lists(seats, setting.candidates(log).at(setting.moment(1)), setting.k, rng)
        audience, start = enlivened(audience, start, setting, lists, None)
    return audience, start, {}


def _from_history(
    log: Events, whole: Events, choice: ChoiceRule, start: State, policy: Policy, setting: Setting, list_share: float
) -> tuple[ChoiceRule, float]:
    """Item biases from the whole log; then, under a windowed MostPop, from its last window, as its list is."""
    assert log.times is not None and whole.times is not None
    world, rng, replay = setting.assumptions, setting.streams.get("replay"), _Replay(log, setting)
    n_rows = int(np.clip(_REPLAYED_CELLS // log.n_items, *_REPLAYED_EVENTS))

    def replayed(events: Ints) -> Visits:
        events = events[np.linspace(0, len(events) - 1, min(n_rows, len(events))).astype(int)]
        users, candidates = log.users[events], replay.candidates(events)
        lists = policy.lists(users, candidates, setting.k, rng)[None]
        return Visits(start.agent_tastes[users], lists, candidates, np.full(len(events), 1 / len(events)))

    choice, distance = match_history(choice, replayed(np.arange(len(log))), whole.item_counts(), world, list_share)
    since = setting.period.end - seconds_in(window) if (window := policy.settings.window) else np.inf
    if len(recent := np.flatnonzero(log.times >= since)):
        visits = replayed(recent)
        target = recent_counts(choice, visits, whole[whole.times >= since].item_counts(), world, list_share)
        choice, _ = match_history(choice, visits, target, world, list_share)
    return choice, distance


class _Replay:
    """What could have been listed at the time of a logged event."""

    def __init__(self, log: Events, setting: Setting) -> None:
        self._log, self._order = log, log.order_by_user()
        self._places = np.argsort(self._order)  # in that order, a user's earlier events are just before an event
        self.n_earlier = log.positions() * (~log.is_anonymous(log.users) & (not setting.assumptions.allows_repeats))

    def candidates(self, events: Ints) -> Candidates:
        log, n_earlier = self._log, self.n_earlier[events]
        assert log.times is not None
        rows = np.repeat(np.arange(len(events)), n_earlier)
        steps_back = np.cumsum(n_earlier)[rows] - np.arange(len(rows))
        items = log.items[self._order[self._places[events][rows] - steps_back]]
        return Candidates(Events(rows, items, len(events), log.n_items).pairs(), log.offer, log.times[events])


@during("Calibration for round 1")
def list_share_limit(log: Events, starting: PolicySettings, setting: Setting) -> float:
    """The share of the log's events that were in their user's list, with the user's earlier events hidden.

    A personal model would recall the events that it was trained on, so it is judged on a random fifth of them.
    """
    rng, service = setting.streams.get("list share limit"), _service(log, setting)
    judged = np.ones(len(log), dtype=bool)
    if starting.model.build().personal:
        judged = rng.permutation(len(log)) < len(log) / 5
        service = replace(service, log=log[~judged], event_rounds=service.event_rounds[~judged])
    policy = retrain(service, starting, setting, 1)

    order, replay, n_listed = log.order_by_user(), _Replay(log, setting), 0
    judged_events = order[judged[order]]
    for run in blocks(len(judged_events), int(replay.n_earlier.max())):
        events = judged_events[run]
        lists = policy.lists(log.users[events], replay.candidates(events), setting.k, rng)
        n_listed += (lists == log.items[events, None]).sum()
    return float(n_listed / len(judged_events))


def _service(log: Events, setting: Setting) -> Service:
    """A round adds `volume` times the log, so the log is worth 1 / volume rounds."""
    event_rounds = np.ceil(np.arange(1 - len(log), 1) / (max(len(log), 1) * setting.assumptions.volume))
    return Service(log, event_rounds, np.arange(log.n_users))
