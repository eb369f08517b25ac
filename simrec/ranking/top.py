"""The best items of each user, block by block."""

from collections.abc import Callable, Iterator

import numpy as np

from simrec.core.arrays import Floats, Ints, blocks, kernel
from simrec.core.errors import InputError
from simrec.ranking.best import Ranked, best_columns
from simrec.ranking.query import Query

_MOST_REMEMBERED = 30_000_000  # entries of rankings

Scorer = Callable[[Query], Floats]
"""From a query to a new rows x items array of scores, which the caller may overwrite."""


class _Remembering:
    """A Scorer whose rankings are kept, for a round in which a user's candidates change only by growing fewer.

    Most visits are then served from the ranking that was made when the lists were measured.
    """

    def __init__(self, scorer: Scorer, users: Ints) -> None:
        self._scorer, self._rows = scorer, np.zeros(users.max() + 1, np.int32)
        self._rows[users], self._n_users = np.arange(len(users)), len(users)
        self._by_length: dict[int, tuple[Ints, Ranked]] = {}

    def __call__(self, query: Query) -> Floats:
        return self._scorer(query)

    def top(self, query: Query, k: int) -> Ranked:
        users = query.users
        candidates = query.candidates
        if self._n_users * k > _MOST_REMEMBERED:
            return top_items(self._scorer, query, k)
        if k not in self._by_length:
            self._by_length[k] = np.full(self._n_users, -1), _unfilled(self._n_users, k)
        (were_hidden, kept), rows, n_hidden = self._by_length[k], self._rows[users], np.diff(candidates.hidden.indptr)
        if len(anew := np.flatnonzero(were_hidden[rows] != n_hidden)):
            kept.items[rows[anew]], kept.scores[rows[anew]] = top_items(self._scorer, query[anew], k)
            were_hidden[rows] = n_hidden
        return Ranked(kept.items.take(rows, axis=0), kept.scores.take(rows, axis=0))


def remembering(scorer: Scorer, users: Ints) -> Scorer:
    """Return a scorer that keeps these users' rankings. Its scores must depend on nothing but the user."""
    return _Remembering(scorer, users)


def widened(scorer: Scorer, n_items: int) -> Scorer:
    """With a column for the items that its model has yet to hear of, and which are not on offer."""

    def score(query: Query) -> Floats:
        scores = scorer(query)
        return scores if scores.shape[1] == n_items else np.pad(scores, ((0, 0), (0, n_items - scores.shape[1])))

    return score


def _unfilled(n_users: int, k: int) -> Ranked:
    return Ranked(np.empty((n_users, k), np.int32), np.empty((n_users, k), np.float32))


def rank_discounts(k: int) -> Floats:
    """1 / log2(rank + 1), for ranks 1 to k."""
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
    entries, faults = scores.ravel(), np.float32(0)
    for index in range(len(entries)):
        faults += entries[index] * np.float32(0)
    return bool(faults == 0)
