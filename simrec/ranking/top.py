"""The best candidates of each row of a query. Rows are scored in blocks, so that no users x items matrix is held."""

from collections.abc import Callable, Iterator

import numpy as np

from simrec.core.arrays import Floats, Ints, blocks, kernel
from simrec.core.errors import InputError
from simrec.ranking.best import Ranked, best_columns
from simrec.ranking.query import Query

_MOST_REMEMBERED = 30_000_000  # entries of rankings

Scorer = Callable[[Query], Floats]
"""A function from a query to a new rows x items array of scores, which the caller may overwrite."""


class _Remembering:
    """A scorer whose rankings are cached, for a round in which a user's candidates change only by growing fewer.

    Most visits are then served from the ranking that was made when the lists were measured. A ranking is made again
    when its user's number of hidden items has changed.
    """

    def __init__(self, scorer: Scorer, users: Ints) -> None:
        self._scorer = scorer
        self._n_users = len(users)
        self._row_of_user = np.zeros(users.max() + 1, np.int32)
        self._row_of_user[users] = np.arange(len(users))
        # For each length of list: how many items were hidden from each user when they were ranked, and the rankings.
        self._by_length: dict[int, tuple[Ints, Ranked]] = {}

    def __call__(self, query: Query) -> Floats:
        return self._scorer(query)

    def top(self, query: Query, k: int) -> Ranked:
        """Return the k best candidates of each row, from the cache where it is up to date."""
        if self._n_users * k > _MOST_REMEMBERED:
            return top_items(self._scorer, query, k)
        if k not in self._by_length:
            self._by_length[k] = (np.full(self._n_users, -1), _unfilled(self._n_users, k))
        n_hidden_before, cached = self._by_length[k]
        rows = self._row_of_user[query.users]
        n_hidden = np.diff(query.candidates.hidden.indptr)
        stale = np.flatnonzero(n_hidden_before[rows] != n_hidden)
        if len(stale):
            fresh = top_items(self._scorer, query[stale], k)
            cached.items[rows[stale]] = fresh.items
            cached.scores[rows[stale]] = fresh.scores
            n_hidden_before[rows] = n_hidden
        return Ranked(cached.items.take(rows, axis=0), cached.scores.take(rows, axis=0))


def remembering(scorer: Scorer, users: Ints) -> Scorer:
    """Return a scorer that keeps these users' rankings. Its scores must depend on nothing but the user."""
    return _Remembering(scorer, users)


def widened(scorer: Scorer, n_items: int) -> Scorer:
    """Return a scorer with `n_items` columns. Items that the model does not know, as they have yet to arrive, get 0."""

    def score(query: Query) -> Floats:
        scores = scorer(query)
        return scores if scores.shape[1] == n_items else np.pad(scores, ((0, 0), (0, n_items - scores.shape[1])))

    return score


def _unfilled(n_users: int, k: int) -> Ranked:
    return Ranked(np.empty((n_users, k), np.int32), np.empty((n_users, k), np.float32))


def rank_discounts(k: int) -> Floats:
    """Return 1 / log2(rank + 1) for the ranks 1 to k."""
    return 1 / np.log2(np.arange(2, k + 2))


def candidate_scores(scorer: Scorer, query: Query) -> Iterator[tuple[slice, Floats]]:
    """Yield blocks of the query's rows with their scores, which are minus infinity for whatever is not a candidate."""
    for rows in blocks(len(query), query.n_items):
        scores = np.ascontiguousarray(scorer(query[rows]), dtype=np.float32)
        if not _all_finite(scores):
            raise InputError("A model gave scores that are not numbers. Lower its learning_rate.")
        query.candidates.mask(scores, rows, -np.inf)
        yield rows, scores


def top_items(scorer: Scorer, query: Query, k: int) -> Ranked:
    """Return the k best candidates of each row, best first."""
    if isinstance(scorer, _Remembering):
        return scorer.top(query, k)
    ranked = _unfilled(len(query), k)
    for rows, scores in candidate_scores(scorer, query):
        ranked.items[rows], ranked.scores[rows] = best_columns(scores, k)
    return ranked


@kernel
def _all_finite(scores: Floats) -> bool:
    """Return whether every score is finite. Zero times NaN or infinity is NaN, and this sum vectorises."""
    entries = scores.ravel()
    faults = np.float32(0)
    for index in range(len(entries)):
        faults += entries[index] * np.float32(0)
    return bool(faults == 0)
