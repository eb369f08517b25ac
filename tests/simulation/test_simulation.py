"""The rounds of one arm: turnover, retraining, event times, and what is measured."""

import copy
import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from helpers import scores_of
from scipy import stats

from simrec.core.streams import Streams
from simrec.data import Availability
from simrec.models import FMSettings, Training
from simrec.policy import PolicySettings
from simrec.simulation import advance, final_result, list_share_limit


@pytest.fixture
def trainings(monkeypatch):
    """Every call of `fit` or `update` on an `fm` model, with what it was given."""
    calls = []
    model_class = type(FMSettings().build())

    def spy_on(name):
        method = getattr(model_class, name)

        def record(model, training, *rest):
            calls.append((name, training))
            method(model, training, *rest)

        monkeypatch.setattr(model_class, name, record)

    spy_on("fit")
    spy_on("update")
    return calls


def measured(results, metric):
    return np.array([result.measurements["all"][metric] for result in results])


@pytest.mark.parametrize("repeats", [False, True])
def test_the_list_share_limit_matches_brute_force(start_simulation, small_dataset, repeats):
    replicate, _, policies = start_simulation(f"world.repeats={repeats}")
    log = small_dataset.events
    n_listed = 0
    earlier = {}
    by_popularity = np.argsort(-log.item_counts(), kind="stable").tolist()
    for user, item in zip(log.users.tolist(), log.items.tolist(), strict=True):
        hidden = earlier.setdefault(user, set())
        n_listed += item in [other for other in by_popularity if repeats or other not in hidden][:5]
        hidden.add(item)
    assert list_share_limit(log, policies["mostpop"], replicate.context) == n_listed / len(log)


def test_a_model_that_memorises_the_log_does_not_raise_the_limit(start_simulation, small_dataset):
    """On events that it has not seen, such a model is hardly better than a random list of 5 of the 60 items."""
    replicate, _, _ = start_simulation()
    memoriser = PolicySettings(model={"name": "bpr", "l2": 0, "learning_rate": 0.05, "patience": None, "epochs": 40})
    limit = list_share_limit(small_dataset.events, memoriser, replicate.context)

    at_random = 5 / 60
    n_judged = len(small_dataset.events) / 5
    standard_error = np.sqrt(at_random * (1 - at_random) / n_judged)
    assert at_random - 3 * standard_error < limit < 0.4


@pytest.mark.parametrize("repeats", [False, True])
def test_items_are_consumed_again_only_with_repeats(start_simulation, repeats):
    replicate, state, policies = start_simulation("world.volume=1", f"world.repeats={repeats}")
    advance(state, replicate, {1: policies["noisy"]}, until=2)
    assert (state.recommender.log.pairs().nnz < len(state.recommender.log)) == repeats


@pytest.mark.parametrize("choice", ["logit", "clicks"])
@pytest.mark.parametrize("has_windows", [False, True])
def test_an_agents_event_times_follow_its_visits(start_simulation, small_dataset, choice, has_windows):
    replicate, state, policies = start_simulation("world.volume=1", f"world.choice={choice}")
    begins = small_dataset.period.end
    length = small_dataset.period.duration
    opens = np.full(60, begins)
    closes = np.full(60, begins + length)
    if has_windows:
        # Each item has a window in the log, and another around the middle of the round.
        rng = np.random.default_rng(0)
        opens = begins + length * rng.uniform(0.01, 0.5, 60)
        closes = begins + length * rng.uniform(0.5, 1, 60)
        both_opens = np.column_stack([np.full(60, -np.inf), opens]).ravel()
        both_closes = np.column_stack([np.full(60, begins), closes]).ravel()
        state.recommender.log = replace(
            state.recommender.log, availability=Availability(np.arange(60).repeat(2), both_opens, both_closes)
        )
    advance(state, replicate, {1: policies["mostpop"]}, until=1)

    new = state.recommender.log[len(small_dataset.events) :]  # in the order in which they were consumed
    assert ((opens[new.items] <= new.times) & (new.times <= closes[new.items])).all()
    assert all((np.diff(new.times[new.users == user]) > 0).all() for user in range(400))
    if not has_windows:
        assert stats.kstest(new.times, stats.uniform(begins, length).cdf).pvalue > 0.01


def test_agents_who_run_out_of_items_do_not_stop_the_run(start_simulation):
    replicate, state, policies = start_simulation("world.turnover=0")
    insatiable = replace(replicate.audience.choice, leave=1e-6)
    replicate = replace(
        replicate, audience=replace(replicate.audience, choice=insatiable, visit_rates=np.full(400, 50.0))
    )
    results = advance(state, replicate, {1: policies["mostpop"], 3: policies["noisy"]}, until=3)
    assert len(state.recommender.log) == 400 * 60
    assert measured(results, "consumption")[-1] == 0
    assert np.isnan(measured(results, "taste_ndcg")[-1])


def test_newcomers_have_new_ids_new_tastes_and_get_the_fallback(start_simulation, small_dataset):
    replicate, state, policies = start_simulation("world.turnover=0.4", "world.volume=1")
    before = copy.deepcopy(state)
    advance(state, replicate, {1: policies["fm"]}, until=1)
    assert state.agent_users.tolist() == list(range(400))  # nobody arrives after the last round
    (result,) = advance(state, replicate, {1: policies["fm"]}, until=2)
    new = state.agent_users >= 400
    assert new.mean() == pytest.approx(0.4, abs=0.07)
    assert (state.agent_tastes != before.agent_tastes).all(axis=1).tolist() == new.tolist()
    assert state.recommender.agent_of_user[state.agent_users].tolist() == list(range(400))
    assert state.recommender.log.items[: len(small_dataset.events)].tolist() == small_dataset.events.items.tolist()
    assert set(result.users) <= set(state.agent_users)
    expected = replicate.audience.visit_rates[new].sum() / replicate.audience.visit_rates.sum()
    assert result.measurements["all"]["fallback_share"] == pytest.approx(expected, abs=0.02)


def test_each_round_has_its_own_random_stream_for_each_decision(start_simulation, monkeypatch):
    replicate, state, policies = start_simulation()
    asked = Counter()
    get = Streams.get

    def counted_get(streams, *key):
        asked[key] += 1
        return get(streams, *key)

    monkeypatch.setattr(Streams, "get", counted_get)
    advance(state, replicate, {1: policies["noisy"]}, until=3)
    assert {key for key, count in asked.items() if count > 1} == {("validation users",)}
    assert {("visits", 3), ("lists", 3), ("choices", 3), ("turnover", 3)} <= set(asked)


def test_a_switch_that_keeps_the_model_does_not_fit_it_again(start_simulation):
    replicate, state, policies = start_simulation("world.turnover=0")
    same_lists = policies["fm"].model_copy(update={"fallback": "mean_user"})
    stayed = advance(copy.deepcopy(state), replicate, {1: policies["fm"]}, until=4)
    switched = advance(state, replicate, {1: policies["fm"], 3: same_lists}, until=4)
    np.testing.assert_equal(vars(switched[-1]), vars(stayed[-1]))


def test_a_run_continued_from_a_pickled_state_equals_an_unbroken_one(start_simulation):
    replicate, state, policies = start_simulation()
    switches = {1: policies["mostpop"], 2: policies["noisy"], 5: policies["fm"]}
    unbroken = advance(copy.deepcopy(state), replicate, switches, until=5)
    continued = advance(state, replicate, switches, until=3)
    continued += advance(pickle.loads(pickle.dumps(state)), replicate, switches, until=5)
    np.testing.assert_equal([vars(result) for result in continued], [vars(result) for result in unbroken])
    assert ["temperature" in result.tuning for result in unbroken] == [False, True, True, True, False]


@pytest.mark.parametrize("switch_round", [1, 3])
def test_held_out_events_have_never_been_trained_on(start_simulation, trainings, switch_round):
    replicate, state, policies = start_simulation("world.volume=0.5")
    trainings.clear()
    advance(state, replicate, {1: policies["fm"]} | {switch_round: policies["noisy"]}, until=5)
    assert [name for name, _ in trainings] == ["fit"] + ["update"] * 4
    trained_on = set()
    for number, (_, training) in enumerate(trainings, start=1):
        trained_on |= set(zip(training.events.users.tolist(), training.events.items.tolist(), strict=True))
        if number >= switch_round:
            rows, items = training.validation.wanted.nonzero()
            held_out = set(zip(training.validation.query.users[rows].tolist(), items.tolist(), strict=True))
            assert len(held_out) >= 100
            assert not held_out & trained_on


def test_later_rounds_continue_on_the_whole_log(start_simulation, trainings, small_dataset):
    replicate, state, policies = start_simulation("simulation.training.refit_every=3")
    results = advance(state, replicate, {1: policies["fm"]}, until=5)
    assert [name for name, _ in trainings] == ["fit", "update", "update", "fit", "update"]
    assert len(trainings[2][1].events) == len(small_dataset.events) + len(results[0].items) + len(results[1].items)


def test_a_window_keeps_the_last_rounds(start_simulation, trainings, small_dataset):
    replicate, state, policies = start_simulation("simulation.training.window=2", "world.turnover=0")
    results = advance(state, replicate, {1: policies["fm"]}, until=4)
    assert len(trainings[1][1].events) == pytest.approx(0.1 * len(small_dataset.events) + len(results[0].items), abs=1)
    in_window = trainings[3][1].events
    assert sorted(in_window.items) == sorted([*results[1].items, *results[2].items])
    assert (np.diff(in_window.times) >= 0).all()
    ever_trained_on = np.unique(np.concatenate([training.events.users for _, training in trainings]))
    assert np.flatnonzero(state.recommender.learners[0].seen).tolist() == ever_trained_on.tolist()


def test_a_round_that_is_not_measured_goes_as_one_that_is(start_simulation):
    replicate, state, _ = start_simulation()
    policy = PolicySettings.model_validate({"model": {"name": "fm", "dim": 4, "epochs": 2}, "ranker": "gumbel"})
    always, late = (advance(copy.deepcopy(state), replicate, {1: policy}, 3, measured_from=first) for first in (1, 3))
    assert [bool(each.measurements) for each in late] == [False, False, True]
    np.testing.assert_equal([each.items for each in late], [each.items for each in always])
    np.testing.assert_equal(late[-1].measurements, always[-1].measurements)


def true_appeal(replicate, state):
    choice = replicate.audience.choice
    affinities = state.agent_tastes @ choice.affinity.item_vectors.T
    return np.exp(0.2 * affinities + 0.3 * choice.liked_biases, dtype=float)


def best_five(scores):
    return np.argsort(-scores, axis=1, kind="stable")[:, :5]


def taste_ndcg(appeal, lists, best):
    discounts = 1 / np.log2(np.arange(2, 7))
    served = np.take_along_axis(appeal, lists, axis=1) @ discounts
    ideal = np.take_along_axis(appeal, best, axis=1) @ discounts
    return served / ideal


@pytest.mark.parametrize(("population", "clusters"), [("all", [0, 1, 2]), ("medium_tail", [1])])
def test_round_metrics_match_brute_force(start_simulation, small_dataset, population, clusters):
    replicate, state, policies = start_simulation()
    (result,) = advance(state, replicate, {1: policies["mostpop"]}, until=1)
    members = np.isin(small_dataset.user_clusters, clusters)
    appeal = true_appeal(replicate, state)
    available = ~small_dataset.events.pairs().toarray()
    counts = small_dataset.events.item_counts()
    lists = best_five(counts * available)
    liked = best_five(appeal * available)
    slots = np.bincount(lists[members].ravel(), minlength=60) / lists[members].size
    was_listed = (liked[:, :, None] == lists[:, None, :]).any(axis=2)[members]
    groups = small_dataset.item_clusters[liked[members]]
    rates = [was_listed[groups == group].mean() for group in np.unique(groups)]
    theirs = members[result.users]
    users = result.users[theirs]
    items = result.items[theirs]

    expected = {
        "eoe": np.abs(slots - counts / counts.sum()).sum(),
        "eoe_taste": np.abs(slots - (appeal / appeal.sum(axis=1, keepdims=True))[members].mean(axis=0)).sum(),
        "reo": np.std(rates) / np.mean(rates),
        "taste_ndcg": taste_ndcg(appeal, lists, liked)[members].mean(),
        "appeal": np.log(appeal[users, items] / appeal.mean(axis=1)[users]).mean(),
        "top10_share": sum(count for _, count in Counter(items).most_common(10)) / len(items),
        "list_share": (result.ranks[theirs] > 0).mean(),
    }
    assert {name: result.measurements[population][name] for name in expected} == pytest.approx(expected, abs=1e-5)


def data_quality(state, replicate):
    return final_result(state, replicate, keeps_log=False).measurements["all"]["data_quality"]


def test_data_quality_ignores_histories(start_simulation, small_dataset):
    replicate, state, _ = start_simulation()
    reference = FMSettings(dim=16, epochs=10, learning_rate=0.016).build()
    reference.fit(Training(small_dataset.events, small_dataset.groups, replicate.context.streams.get("data quality")))
    appeal = true_appeal(replicate, state)
    expected = taste_ndcg(appeal, best_five(scores_of(reference, range(400), 60)), best_five(appeal)).mean()
    assert data_quality(state, replicate) == pytest.approx(expected, abs=1e-5)


def test_a_personal_policy_matches_tastes_better_and_a_shuffled_log_is_worse_data(start_simulation):
    replicate, state, policies = start_simulation("world.turnover=0")
    personal = advance(copy.deepcopy(state), replicate, {1: policies["fm"]}, until=3)
    popular = advance(state, replicate, {1: policies["mostpop"]}, until=3)
    assert measured(personal, "taste_ndcg")[-1] > measured(popular, "taste_ndcg")[-1] + 0.1

    quality = data_quality(state, replicate)
    state.recommender.log = replace(
        state.recommender.log, items=np.random.default_rng(0).permutation(state.recommender.log.items)
    )
    assert data_quality(state, replicate) < quality - 0.1


def test_round_1_meets_its_targets_though_agents_use_up_their_lists(start_simulation):
    replicate, state, policies = start_simulation("world.volume=0.6")
    replicates = [
        replace(replicate, context=replace(replicate.context, streams=Streams(1, number))) for number in range(30)
    ]
    results = [advance(copy.deepcopy(state), each, {1: policies["mostpop"]}, until=1)[0] for each in replicates]
    assert measured(results, "list_share").mean() == pytest.approx(0.15, abs=0.01)
    assert measured(results, "consumption").mean() == pytest.approx(0.5, abs=0.01)
    assert np.mean([len(result.items) for result in results]) == pytest.approx(
        0.6 * len(state.recommender.log), rel=0.03
    )
