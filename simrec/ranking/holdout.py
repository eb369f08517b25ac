"""Held-out events, against which training is stopped and a temperature is chosen."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, kernel
from simrec.data import Events
from simrec.ranking.candidates import Candidates
from simrec.ranking.history import History
from simrec.ranking.query import Query
from simrec.ranking.top import Scorer, candidate_scores

MOST_VALIDATION_USERS = 10_000  # a hit rate is then known to half a point, and costs less than an epoch
LEAST_TESTED_USERS = 30
"""With fewer, nothing is tuned or claimed. The 95% interval of a hit rate over 30 users is still up to ±18 points."""


def hits(lists: Ints, wanted: sparse.csr_array) -> Bools:
    """Which slots of each list hold an item from the same row of `wanted`."""
    return _hits(np.ascontiguousarray(lists), wanted.indptr, wanted.indices, wanted.shape[1])


@kernel
def _hits(lists: Ints, starts: Ints, wanted: Ints, n_items: int) -> Bools:
    found = np.zeros(lists.shape, np.bool_)
    wanted_by = np.full(n_items + 1, -1)  # NO_ITEM reads the last entry, which is never set
    for row in range(len(lists)):
        for index in range(starts[row], starts[row + 1]):
            wanted_by[wanted[index]] = row
        for slot in range(lists.shape[1]):
            found[row, slot] = wanted_by[lists[row, slot]] == row
    return found


@dataclass(frozen=True)
class Holdout:
    query: Query
    wanted: sparse.csr_array
    k: int

    @classmethod
    def of(cls, held_out: Events, candidates: Candidates, k: int, history: History | None = None) -> Holdout:
        """For the users with a held-out event, or an even spread of them where there are very many.

        Each list is made at the time of its user's first held-out event.
        """
        users = np.unique(held_out.users)
        if len(users) > MOST_VALIDATION_USERS:
            users = users[np.linspace(0, len(users) - 1, MOST_VALIDATION_USERS).astype(int)]
        return cls(Query(users, candidates.at(held_out.first_times())[users], history), held_out.pairs()[users], k)

    @cached_property
    def can_tune(self) -> bool:
        """Whether there are enough users to choose by. One whose list takes every candidate tells nothing."""
        return int((self.query.candidates.sizes() > self.k).sum()) >= LEAST_TESTED_USERS

    def hit_rate(self, scorer: Scorer) -> float:
        starts, wanted = self.wanted.indptr, self.wanted.indices
        ranks = np.empty(len(self.query))
        for rows, scores in candidate_scores(scorer, self.query):
            ranks[rows] = _best_ranks(scores, starts[rows.start : rows.stop + 1], wanted)
        return float((ranks <= self.k).mean())


@kernel
def _best_ranks(scores: Floats, starts: Ints, wanted: Ints) -> Floats:
    """Of each row's best wanted candidate, with ties by item. Counting those ahead is quicker than making the list."""
    ranks = np.full(len(scores), np.inf)
    for row in range(len(scores)):
        best, its_score = NO_ITEM, np.float32(-np.inf)
        for item in wanted[starts[row] : starts[row + 1]]:
            if scores[row, item] > its_score or (scores[row, item] == its_score and item < best):
                best, its_score = item, scores[row, item]
        if best != NO_ITEM:
            n_ahead = np.int32(0)
            for item in range(scores.shape[1]):
                score = scores[row, item]
                n_ahead = np.int32(n_ahead + ((score > its_score) | ((score == its_score) & (item < best))))
            ranks[row] = n_ahead + 1
    return ranks
