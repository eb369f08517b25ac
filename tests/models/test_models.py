"""What is particular to each built-in model."""

import numpy as np
import pytest
from helpers import events_of, groups_of, hiding, scores_of, two_camps

from simrec import InputError
from simrec.models import MODELS, Training
from simrec.models.factor.training import FactorSettings
from simrec.policy import Policy, PolicySettings
from simrec.ranking import Holdout, Query, top_items

HISTORIES = two_camps()
EVENTS = events_of(HISTORIES, 60)
GROUPS = groups_of(range(10), range(10, 60), n_items=60)
FACTOR_MODELS = [name for name in MODELS if issubclass(MODELS[name], FactorSettings)]
USERS = np.arange(400)


def training(events=EVENTS, seed=0, validation=None):
    return Training(events, GROUPS, np.random.default_rng(seed), validation)


def fitted(name, events=EVENTS, seed=0, validation=None, **changes):
    quick = {"dim": 8, "epochs": 10, "learning_rate": 0.03, "l2": 1.0, "debias_epochs": 3}
    quick = {key: value for key, value in quick.items() if key in MODELS[name].model_fields}
    model = MODELS[name](**quick | changes).build()
    model.fit(training(events, seed, validation))
    return model


def all_scores(model):
    return scores_of(model, USERS, 60)


def own_cluster_share(model, users):
    """Return the share of list slots with an item of the user's own taste cluster: even or odd items."""
    lists = top_items(model.score, Query.for_users(users, 60), 5).items
    return (lists % 2 == users[:, None] % 2).mean()


@pytest.mark.parametrize("name", FACTOR_MODELS)
def test_a_warm_start_keeps_old_users_and_learns_new_ones(name):
    model = fitted(name)
    grown = events_of(HISTORIES + two_camps(100, seed=1), 60)
    newcomers = np.arange(400, 500)
    before = all_scores(model)
    model.update(training(grown), epochs=0)
    np.testing.assert_array_equal(all_scores(model), before)
    assert own_cluster_share(model, newcomers) < 0.6
    model.update(training(grown), epochs=8)
    assert own_cluster_share(model, np.arange(500)) > 0.85
    assert own_cluster_share(model, newcomers) > 0.8


def test_mostpop_scores_log_counts():
    scores = scores_of(fitted("mostpop", events_of([[0, 1], [0], [0]], 3)), [0], 3)
    np.testing.assert_allclose(scores, np.log([[4, 2, 1]]), rtol=1e-6)


def test_random_scores_are_new_for_each_user_and_list():
    model = fitted("random")
    scores = np.vstack([all_scores(model), all_scores(model)])
    assert len(np.unique(scores, axis=0)) == 800


def test_fm_ranks_by_popularity_and_fm_pr_sees_past_it():
    def correlation_with_popularity(name):
        return np.corrcoef(all_scores(fitted(name)).mean(axis=0), np.log(EVENTS.item_counts()))[0, 1]

    assert correlation_with_popularity("fm") > 0.9
    assert correlation_with_popularity("fm-pr") < 0.7


def test_negative_power_is_a_dial_from_fm_to_fm_pr():
    scores = [all_scores(fitted("fm", negative_power=power)) for power in (0, 0.5, 1)]
    np.testing.assert_array_equal(scores[0], all_scores(fitted("fm")))
    np.testing.assert_array_equal(scores[2], all_scores(fitted("fm-pr")))
    slopes = [np.polyfit(np.log(EVENTS.item_counts()), each.mean(axis=0), 1)[0] for each in scores]
    assert slopes[1] == pytest.approx((slopes[0] + slopes[2]) / 2, abs=0.1)
    assert slopes[0] - slopes[2] == pytest.approx(1, abs=0.25)  # the logit falls by power x log(count)
    assert MODELS["fm"](negative_power=1).model_dump() == MODELS["fm-pr"]().model_dump() | {"name": "fm"}


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    consumed = EVENTS.pairs().toarray().astype(float)
    scores = all_scores(fitted("ease", EVENTS + EVENTS[:50], l2=7))
    for item in range(60):
        others = np.delete(consumed, item, axis=1)
        weights = np.linalg.solve(others.T @ others + 7 * np.eye(59), others.T @ consumed[:, item])
        np.testing.assert_allclose(scores[:, item], others @ weights, atol=1e-5)


def test_ease_stays_exact_where_float32_would_not_be():
    consumed = np.tile([[1.0, 1, 0], [1, 1, 1], [0, 0, 1]], (3000, 1))  # the first two items always go together
    inverse = np.linalg.inv(consumed.T @ consumed + 1e-4 * np.eye(3))
    expected = np.eye(3) - inverse / inverse.diagonal()
    events = events_of([np.flatnonzero(row) for row in consumed], 3)
    np.testing.assert_allclose(
        scores_of(fitted("ease", events, l2=1e-4), range(3), 3), consumed[:3] @ expected, atol=1e-6
    )


def test_a_regression_without_a_unique_solution_is_an_error():
    with pytest.raises(InputError, match="Raise the model's l2"):
        fitted("ease", events_of([[0, 1]] * 4, 2), l2=1e-30)


def test_ease_still_scores_users_whose_events_have_left_the_window():
    model = fitted("ease", l2=20)
    model.update(training(events_of([[]] * 400 + two_camps(seed=1), 60)), epochs=1)
    assert own_cluster_share(model, USERS) > 0.85
    assert own_cluster_share(model, USERS + 400) > 0.85


def test_ease_solves_for_no_more_items_than_fit_in_memory():
    assert [MODELS["ease"]().n_solved(n_items) for n_items in (20_000, 20_001, 100_000)] == [20_000, 10_000, 10_000]
    with pytest.raises(InputError, match="top_items"):
        fitted("ease", events_of([[0, 1]], 50_000), top_items=30_000)


def test_fatr_keeps_the_groups_out_of_its_scores():
    def gap(name, **settings):
        scores = all_scores(fitted(name, **settings))
        return (scores[:, :10].mean() - scores[:, 10:].mean()) / scores.std()

    assert gap("bpr") > 0.3
    assert abs(gap("fatr", alpha=10)) < 0.05
    np.testing.assert_array_equal(fitted("fatr").items.weights[:, 8:], GROUPS.members)


@pytest.mark.parametrize(
    ("name", "changes", "kept"),
    [
        ("fm", {"min_epochs": 1}, 2),
        ("fm", {"min_epochs": 3}, 4),
        ("fm", {"epochs": 30}, 16),
        ("bpr", {"epochs": 30}, 16),
        ("fm-pr", {"epochs": 30}, 2),
        ("fm", {"epochs": 4}, 4),  # fewer than min_epochs
    ],
)
def test_early_stopping_keeps_the_best_epoch_from_min_epochs_on(name, changes, kept):
    class Scripted:
        """The second epoch that is judged is the best, until the patience has run out."""

        rates = iter([0.1, 0.3, 0.2, 0.3, 0.25, 0.9])
        query = Query.for_users(np.arange(1), EVENTS.n_items)

        def hit_rate(self, scorer):
            return next(self.rates)

    model = fitted(name, validation=Scripted(), patience=3, **changes)
    assert model.epoch_kept == kept
    np.testing.assert_array_equal(all_scores(model), all_scores(fitted(name, epochs=kept)))


def test_on_a_sparse_log_every_fit_learns_the_tastes():
    # Each user has four events, and popularity counts for more than their taste cluster.
    rng = np.random.default_rng(0)
    users = np.arange(1000)
    items = np.arange(60)
    liking = 1.5 * (items % 2 == users[:, None] % 2) - 1.5 * np.log(items + 2) + rng.gumbel(size=(1000, 60))
    histories = rng.permuted(np.argsort(-liking)[:, :4], axis=1)
    events = events_of(histories[:, 1:], 60)
    validation = Holdout.of(events_of(histories[:, :1], 60), hiding(histories[:, 1:], 60), 10)

    assert own_cluster_share(fitted("mostpop", events), users) == 0.5
    for seed in range(5):
        model = MODELS["fm"](dim=8).build()
        model.fit(training(events, seed, validation))
        assert own_cluster_share(model, users) > 0.6


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["fm", "dpr-rsp"])
def test_training_that_diverges_is_an_error(name):
    holdout = Holdout.of(EVENTS, hiding([[]] * 400, 60), 5)
    with pytest.raises(InputError, match="learning_rate"):
        holdout.hit_rate(fitted(name, learning_rate=1e30).score)


def test_unseen_users_get_the_fallback():
    events = events_of([*HISTORIES, []], 60)
    model = fitted("fm-pr", events)
    rng = np.random.default_rng(0)
    users = np.array([400, 3])

    def lists(fallback):
        policy = Policy(PolicySettings(model="fm-pr", fallback=fallback), model, training(events))
        assert policy.falls_back(Query.for_users(users, 1)).tolist() == [True, False]
        return policy.lists(Query(users, hiding([[0], []], 60)), 4, rng).tolist()

    def best(scores, hidden):
        return [item for item in np.argsort(-scores, kind="stable").tolist() if item not in hidden][:4]

    personal = best(scores_of(model, users, 60)[1], [])
    assert lists("mostpop") == [best(events.item_counts(), [0]), personal]
    assert lists("mean_user") == [best(all_scores(model).mean(axis=0), [0]), personal]
