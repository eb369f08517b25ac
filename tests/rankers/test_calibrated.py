"""The calibrated ranker, against a greedy search over every item."""

import numpy as np
import pytest
from helpers import events_of, hiding, scorer_of, two_camps
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from simrec.data import cluster_items
from simrec.rankers.calibrated import CalibratedSettings
from simrec.ranking import Query, top_items

HISTORIES = [*two_camps(30, n_items=14), []]
EVENTS = events_of(HISTORIES, 14)
CLUSTERS = cluster_items(EVENTS.item_counts())
USERS = np.arange(31)


def calibrated(scores, k, weight, hidden=HISTORIES, events=EVENTS):
    ranker = CalibratedSettings(weight=weight).build()
    ranker.observe(events)
    query = Query(np.arange(len(scores)), hiding(hidden, events.n_items))
    return ranker.rank(scorer_of(scores), query, k, None)


def over_every_item(scores, history, k, weight):
    def mix(items):
        return np.bincount(CLUSTERS[items], minlength=3) / len(items)

    def value(items):
        relevance = (scores[items] - scores[left].mean()) / (scores[left].max() - scores[left].mean())
        return (1 - weight) * relevance.mean() - weight * entropy(own, 0.99 * mix(items) + 0.01 * own)

    own = mix(history or EVENTS.items)
    left = [item for item in range(14) if item not in history]
    chosen = []
    while len(chosen) < min(k, len(left)):
        chosen.append(max(set(left) - set(chosen), key=lambda item: value([*chosen, item])))
    return chosen + [-1] * (k - len(chosen))


@given(st.integers(1, 9), st.sampled_from([0.1, 0.5, 0.9]), st.integers(0, 999))
def test_lists_are_those_of_a_greedy_search_over_every_item(k, weight, seed):
    scores = np.random.default_rng(seed).normal(3, 5, (31, 14)).astype(np.float32)
    lists = calibrated(scores, k, weight)
    for user in (0, 1, 2, 30):
        assert lists[user].tolist() == over_every_item(scores[user].astype(float), HISTORIES[user], k, weight)


@pytest.mark.parametrize("k", [3, 30])
def test_weight_0_is_top_k_even_with_ties(k):
    scores = np.random.default_rng(0).integers(3, size=(31, 14))
    expected = top_items(scorer_of(scores), Query(USERS, hiding(HISTORIES, 14)), k).items
    np.testing.assert_array_equal(calibrated(scores, k, 0.0), expected)


def test_weight_1_gives_the_users_own_mix():
    """Items 0 to 3 are Blockbusters, 4 to 11 Diverse and the rest Niche. The scores prefer Blockbusters."""
    events = events_of(
        [[0, 4, 5, 12], [1, 2, 3, 6], [*range(4), *range(4, 20)], [*range(4)], [*range(4), *range(7, 12)]], 20
    )
    assert np.bincount(cluster_items(events.item_counts())).tolist() == [4, 8, 8]
    lists = calibrated(-np.tile(np.arange(20), (2, 1)), 4, 1.0, hidden=[[], []], events=events)
    assert np.sort(lists).tolist() == [[0, 4, 5, 12], [0, 1, 2, 4]]
