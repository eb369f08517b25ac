"""Top-k lists, hit rates and the automatic temperature, against sorting and cases worked by hand."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from helpers import events_of, hiding, scorer_of
from hypothesis import given, settings
from hypothesis import strategies as st

from simrec import InputError
from simrec.data import Availability
from simrec.rankers.gumbel import GumbelSettings
from simrec.rankers.temperature import expected_hits, solve_temperature
from simrec.ranking import Holdout, Query, RememberedRankings, SharedRanking, factor_scorer, top_items


@settings(max_examples=150)
@given(
    st.integers(1, 70),
    st.sampled_from([1, 3, 20, 21, 40, 90]),
    st.floats(0, 1),
    st.booleans(),
    st.integers(0, 999),
)
def test_top_items_match_a_full_sort(n_items, k, hidden_share, with_ties, seed):
    rng = np.random.default_rng(seed)
    scores = rng.choice([-1.5, -0.0, 0.0, 2.0], (9, n_items)) if with_ties else rng.normal(size=(9, n_items))
    scores = scores.astype(np.float32)
    histories = [np.flatnonzero(rng.random(n_items) < hidden_share) for _ in scores]
    ranked = top_items(scorer_of(scores), Query(np.arange(9), hiding(histories, n_items)), k)
    for user, history in enumerate(histories):
        best = sorted(set(range(n_items)) - set(history), key=lambda item: (-scores[user, item], item))[:k]
        assert ranked.items[user].tolist() == best + [-1] * (k - len(best))
        assert ranked.scores[user].tolist() == scores[user, best].tolist() + [-np.inf] * (k - len(best))


@given(st.integers(1, 70), st.integers(1, 12), st.integers(0, 999))
def test_a_hit_rate_is_that_of_the_lists(n_items, k, seed):
    rng = np.random.default_rng(seed)
    scorer = scorer_of(rng.choice([-1.5, -0.0, 0.0, 2.0, 3.0], (30, n_items)))
    histories, wanted = ([rng.integers(n_items, size=size) for _ in range(30)] for size in (n_items // 2, 3))
    candidates = hiding(histories, n_items)
    lists = top_items(scorer, Query(np.arange(30), candidates), k).items
    expected = np.mean([bool(set(listed) & set(own)) for listed, own in zip(lists, wanted, strict=True)])
    assert Holdout.of(events_of(wanted, n_items), candidates, k).hit_rate(scorer) == expected


def test_each_block_is_masked_with_its_own_users():
    n_users = 700
    n_items = 2000
    block_sizes = []

    def descending(query):
        block_sizes.append(len(query))
        return np.tile(-np.arange(n_items), (len(query), 1))

    candidates = hiding([range(user) for user in range(n_users)], n_items)
    query = Query(np.arange(n_users), candidates)
    assert top_items(descending, query, 1).items.ravel().tolist() == list(range(n_users))
    assert max(block_sizes) < n_users / 2


@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_scores_that_are_not_numbers_are_never_ranked(fault):
    with pytest.raises(InputError, match="not numbers"):
        top_items(scorer_of([[1, fault, 0]]), Query.for_users(np.arange(1), 3), 2)


def test_a_remembered_ranking_is_made_again_only_once_its_spare_items_are_used_up():
    scored = []

    def score(query):
        scored.extend(query.users)
        return np.tile(-np.arange(9), (len(query), 1))

    def lists(users, hidden):
        return top_items(scorer, Query(np.array(users), hiding(hidden, 9)), 2).items.tolist()

    scorer = RememberedRankings(score, np.array([7, 4]))
    assert lists([7, 4], [[], [1]]) == [[0, 1], [0, 2]]
    assert lists([4, 7], [[1, 2], [0, 1, 2, 3]]) == [[0, 3], [4, 5]]
    assert scored == [7, 4]
    assert lists([4, 7], [[1, 2], [0, 1, 2, 3, 5]]) == [[0, 3], [4, 6]]
    assert lists([7], [[0, 1, 2, 3, 4, 5, 6, 7]]) == [[8, -1]]
    assert scored == [7, 4, 7]


@pytest.mark.parametrize("seed", range(6))
def test_leaving_the_tail_unscored_changes_no_list(seed, monkeypatch):
    """The strongest items are often hidden, barred or not available yet, and a few users have very long vectors."""
    monkeypatch.setattr("simrec.ranking.factors._LEAST_ITEMS", 0)
    monkeypatch.setattr("simrec.ranking.factors._FIRST_TIER", 12)
    monkeypatch.setattr("simrec.ranking.factors._SAMPLED_ROWS", 30)
    rng = np.random.default_rng(seed)
    users, items = (rng.normal(0.3, 1, (n, 3)) * rng.lognormal(0, 1, (n, 1)) for n in (300, 200))
    user_rows = np.float32(np.column_stack([users, np.ones(300), 9 * rng.normal(size=300)]))
    item_rows = np.float32(np.column_stack([items, rng.normal(size=200), np.ones(200)]))
    scores = user_rows @ item_rows.T
    by_score = np.argsort(-scores, axis=1)
    candidates = replace(
        hiding([rng.choice(row[:10], 4) for row in by_score], 200),
        availability=Availability(np.arange(200), rng.random(200) - 0.7, np.full(200, 2.0)),
        barred=rng.random(200) < 0.1,
    )
    held_out = replace(events_of([rng.choice(row[:30], 2) for row in by_score], 200), times=rng.random(600))
    holdout = Holdout.of(held_out, candidates, k=5)
    expected = top_items(scorer_of(scores), holdout.query, 5)

    scorer = factor_scorer(user_rows, item_rows, 200)
    with mock.patch.object(scorer, "_scorer", wraps=scorer._scorer) as of_all_items:
        found = top_items(scorer, holdout.query, 5)
    assert 0 < sum(len(call.args[0]) for call in of_all_items.call_args_list) < 270
    np.testing.assert_array_equal(found.items, expected.items)
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-4)
    assert len(scorer.may_list(holdout.query, holdout.wanted, 5)) < 270
    assert 0.1 < holdout.hit_rate(scorer) == holdout.hit_rate(scorer_of(scores)) < 0.9


@pytest.mark.parametrize(("wanted", "rate"), [([[4000], [3]], 0), ([[2], [4999]], 0.5)])
def test_a_hit_rate_in_a_large_catalogue_worked_by_hand(wanted, rate):
    falling = factor_scorer(np.ones((2, 1), np.float32), np.linspace(9, 0, 5000, dtype=np.float32)[:, None], 5000)
    assert Holdout.of(events_of(wanted, 5000), hiding([[], []], 5000), k=3).hit_rate(falling) == rate


def test_a_score_in_the_unscored_tail_that_is_not_a_number_is_still_refused():
    item_rows = np.linspace(9, 0, 5000, dtype=np.float32)[:, None]
    item_rows[-1] = np.nan
    with pytest.raises(InputError, match="not numbers"):
        top_items(factor_scorer(np.ones((2, 1), np.float32), item_rows, 5000), Query.for_users(np.arange(2), 5000), 3)
    holdout = Holdout.of(events_of([[4000], [3000]], 5000), hiding([[], []], 5000), k=3)
    with pytest.raises(InputError, match="not numbers"):
        holdout.hit_rate(factor_scorer(np.ones((2, 1), np.float32), item_rows, 5000))


def test_equal_scores_are_not_a_hit():
    holdout = Holdout.of(events_of([[0], [], [3]], 4), hiding([[], [], []], 4), k=2)
    assert holdout.hit_rate(scorer_of(np.zeros((3, 4)))) == 0.5


def test_expected_hits_match_a_case_worked_by_hand():
    # Weights 4, 2, 1, 1. The second item is in a list of two if it is first, or second after another.
    scores = np.log(np.array([[4, 2, 1, 1]], np.float32))
    hits_at = expected_hits(scores, np.array([[False, True, False, False]]), 2, np.random.default_rng(0))
    assert hits_at(1.0) == pytest.approx(2 / 8 + 4 / 8 * 2 / 4 + 2 * (1 / 8 * 2 / 7), abs=0.02)


@pytest.mark.parametrize("budget", [0.1, 0.3])
def test_the_auto_temperature_spends_its_budget(budget):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(6000, 40))
    wanted = np.argsort(scores + rng.gumbel(size=scores.shape))[:, -2:]
    holdout = Holdout.of(events_of(wanted, 40), hiding([[]] * 6000, 40), k=3)
    ranker = GumbelSettings(pool=30, accuracy_budget=budget).build()
    tuning = ranker.tune(scorer_of(scores), holdout, rng)
    lists = np.stack([ranker.rank(scorer_of(scores), holdout.query, 3, rng) for _ in range(10)])
    hit_rate = (lists[..., None] == wanted[:, None, :]).any(axis=(2, 3)).mean()
    assert hit_rate / holdout.hit_rate(scorer_of(scores)) == pytest.approx(1 - budget, abs=0.015)
    assert tuning["bound_reached"] is None

    rescaled = GumbelSettings(pool=30, accuracy_budget=budget).build().tune(scorer_of(50 * scores + 7), holdout, rng)
    assert rescaled["temperature"] == pytest.approx(50 * tuning["temperature"], rel=0.05)


def test_a_search_that_ends_at_a_bound_says_so():
    rng = np.random.default_rng(0)
    scores = np.tile(np.linspace(2, 0, 10, dtype=np.float32), (500, 1))
    unrelated_to_scores = np.arange(500)[:, None] % 10 == np.arange(10)
    assert solve_temperature(scores, unrelated_to_scores, 2, 0.2, rng) == (pytest.approx(20), "highest")
    assert solve_temperature(scores, np.zeros((500, 10), bool), 2, 0.2, rng) == (
        pytest.approx(0.002),
        "lowest",
    )


@given(st.integers(1, 40), st.integers(1, 12), st.integers(0, 999))
def test_a_shared_ranking_gives_what_scoring_every_row_does(n_items, k, seed):
    rng = np.random.default_rng(seed)
    scorer = scorer_of(np.tile(rng.choice([-1.5, 0.0, 2.0, 3.0], n_items), (9, 1)))
    histories = [np.flatnonzero(rng.random(n_items) < 0.4) for _ in range(9)]
    query = Query(np.arange(9), hiding(histories, n_items)).barring(rng.random(n_items) < 0.2)
    for shared, plain in zip(top_items(SharedRanking(scorer), query, k), top_items(scorer, query, k), strict=True):
        assert shared.tolist() == plain.tolist()
