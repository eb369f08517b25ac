"""The models that look at the order or the age of events, against answers that are worked out another way."""

import numpy as np
import pytest
from helpers import events_of, groups_of, scores_of, two_camps

from simrec.data import Events
from simrec.models import MODELS, MostPopSettings, Training
from simrec.policy import Policy, PolicySettings
from simrec.ranking import Candidates, History, Query

DAY = 86_400


def training_on(events):
    return Training(events, groups_of([0], [1], n_items=events.n_items), np.random.default_rng(0))


def fitted(settings, events):
    model = settings.build()
    model.fit(training_on(events))
    return model


def decayed(items, n_items):
    row = np.zeros(n_items)
    for age, item in enumerate(items[::-1][:3]):
        row[item] += 0.5**age
    return row


@pytest.mark.parametrize("top_items", [None, 5])
def test_next_item_is_the_ridge_regression_on_a_row_for_each_event(top_items):
    rng = np.random.default_rng(1)
    histories = [rng.choice(8, rng.integers(1, 9), p=np.arange(1, 9) / 36).tolist() for _ in range(60)]
    events = events_of(histories, 8)
    is_kept = np.isin(np.arange(8), np.argsort(-events.item_counts(), kind="stable")[:top_items])
    inputs = np.array([decayed(each[:place], 8) for each in histories for place in range(len(each))]) * is_kept
    outputs = np.eye(8)[np.concatenate(histories)] * is_kept
    weights = np.linalg.lstsq(np.vstack([inputs, 2 * np.eye(8)]), np.vstack([outputs, np.zeros((8, 8))]))[0]
    follows = np.array([decayed(each[:place], 8) for each in histories for place in range(len(each))]).T
    follows = follows @ np.eye(8)[np.concatenate(histories)]
    weights += follows / (1.75 * follows.sum(axis=1, keepdims=True) + 4) * ~np.outer(is_kept, is_kept)

    model = fitted(MODELS["next-item"](history=3, decay=0.5, l2=4.0, top_items=top_items), events)
    scores = model.score(Query.for_users(np.arange(60), 8, History.of(events)))
    np.testing.assert_allclose(scores, np.array([decayed(each, 8) for each in histories]) @ weights, atol=1e-6)


def test_next_item_serves_a_newcomer_from_their_first_event_on():
    events = events_of([[0, 1]] * 9 + [[2, 3]] * 5 + [[0]] * 3 + [[]], 4)
    settings = PolicySettings.model_validate({"model": "next-item"})
    policy = Policy(settings, fitted(settings.model, events), training_on(events))
    newcomer = np.array([17])
    before = History.of(events)
    after = before.followed_by(newcomer, np.array([2]), 0.0)
    lists = [policy.lists(Query.for_users(newcomer, 4, each), 1, np.random.default_rng(0)) for each in (before, after)]
    assert np.concatenate(lists).tolist() == [[0], [3]]


def test_ease_solves_for_its_top_items_and_estimates_the_other_weights_from_pairs():
    events = events_of(two_camps(), 60)
    is_top = np.isin(np.arange(60), np.argsort(-events.item_counts(), kind="stable")[:20])
    pairs = events.pairs().toarray().astype(float)
    together = pairs.T @ pairs
    inverse = np.linalg.inv(together[is_top][:, is_top] + 250 * np.eye(20))
    np.fill_diagonal(together, 0)
    weights = together / (together.sum(axis=1, keepdims=True) + 250)
    weights[np.ix_(is_top, is_top)] = np.eye(20) - inverse / inverse.diagonal()
    scores = scores_of(fitted(MODELS["ease"](top_items=20), events), range(30), 60)
    np.testing.assert_allclose(scores, pairs[:30] @ weights, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "day", "counts"),
    [
        ({}, 14, [3 / 4, 1 / 2, 1]),
        ({}, 7.5, [3 / 2, 1, 0]),  # the last event has not happened yet
        ({"window": "8d"}, 14, [0, 1 / 2, 1]),
    ],
)
def test_an_event_counts_half_as_much_after_each_half_life(settings, day, counts):
    times = np.array([0, 0, 0, 7, 14.0]) * DAY
    events = Events(np.arange(5), np.array([0, 0, 0, 1, 2]), 5, 3, times)
    model = fitted(MostPopSettings(half_life="7d", **settings), events)
    query = Query(np.array([0]), Candidates.unconsumed(events[:0])[:1].at(day * DAY + 1))
    np.testing.assert_allclose(np.expm1(model.score(query)[0]), counts, atol=1e-6)
