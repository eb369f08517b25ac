"""Metrics against cases that are worked by hand, measured through the registry."""

from itertools import combinations
from math import isnan, log2

import numpy as np
import pandas as pd
import pytest
from helpers import events_of, groups_of, hiding
from hypothesis import given
from hypothesis import strategies as st

from simrec import metrics
from simrec.data import Providers
from simrec.experiment.effects import late_differences, paired_effects

TRAIN = [[0, 1], [0, 2], [0], [0, 1, 3]]
TEST = [[2], [1, 3, 4], [], [2]]
LISTS = np.array([[3, 2], [1, 4], [1, 2], [-1, -1]], np.int32)
GROUPS = groups_of([0, 1, 2], [2, 3, 4], n_items=5)


def served(lists=LISTS, wanted=TEST, hidden=TRAIN):
    """Return the fields that all views of lists share."""
    return {
        "items": lists,
        "wanted": events_of(wanted, 5).pairs(),
        "candidates": hiding(hidden, 5),
        "popularity": metrics.Popularity.of(events_of(TRAIN, 5)),
        "groups": GROUPS,
    }


def measure_round(lists, consumed, item_clusters, available, providers=None):
    """Measure a round in which each agent visited once, and wanted nothing."""
    n_items = len(available)
    no_histories = [[]] * len(lists)
    view = metrics.RoundLists(
        items=lists,
        wanted=events_of(no_histories, n_items).pairs(),
        candidates=hiding(no_histories, n_items),
        popularity=metrics.Popularity.of(events_of([range(n_items)], n_items)),
        groups=groups_of([0], [1], n_items=n_items),
        falls_back=np.zeros(len(lists), bool),
        requests=np.ones(len(lists), int),
        taste_match=np.ones(len(lists)),
        demand=np.ones(n_items),
        consumed=np.array(consumed, int),
        from_list=np.zeros(len(consumed), bool),
        appeal=np.zeros(len(consumed)),
        available=available,
        item_clusters=np.array(item_clusters),
        providers=providers,
    )
    return metrics.measure(view, "round", has=["providers"] if providers else [])


def assert_includes(values, expected):
    assert {name: values[name] for name in expected} == pytest.approx(expected)


def test_accuracy_worked_by_hand():
    """The third user has no test item and is left out; the fourth has an empty list and misses."""
    precision = (1 / 2 + 2 / 2 + 0) / 3
    recall = (1 + 2 / 3 + 0) / 3
    expected = {
        "hr": 2 / 3,
        "precision": precision,
        "recall": recall,
        "f1": 2 * precision * recall / (precision + recall),
        "ndcg": (1 / log2(3) + 1 + 0) / 3,
    }
    assert_includes(metrics.measure(metrics.ServedLists(**served()), "validation"), expected)


def test_exposure_worked_by_hand():
    """Training counts are 4 2 1 1 0, slots 0 2 2 1 1, and the users without each item 0 2 3 3 4."""
    expected = {
        "arp": (1 + 1 + 1.5) / 8 / 3,
        "agg_div": 4 / 5,
        "eoe": 4 / 8 + (2 / 6 - 2 / 8) + (2 / 6 - 1 / 8) + (1 / 6 - 1 / 8) + 1 / 6,
        "novelty": (0 + 1 / 3 + 2 / 3 + 3 / 4) / 4,
        "gini": 20 / (2 * 5 * 6),
        "rsp": (4 / 5 - 4 / 10) / (4 / 5 + 4 / 10),
    }
    assert_includes(metrics.measure(metrics.ServedLists(**served()), "validation"), expected)


def test_reo_worked_by_hand():
    values = metrics.measure(metrics.ServedLists(**served()), "validation")
    assert values["reo"] == pytest.approx((2 / 3 - 2 / 4) / (2 / 3 + 2 / 4))


def test_concentration_worked_by_hand():
    consumed = [0] * 8 + list(range(1, 13))
    values = measure_round(LISTS, consumed, item_clusters=[0, 1, 1] + [2] * 13, available=np.ones(16, bool))
    expected = {
        "top10_share": 17 / 20,
        "consumed_gini": 2 * (12 * 7 + 3 * 8 + 12 * 3) / (2 * 16 * 20),
        "consumed_coverage": 13 / 16,
        "blockbuster_share": 8 / 20,
        "diverse_share": 2 / 20,
        "niche_share": 10 / 20,
    }
    assert_includes(values, expected)
    assert "provider_gini" not in values


def test_providers_concentration_worked_by_hand():
    """Item 3 has no provider, and the only item of Gone is not available."""
    providers = Providers.from_labels(pd.Series(["Acme", "acme ", "Bee", None, "Gone"], dtype="str"))
    assert providers.names == ("Acme", "Bee", "Gone")
    lists = np.repeat(np.arange(5, dtype=np.int32), [1, 2, 1, 9, 0])[:, None]
    values = measure_round(lists, [2] * 4 + [3] * 9, [0] * 5, available=np.arange(5) < 4, providers=providers)
    assert_includes(values, {"provider_gini": 0.25, "provider_consumed_gini": 0.5, "top_provider_share": 1})


@given(st.integers(0, 999), st.sampled_from([6, 3000]))
def test_variety_matches_brute_force(seed, n_items):
    rng = np.random.default_rng(seed)
    consumed = rng.random((8, n_items)) < 0.4
    vectors = rng.normal(size=(n_items, 3))
    lengths = rng.integers(2, 5, size=60)
    lists = np.array([[*rng.permutation(n_items)[:n], *[-1] * (4 - n)] for n in lengths], np.int32)

    def cosine(a, b):
        return a @ b / (np.linalg.norm(a) * np.linalg.norm(b) or 1)

    listed = [row[row >= 0] for row in lists]
    columns = consumed.T.astype(float)
    similarity = [np.mean([cosine(vectors[a], vectors[b]) for a in row for b in row]) for row in listed]
    diversity = [np.mean([1 - cosine(columns[a], columns[b]) for a, b in combinations(row, 2)]) for row in listed]
    train = events_of([np.flatnonzero(row) for row in consumed], n_items)
    np.testing.assert_allclose(metrics.list_similarities(lists, vectors), similarity, atol=1e-6)
    np.testing.assert_allclose(metrics.list_diversities(lists, train), diversity, atol=1e-6)


def test_a_metric_without_a_value_is_empty_and_never_zero():
    nobody = metrics.OfflineLists(
        **served(LISTS[:0], wanted=[], hidden=[]),
        falls_back=np.zeros(0, bool),
        consumed_before=events_of([], 5).pairs(),
        similarities=np.zeros(0),
        diversities=np.zeros(0),
    )
    providers = Providers.from_labels(pd.Series(list("aabbc"), dtype="str"))
    values = metrics.measure(nobody, "test", has=["repeats"])
    values |= measure_round(LISTS[:0], [], [0] * 5, np.ones(5, bool), providers)
    values |= metrics.measure(metrics.ArmEnd(np.zeros(0)), "end")
    assert set(values) == set(metrics.METRICS)
    assert [name for name, value in values.items() if not isnan(value)] == []

    one_group_is_wanted = metrics.ServedLists(**served(wanted=[[0]] * 4))
    assert isnan(metrics.measure(one_group_is_wanted, "validation")["reo"])
    assert np.isnan(metrics.list_similarities(LISTS, None)).all()
    assert np.isnan(metrics.list_diversities(LISTS[:, :1], events_of(TRAIN, 5))).all()


def rounds_table(differences):
    """Return rounds in which `switch` leads `stay` by 99 in round 1, and then by each replicate's difference."""
    rows = []
    for replicate, difference in enumerate(differences):
        for number, lead in enumerate([99, difference, difference], start=1):
            rows.append(("base", "stay", replicate, number, "all", "consumption", 10 * replicate))
            rows.append(("base", "switch", replicate, number, "all", "consumption", 10 * replicate + lead))
    return pd.DataFrame(rows, columns=["world", "arm", "replicate", "round", "users", "metric", "value"])


def test_an_effect_is_paired_and_uses_the_late_rounds():
    (effect,) = paired_effects(
        late_differences(rounds_table([1.0, 2.0, 6.0]), "stay", first_round=2), "stay"
    ).itertuples()
    margin = 4.302653 * (7 / 3) ** 0.5  # t with 2 degrees of freedom; the variance is 7
    assert (effect.arm, effect.baseline) == ("switch", "stay")
    assert (effect.difference, effect.low, effect.high) == pytest.approx((3, 3 - margin, 3 + margin))


def test_one_replicate_gives_no_interval():
    (effect,) = paired_effects(late_differences(rounds_table([1.0]), "stay", first_round=2), "stay").itertuples()
    assert effect.difference == 1
    assert isnan(effect.low)


def test_the_long_tail_worked_by_hand():
    """The first two items have exactly 80% of the events, so the other three are the tail."""
    view = served() | {"popularity": metrics.Popularity(np.array([10, 6, 2, 1, 1]), np.ones(5))}
    values = metrics.measure(metrics.ServedLists(**view), "validation")
    assert_includes(values, {"aplt": (1 + 1 / 2 + 1 / 2) / 3, "aclt": (2 + 1 + 1 + 0) / 4})


def test_the_titles_that_make_up_four_fifths_of_the_plays():
    # Of 20 plays, 16 are needed: all 10 of the first title, the 5 of the second, and one of the third's 4.
    consumed = [0] * 10 + [3] * 5 + [1] * 4 + [2]
    assert measure_round(LISTS, consumed, [0] * 5, np.ones(5, bool))["titles_80"] == pytest.approx(2.25)


def test_expected_exposure_agrees_with_its_definition():
    """One user wants two of five items. The policy draws one of three lists, so all nine pairs of draws are given."""
    lists = np.array([[0, 1, 2], [0, 3, 4], [4, 0, -1]], np.int32)
    exposure = np.zeros(6)
    for row in lists:
        exposure[row] += np.array([1, 0.5, 0.25]) / 3
    exposure = exposure[:5]
    ideal = np.array([0.25 / 3, 0.75, 0.25 / 3, 0.75, 0.25 / 3])
    nothing = np.zeros(9)
    view = metrics.OfflineLists(
        **served(lists.repeat(3, axis=0), wanted=[[1, 3]] * 9, hidden=[[]] * 9),
        redrawn=np.tile(lists, (3, 1)),
        falls_back=nothing > 0,
        consumed_before=None,
        similarities=nothing,
        diversities=nothing,
    )
    expected = {
        "ee_loss": np.square(exposure - ideal).sum(),
        "ee_disparity": exposure @ exposure,
        "ee_relevance": 2 * exposure @ ideal,
    }
    assert_includes(metrics.measure(view, "test"), expected)
