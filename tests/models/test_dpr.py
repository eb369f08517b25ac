"""DPR's continued training, and its choice of alpha."""

import copy
import io

import numpy as np
import pytest
from helpers import events_of, groups_of, hiding, scorer_of, scores_of, two_camps
from pydantic import ValidationError

from simrec import metrics
from simrec.core.digests import digest
from simrec.models import MODELS, Training
from simrec.models.fair.auto_alpha import Quality, fairest_within_budget, quality_of
from simrec.models.fair.debiased import Debiased
from simrec.models.fair.dpr import DPR
from simrec.ranking import Holdout, top_items
from simrec.store.serialization import pack, unpack

N_ITEMS = 60
HISTORIES = two_camps()
KEPT = [history[2:] for history in HISTORIES]
EVENTS = events_of(KEPT, N_ITEMS)
GROUPS = groups_of(range(10), range(8, 30), range(30, 58), n_items=N_ITEMS)  # two items are in two, and two in none
QUICK = {"dim": 8, "epochs": 8, "debias_epochs": 3, "batch_size": 256, "adversary_layers": (8,)}

both_kinds = pytest.mark.parametrize("name", ["dpr-rsp", "dpr-reo"])


def holdout(n_users=400):
    held_out = [history[: 1 + user % 2] if user < n_users else [] for user, history in enumerate(HISTORIES)]
    return Holdout.of(events_of(held_out, N_ITEMS), hiding(KEPT, N_ITEMS), 5)


VALIDATION = holdout()


def training(seed=0, validation=None):
    return Training(EVENTS, GROUPS, np.random.default_rng(seed), validation)


def fitted(name, validation=None, **changes):
    model = MODELS[name](**QUICK | changes).build()
    model.fit(training(validation=validation))
    return model


def all_scores(model):
    return scores_of(model, range(400), N_ITEMS)


def reported_metrics(scorer):
    lists = metrics.ServedLists(
        items=top_items(scorer, VALIDATION.query, VALIDATION.k).items,
        wanted=VALIDATION.wanted,
        candidates=VALIDATION.query.candidates,
        popularity=metrics.Popularity.of(EVENTS),
        groups=GROUPS,
    )
    return metrics.measure(lists, "validation")


def swing(model, update):
    """Return how far the gaps between the groups' mean scores move between rounds on a log that stays the same."""
    members = GROUPS.members[EVENTS.items]
    gaps = []
    for number in range(10):
        update(model, training(seed=number), 2)
        means = all_scores(model)[EVENTS.users, EVENTS.items] @ members / members.sum(axis=0)
        gaps.append(means - means.mean())
    return np.abs(np.diff(gaps[3:], axis=0)).mean()


def test_continued_training_does_not_swing_as_it_would_at_falling_rates():
    model = fitted("dpr-reo", alpha=8, debias_epochs=10, batch_size=64, adversary_layers=(16, 16))
    at_falling_rates = swing(copy.deepcopy(model), Debiased.update)
    assert swing(model, DPR.update) < at_falling_rates / 3


@pytest.mark.parametrize("bias", ["rsp", "reo"])
def test_the_search_measures_what_the_report_does(bias):
    scorer = scorer_of(np.random.default_rng(0).normal(size=(400, N_ITEMS)) - np.arange(N_ITEMS) / 20)
    expected = reported_metrics(scorer)
    assert quality_of(scorer, VALIDATION, GROUPS.members, bias) == pytest.approx((expected["f1"], expected[bias]))


@pytest.mark.parametrize(
    ("budget", "chosen", "tried"),
    [
        (0.01, 0, [0, 1, 2]),
        (0.05, 1, [0, 1, 2, 3, 4, 5]),  # 3 is within the budget too, but less fair
        (0.15, 2, [0, 1, 2, 3, 4, 5, 6]),
        (0.25, 4, [0, 1, 2, 3, 4, 5, 6]),
    ],
)
def test_the_search_takes_the_fairest_within_the_budget_and_stops_after_two_misses(budget, chosen, tried):
    qualities = [(0.5, 0.9), (0.49, 0.5), (0.45, 0.4), (0.48, 0.6), (0.4, 0.2), (0.44, 0.45), (0.1, 0.0)]
    trained = []

    def train(alpha):
        trained.append(alpha)
        return int(alpha)

    assert fairest_within_budget(train, lambda model: Quality(*qualities[model]), range(1, 7), budget) == chosen
    assert trained == tried


@both_kinds
def test_auto_lowers_the_bias_within_its_budget_and_is_the_fit_with_that_alpha(name):
    brisk = {"debias_learning_rate": 0.05, "debias_epochs": 6}
    model = fitted(name, VALIDATION, alpha="auto", accuracy_budget=0.25, **brisk)
    own = reported_metrics(model.score)
    reference = reported_metrics(fitted(name, alpha=0, **brisk).score)
    bias = name.removeprefix("dpr-")
    assert own["f1"] >= 0.75 * reference["f1"]
    assert own[bias] < 0.9 * reference[bias]
    assert not model.is_alpha_untuned
    np.testing.assert_array_equal(all_scores(model), all_scores(fitted(name, alpha=model.alpha, **brisk)))


def test_a_tighter_budget_gives_a_lower_alpha():
    tight, loose = (fitted("dpr-rsp", VALIDATION, alpha="auto", accuracy_budget=each) for each in (0.01, 0.5))
    assert tight.alpha < loose.alpha


@both_kinds
@pytest.mark.parametrize("validation", [None, holdout(n_users=29)])
def test_auto_takes_the_default_and_says_so_without_enough_validation_users(name, validation):
    model = fitted(name, validation, alpha="auto")
    default = fitted(name)
    assert model.is_alpha_untuned
    assert not default.is_alpha_untuned
    np.testing.assert_array_equal(all_scores(model), all_scores(default))


def test_auto_takes_the_default_if_only_one_group_has_validation_events():
    of_one_group = events_of([[item for item in history[:2] if item < 8] for history in HISTORIES], N_ITEMS)
    validation = Holdout.of(of_one_group, hiding(KEPT, N_ITEMS), 5)
    assert validation.can_tune
    assert fitted("dpr-reo", validation, alpha="auto").is_alpha_untuned


@both_kinds
def test_auto_works_where_some_items_have_yet_to_arrive(name):
    n_all = N_ITEMS + 3
    held_out = events_of([history[:2] for history in HISTORIES], n_all)
    validation = Holdout.of(held_out, hiding(KEPT, n_all), 5)
    assert not fitted(name, validation, alpha="auto", debias_epochs=1).is_alpha_untuned


def test_a_restored_model_continues_with_the_alpha_that_it_chose():
    model = fitted("dpr-reo", VALIDATION, alpha="auto", accuracy_budget=0.01)
    assert model.alpha != MODELS["dpr-reo"]().alpha
    file = io.BytesIO()
    file.close = lambda: None  # packing closes the file
    pack(model, file)
    restored = unpack(io.BytesIO(file.getvalue()), {digest(model.settings): model.settings})
    fixed = fitted("dpr-reo", alpha=model.alpha)
    for each in (restored, fixed):
        each.update(training(seed=1, validation=VALIDATION), 2)
    np.testing.assert_array_equal(all_scores(restored), all_scores(fixed))


def test_only_auto_asks_the_loop_for_validation_events():
    assert MODELS["dpr-reo"](alpha="auto").build().needs_validation
    assert not MODELS["dpr-reo"]().build().needs_validation


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("dpr-reo", {"alpha": "best"}, "or 'auto'"),
        ("dpr-rsp", {"alpha": -1}, "or 'auto'"),
        ("dpr-reo", {"accuracy_budget": 5}, "less than 1"),
        ("reg-reo", {"alpha": "auto"}, "valid number"),
    ],
)
def test_bad_settings_are_refused(name, keys, message):
    with pytest.raises(ValidationError, match=message):
        MODELS[name](**keys)
