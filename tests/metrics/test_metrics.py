from itertools import combinations
from math import isnan, log2

import numpy as np
import pandas as pd
import pytest
from helpers import events_of, groups_of, hiding
from hypothesis import given
from hypothesis import strategies as st

from simrec import metrics
from simrec.experiment.effects import paired_effects

TRAIN = [[0, 1], [0, 2], [0], [0, 1, 3]]
TEST = [[2], [1, 3, 4], [], [2]]
LISTS = np.array([[3, 2], [1, 4], [1, 2], [-1, -1]], np.int32)
GROUPS = groups_of([0, 1, 2], [2, 3, 4], n_items=5)


def test_accuracy_worked_by_hand():
    """The third user has no test item and is left out; the fourth has an empty list and misses."""
    precision, recall = (1 / 2 + 2 / 2 + 0) / 3, (1 + 2 / 3 + 0) / 3
    assert metrics.accuracy(LISTS, events_of(TEST, 5).pairs()) == pytest.approx(
        {
            "hr": 2 / 3,
            "precision": precision,
            "recall": recall,
            "f1": 2 * precision * recall / (precision + recall),
            "ndcg": (1 / log2(3) + 1 + 0) / 3,
        }
    )


def test_exposure_worked_by_hand():
    """Training counts are 4 2 1 1 0, slots 0 2 2 1 1, and the users without each item 0 2 3 3 4."""
    values = metrics.exposure(LISTS, metrics.Popularity.of(events_of(TRAIN, 5)), hiding(TRAIN, 5), GROUPS)
    assert values == pytest.approx(
        {
            "arp": (1 + 1 + 1.5) / 8 / 3,
            "agg_div": 4 / 5,
            "eoe": 4 / 8 + (2 / 6 - 2 / 8) + (2 / 6 - 1 / 8) + (1 / 6 - 1 / 8) + 1 / 6,
            "novelty": (0 + 1 / 3 + 2 / 3 + 3 / 4) / 4,
            "gini": 20 / (2 * 5 * 6),
            "rsp": (4 / 5 - 4 / 10) / (4 / 5 + 4 / 10),
        }
    )


def test_reo_worked_by_hand():
    assert metrics.reo(LISTS, events_of(TEST, 5).pairs(), GROUPS) == pytest.approx((2 / 3 - 2 / 4) / (2 / 3 + 2 / 4))


def test_concentration_worked_by_hand():
    consumed = np.array([0] * 8 + list(range(1, 13)))
    values = metrics.concentration(consumed, np.array([0, 1, 1] + [2] * 13), np.ones(16, bool))
    assert values == pytest.approx(
        {
            "top10_share": 17 / 20,
            "consumed_gini": 2 * (12 * 7 + 3 * 8 + 12 * 3) / (2 * 16 * 20),
            "consumed_coverage": 13 / 16,
            "blockbuster_share": 8 / 20,
            "diverse_share": 2 / 20,
            "niche_share": 10 / 20,
        }
    )


@given(st.integers(0, 999), st.sampled_from([6, 3000]))
def test_variety_matches_brute_force(seed, n_items):
    rng = np.random.default_rng(seed)
    consumed = rng.random((8, n_items)) < 0.4
    vectors = rng.normal(size=(n_items, 3))
    lengths = rng.integers(2, 5, size=60)
    lists = np.array([[*rng.permutation(n_items)[:n], *[-1] * (4 - n)] for n in lengths], np.int32)

    def cosine(a, b):
        return a @ b / (np.linalg.norm(a) * np.linalg.norm(b) or 1)

    listed, columns = [row[row >= 0] for row in lists], consumed.T.astype(float)
    similarity = [np.mean([cosine(vectors[a], vectors[b]) for a in row for b in row]) for row in listed]
    diversity = [np.mean([1 - cosine(columns[a], columns[b]) for a, b in combinations(row, 2)]) for row in listed]
    train = events_of([np.flatnonzero(row) for row in consumed], n_items)
    np.testing.assert_allclose(metrics.list_similarities(lists, vectors), similarity, atol=1e-6)
    np.testing.assert_allclose(metrics.list_diversities(lists, train), diversity, atol=1e-6)


def test_a_metric_without_a_value_is_empty_and_never_zero():
    nobody, train = LISTS[:0], events_of(TRAIN, 5)
    values = metrics.accuracy(nobody, events_of([], 5).pairs())
    values |= metrics.exposure(nobody, metrics.Popularity.of(train), hiding([], 5), GROUPS)
    values |= metrics.concentration(np.zeros(0, int), np.zeros(5, int), np.ones(5, bool))
    assert all(map(isnan, values.values()))
    assert isnan(metrics.reo(LISTS, events_of([[0]] * 4, 5).pairs(), GROUPS))
    assert np.isnan(metrics.list_similarities(LISTS, None)).all()
    assert np.isnan(metrics.list_diversities(LISTS[:, :1], train)).all()


def rounds_table(differences):
    rows = [
        (
            "base",
            arm,
            replicate,
            number,
            "all",
            "consumption",
            10 * replicate + (shift if number > 1 else 99 * sign),
        )
        for replicate, difference in enumerate(differences)
        for arm, shift, sign in (("stay", 0, 0), ("switch", difference, 1))
        for number in (1, 2, 3)
    ]
    return pd.DataFrame(rows, columns=["world", "arm", "replicate", "round", "users", "metric", "value"])


def test_an_effect_is_paired_and_uses_the_late_rounds():
    (effect,) = paired_effects(rounds_table([1.0, 2.0, 6.0]), "stay", first_round=2).itertuples()
    margin = 4.302653 * (7 / 3) ** 0.5  # t with 2 degrees of freedom; the variance is 7
    assert (effect.arm, effect.baseline) == ("switch", "stay")
    assert (effect.difference, effect.low, effect.high) == pytest.approx((3, 3 - margin, 3 + margin))


def test_one_replicate_gives_no_interval():
    (effect,) = paired_effects(rounds_table([1.0]), "stay", first_round=2).itertuples()
    assert effect.difference == 1
    assert isnan(effect.low)
