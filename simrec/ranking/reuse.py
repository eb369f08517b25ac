"""Reusing rankings within a round, in which all lists are made at one time and candidates only grow fewer."""

import numpy as np

from simrec.core.arrays import Bools, Floats, Ints, kernel
from simrec.ranking.best import Ranked
from simrec.ranking.hits import hits
from simrec.ranking.query import Query
from simrec.ranking.top import RankingScorer, Scorer, top_items

_MOST_REMEMBERED = 30_000_000  # entries of rankings


class RememberedRankings(RankingScorer):
    """A scorer that keeps each user's ranking until one of its items is hidden. Scores must depend only on the user.

    Most visits are then served from the ranking that was made when the lists were measured.
    """

    def __init__(self, scorer: Scorer, users: Ints) -> None:
        super().__init__(scorer)
        self._n_users = len(users)
        self._row_of_user = np.zeros(users.max() + 1, np.int32)
        self._row_of_user[users] = np.arange(len(users))
        # For each length of list: which users have been ranked, and the rankings.
        self._by_length: dict[int, tuple[Bools, Ranked]] = {}

    def top(self, query: Query, k: int) -> Ranked:
        if self._n_users * k > _MOST_REMEMBERED:
            return top_items(self._scorer, query, k)
        if k not in self._by_length:
            self._by_length[k] = (np.zeros(self._n_users, bool), Ranked.empty(self._n_users, k))
        is_ranked, cached = self._by_length[k]
        rows = self._row_of_user[query.users]
        ranked = Ranked(cached.items.take(rows, axis=0), cached.scores.take(rows, axis=0))
        stale = np.flatnonzero(~is_ranked[rows] | hits(ranked.items, query.candidates.hidden).any(axis=1))
        if len(stale):
            fresh = top_items(self._scorer, query[stale], k)
            cached.items[rows[stale]] = ranked.items[stale] = fresh.items
            cached.scores[rows[stale]] = ranked.scores[stale] = fresh.scores
            is_ranked[rows] = True
        return ranked


class SharedRanking(RankingScorer):
    """A scorer that gives everyone the same scores. The items are sorted once, and each row skips its hidden ones."""

    def __init__(self, scorer: Scorer) -> None:
        super().__init__(scorer)
        self._sorted: Ranked | None = None

    def top(self, query: Query, k: int) -> Ranked:
        ranked = Ranked.empty(len(query), k)
        if not len(query):
            return ranked
        if self._sorted is None:
            scores = np.array(self._scorer(query[:1]), np.float32)
            query.candidates.mask_unavailable(scores, slice(0, 1), -np.inf)
            order = np.argsort(-scores[0], kind="stable")[: np.isfinite(scores).sum()]
            self._sorted = Ranked(order, scores[0, order])
        items, scores = self._sorted
        candidates = query.candidates
        if candidates.barred is not None:
            is_allowed = ~candidates.barred[items]
            items, scores = items[is_allowed], scores[is_allowed]
        _first_unhidden(items, scores, candidates.hidden.indptr, candidates.hidden.indices, query.n_items, *ranked)
        return ranked


@kernel
def _first_unhidden(
    items: Ints, scores: Floats, starts: Ints, hidden: Ints, n_items: int, top: Ints, top_scores: Floats
) -> None:
    """Fill each row of `top` and `top_scores` with the first `items` that a CSR matrix does not hide from the row."""
    hidden_from = np.full(n_items, -1, np.int32)
    for row in range(len(top)):
        for index in range(starts[row], starts[row + 1]):
            hidden_from[hidden[index]] = row
        slot = 0
        for place, item in enumerate(items):
            if slot == top.shape[1]:
                break
            if hidden_from[item] != row:
                top[row, slot] = item
                top_scores[row, slot] = scores[place]
                slot += 1
