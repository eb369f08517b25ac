"""The best candidates of each row of a query. Rows are scored in blocks, so that no users x items matrix is held."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from simrec.core.arrays import Floats, Ints, blocks, kernel
from simrec.core.errors import InputError
from simrec.ranking.best import Ranked, best_columns
from simrec.ranking.query import Query

Scorer = Callable[[Query], Floats]
"""A function from a query to a new rows x items array of scores, which the caller may overwrite."""


class RankingScorer(ABC):
    """A scorer that has a quicker way to the best candidates than scoring every row."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer

    def __call__(self, query: Query) -> Floats:
        return self._scorer(query)

    @abstractmethod
    def top(self, query: Query, k: int) -> Ranked:
        """Return the k best candidates of each row, best first."""

    def may_list(self, query: Query, wanted: sparse.csr_array, k: int) -> Ints:
        """Return the rows whose k best candidates may include an item that is true in their row of `wanted`."""
        return np.arange(len(query))


def widened(scorer: Scorer, n_items: int) -> Scorer:
    """Return a scorer with `n_items` columns. Items that the model does not know, as they have yet to arrive, get 0."""

    def score(query: Query) -> Floats:
        scores = scorer(query)
        if scores.shape[1] == n_items:
            return scores
        wide = np.zeros((len(scores), n_items), np.float32)  # np.pad takes three times as long
        wide[:, : scores.shape[1]] = scores
        return wide

    return score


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
    if isinstance(scorer, RankingScorer):
        return scorer.top(query, k)
    ranked = Ranked.empty(len(query), k)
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
