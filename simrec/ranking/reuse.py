"""Reusing rankings within a round, in which all lists are made at one time and candidates only grow fewer."""

import numpy as np

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, kernel
from simrec.ranking.best import Ranked
from simrec.ranking.query import Query
from simrec.ranking.top import RankingScorer, Scorer, top_items

_MOST_REMEMBERED = 30_000_000  # entries of rankings
_SPARE_ITEMS = 4


class RememberedRankings(RankingScorer):
    """A scorer that keeps each user's ranking, with a few items to spare. Scores must depend only on the user.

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
            self._by_length[k] = (np.zeros(self._n_users, bool), Ranked.empty(self._n_users, k + _SPARE_ITEMS))
        is_ranked, cached = self._by_length[k]
        rows = self._row_of_user[query.users]

        def rank_anew(places: Ints) -> None:
            own = query if len(places) == len(query) else query[places]
            cached.items[rows[places]], cached.scores[rows[places]] = top_items(self._scorer, own, k + _SPARE_ITEMS)
            is_ranked[rows[places]] = True

        if len(unranked := np.flatnonzero(~is_ranked[rows])):
            rank_anew(unranked)
        ranked = _unhidden(cached, rows, query, k)
        # A ranking that ends in NO_ITEM has held every candidate, so no further one can be found.
        used_up = np.flatnonzero((ranked.items[:, -1] == NO_ITEM) & (cached.items[rows, -1] != NO_ITEM))
        if len(used_up):
            rank_anew(used_up)
            ranked.items[used_up] = cached.items[rows[used_up], :k]
            ranked.scores[used_up] = cached.scores[rows[used_up], :k]
        return ranked


class SharedRanking(RankingScorer):
    """A scorer that gives everyone the same scores. The items are sorted once, and each row skips its hidden ones."""

    def __init__(self, scorer: Scorer) -> None:
        super().__init__(scorer)
        self._sorted: Ranked | None = None

    def top(self, query: Query, k: int) -> Ranked:
        if not len(query):
            return Ranked.empty(0, k)
        if self._sorted is None:
            scores = np.array(self._scorer(query[:1]), np.float32)
            query.candidates.mask_unavailable(scores, slice(0, 1), -np.inf)
            order = np.argsort(-scores[0], kind="stable")[: np.isfinite(scores).sum()]
            self._sorted = Ranked(order.astype(np.int32), scores[0, order])
        items, scores = self._sorted
        if (barred := query.candidates.barred) is not None:
            items, scores = items[~barred[items]], scores[~barred[items]]
        return _unhidden(Ranked(items[None], scores[None]), np.zeros(len(query), np.int32), query, k)


def _unhidden(rankings: Ranked, rows: Ints, query: Query, k: int) -> Ranked:
    """Return, for row n of a query, the first k items of the ranking rows[n] that are not hidden from it."""
    hidden = query.candidates.hidden
    ranked = Ranked.empty(len(query), k)
    _fill_with_unhidden(*rankings, rows, hidden.indptr, hidden.indices, query.n_items, *ranked)
    return ranked


@kernel
def _fill_with_unhidden(
    items: Ints, scores: Floats, rows: Ints, starts: Ints, hidden: Ints, n_items: int, top: Ints, top_scores: Floats
) -> None:
    """Compute `_unhidden`, given the starts and columns of the CSR matrix of hidden items."""
    hidden_from = np.full(n_items + 1, -1, np.int32)  # NO_ITEM reads the last entry, which is never set
    for place, row in enumerate(rows):
        for index in range(np.uint64(starts[place]), np.uint64(starts[place + 1])):
            hidden_from[np.uint32(hidden[index])] = place
        slot = 0
        for rank in range(items.shape[1]):
            if slot == top.shape[1]:
                break
            if hidden_from[items[row, rank]] != place:
                top[place, slot] = items[row, rank]
                top_scores[place, slot] = scores[row, rank]
                slot += 1
