"""One contract that every model passes, and what is particular to some."""

import numpy as np
import pytest
from helpers import events_of, groups_of, hiding, two_camps

from simrec import InputError
from simrec.models import MODELS, Training
from simrec.policy import Policy, PolicySettings
from simrec.rankers import RANKERS
from simrec.ranking import Holdout, top_items
from simrec.testing import check_model, check_ranker

HISTORIES = two_camps()
EVENTS = events_of(HISTORIES, 60)
GROUPS = groups_of(range(10), range(10, 60), n_items=60)
FACTOR_MODELS = [name for name in MODELS if "dim" in MODELS[name].model_fields]
USERS = np.arange(400)


def training(events=EVENTS, seed=0, validation=None):
    return Training(events, GROUPS, np.random.default_rng(seed), validation)


def fitted(name, events=EVENTS, seed=0, validation=None, **changes):
    quick = {"dim": 8, "epochs": 10, "learning_rate": 0.03, "l2": 1.0, "debias_epochs": 3}
    quick = {key: value for key, value in quick.items() if key in MODELS[name].model_fields}
    model = MODELS[name](**quick | changes).build()
    model.fit(training(events, seed, validation))
    return model


def own_camp_share(model, users):
    lists = top_items(model.score, users, hiding([[]] * len(users), 60), 5).items
    return (lists % 2 == users[:, None] % 2).mean()


@pytest.mark.parametrize("name", MODELS)
def test_a_model_passes_the_contract(name):
    check_model(name, **{key: 2 for key in ("epochs", "debias_epochs") if key in MODELS[name].model_fields})


@pytest.mark.parametrize("name", RANKERS)
def test_a_ranker_passes_the_contract(name):
    check_ranker(name)


@pytest.mark.parametrize("name", MODELS)
def test_a_user_who_has_consumed_everything_does_not_stop_training(name):
    model = fitted(name, events_of([range(60), [0, 1], []], 60))
    assert np.isfinite(model.score(np.arange(3))).all()


@pytest.mark.parametrize("name", FACTOR_MODELS)
def test_a_warm_start_keeps_old_users_and_learns_new_ones(name):
    model = fitted(name)
    grown, newcomers = events_of(HISTORIES + two_camps(100, seed=1), 60), np.arange(400, 500)
    before = model.score(USERS)
    model.update(training(grown), epochs=0)
    np.testing.assert_array_equal(model.score(USERS), before)
    assert own_camp_share(model, newcomers) < 0.6
    model.update(training(grown), epochs=8)
    assert own_camp_share(model, np.arange(500)) > 0.85
    assert own_camp_share(model, newcomers) > 0.8


def test_mostpop_scores_log_counts():
    scores = fitted("mostpop", events_of([[0, 1], [0], [0]], 3)).score(np.arange(1))
    np.testing.assert_allclose(scores, np.log([[4, 2, 1]]), rtol=1e-6)


def test_random_scores_are_new_for_each_user_and_list():
    model = fitted("random")
    scores = np.vstack([model.score(USERS), model.score(USERS)])
    assert len(np.unique(scores, axis=0)) == 800


def test_fm_ranks_by_popularity_and_fm_pr_sees_past_it():
    def pull_of_popularity(name):
        return np.corrcoef(fitted(name).score(USERS).mean(axis=0), np.log(EVENTS.item_counts()))[0, 1]

    assert pull_of_popularity("fm") > 0.9
    assert pull_of_popularity("fm-pr") < 0.7


def test_negative_power_is_a_dial_from_fm_to_fm_pr():
    scores = [fitted("fm", negative_power=power).score(USERS) for power in (0, 0.5, 1)]
    np.testing.assert_array_equal(scores[0], fitted("fm").score(USERS))
    np.testing.assert_array_equal(scores[2], fitted("fm-pr").score(USERS))
    weight_blocks = [np.polyfit(np.log(EVENTS.item_counts()), each.mean(axis=0), 1)[0] for each in scores]
    assert weight_blocks[1] == pytest.approx((weight_blocks[0] + weight_blocks[2]) / 2, abs=0.1)
    assert weight_blocks[0] - weight_blocks[2] == pytest.approx(1, abs=0.25)  # the logit falls by power x log(count)
    assert MODELS["fm"](negative_power=1).model_dump() == MODELS["fm-pr"]().model_dump() | {"name": "fm"}


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    consumed, scores = EVENTS.pairs().toarray().astype(float), fitted("ease", EVENTS + EVENTS[:50], l2=7).score(USERS)
    for item in range(60):
        others = np.delete(consumed, item, axis=1)
        weights = np.linalg.solve(others.T @ others + 7 * np.eye(59), others.T @ consumed[:, item])
        np.testing.assert_allclose(scores[:, item], others @ weights, atol=1e-5)


def test_ease_still_scores_users_whose_events_have_left_the_window():
    model = fitted("ease", l2=20)
    model.update(training(events_of([[]] * 400 + two_camps(seed=1), 60)), epochs=1)
    assert own_camp_share(model, USERS) > 0.85
    assert own_camp_share(model, USERS + 400) > 0.85


def test_ease_refuses_a_catalogue_that_would_not_fit_in_memory():
    with pytest.raises(InputError, match="top_items"):
        fitted("ease", events_of([[0, 1]], 50_000))


def test_fatr_keeps_the_groups_out_of_its_scores():
    def gap(name, **settings):
        scores = fitted(name, **settings).score(USERS)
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

        def hit_rate(self, scorer):
            return next(self.rates)

    model = fitted(name, validation=Scripted(), patience=3, **changes)
    assert model.epoch_kept == kept
    np.testing.assert_array_equal(model.score(USERS), fitted(name, epochs=kept).score(USERS))


def test_on_a_sparse_log_every_fit_learns_the_tastes():
    # Each user has four events, and popularity counts for more than their camp.
    rng = np.random.default_rng(0)
    users = np.arange(1000)
    items = np.arange(60)
    liking = 1.5 * (items % 2 == users[:, None] % 2) - 1.5 * np.log(items + 2) + rng.gumbel(size=(1000, 60))
    histories = rng.permuted(np.argsort(-liking)[:, :4], axis=1)
    events = events_of(histories[:, 1:], 60)
    validation = Holdout.of(events_of(histories[:, :1], 60), hiding(histories[:, 1:], 60), 10)

    assert own_camp_share(fitted("mostpop", events), users) == 0.5
    for seed in range(5):
        model = MODELS["fm"](dim=8).build()
        model.fit(training(events, seed, validation))
        assert own_camp_share(model, users) > 0.6


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["fm", "dpr-rsp"])
def test_training_that_diverges_is_an_error(name):
    holdout = Holdout.of(EVENTS, hiding([[]] * 400, 60), 5)
    with pytest.raises(InputError, match="learning_rate"):
        holdout.hit_rate(fitted(name, learning_rate=1e30).score)


def test_unseen_users_get_the_fallback():
    events = events_of([*HISTORIES, []], 60)
    model, rng, users = fitted("fm-pr", events), np.random.default_rng(0), np.array([400, 3])

    def lists(fallback):
        policy = Policy(PolicySettings(model="fm-pr", fallback=fallback), model, training(events))
        assert policy.falls_back(users).tolist() == [True, False]
        return policy.lists(users, hiding([[0], []], 60), 4, rng).tolist()

    def best(scores, hidden):
        return [item for item in np.argsort(-scores, kind="stable").tolist() if item not in hidden][:4]

    personal = best(model.score(users)[1], [])
    assert lists("mostpop") == [best(events.item_counts(), [0]), personal]
    assert lists("mean_user") == [best(model.score(USERS).mean(axis=0), [0]), personal]
