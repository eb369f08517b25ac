"""Held-out events, against which training is stopped and a temperature is chosen."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.data import Events
from simrec.ranking.candidates import Candidates
from simrec.ranking.history import History
from simrec.ranking.hits import hits
from simrec.ranking.query import Query
from simrec.ranking.top import RankingScorer, Scorer, candidate_scores

MOST_VALIDATION_USERS = 10_000  # a hit rate is then known to half a point, and costs less than an epoch
LEAST_TESTED_USERS = 30
"""With fewer users, nothing is tuned or claimed. The 95% interval of a hit rate over 30 is still up to ±18 points."""


@dataclass(frozen=True)
class Holdout:
    """Events that were kept from training, with a query for the lists that should find them."""

    query: Query
    """A request for a list, with a row for each user who is tested."""
    wanted: sparse.csr_array
    """A rows x items matrix that is true for each row's held-out items."""
    k: int
    """The length of a list."""

    @classmethod
    def of(cls, held_out: Events, candidates: Candidates, k: int, history: History | None = None) -> Holdout:
        """Make a holdout of the users with a held-out event, or of an even spread of them where there are very many.

        Args:
            held_out: The held-out events. Each list is made at the time of its user's first one.
            candidates: The candidates, with a row for every user of the log.
            k: The length of a list.
            history: What the users have consumed, without the held-out events.
        """
        users = np.unique(held_out.users)
        if len(users) > MOST_VALIDATION_USERS:
            users = users[np.linspace(0, len(users) - 1, MOST_VALIDATION_USERS).astype(int)]
        query = Query(users, candidates.at(held_out.first_times())[users], history)
        return cls(query, held_out.pairs()[users], k)

    @cached_property
    def can_tune(self) -> bool:
        """Whether there are enough users to tune on. A user whose list takes every candidate does not count."""
        return int((self.query.candidates.sizes() > self.k).sum()) >= LEAST_TESTED_USERS

    def hit_rate(self, scorer: Scorer) -> float:
        """Return the share of rows whose k best candidates, by this scorer, include a held-out item."""
        if isinstance(scorer, RankingScorer):
            may_hit = scorer.may_list(self.query, self.wanted, self.k)
            lists = scorer.top(self.query[may_hit], self.k).items
            return float(hits(lists, self.wanted[may_hit]).any(axis=1).sum() / len(self.query))
        ranks = np.empty(len(self.query))
        for rows, scores in candidate_scores(scorer, self.query):
            starts = self.wanted.indptr[rows.start : rows.stop + 1]
            ranks[rows] = _best_ranks(scores, starts, self.wanted.indices)
        return float((ranks <= self.k).mean())


@kernel
def _best_ranks(scores: Floats, starts: Ints, wanted: Ints) -> Floats:
    """Return the rank, from 1, of each row's best wanted candidate, or infinity if it has none.

    Ties go to the lower item. Counting the items that are ahead is quicker than making the list.
    """
    ranks = np.full(len(scores), np.inf)
    for row in range(len(scores)):
        best = NO_ITEM
        best_score = np.float32(-np.inf)
        for item in wanted[starts[row] : starts[row + 1]]:
            if scores[row, item] > best_score or (scores[row, item] == best_score and item < best):
                best = item
                best_score = scores[row, item]
        if best != NO_ITEM:
            n_ahead = np.int32(0)
            for item in range(scores.shape[1]):
                score = scores[row, item]
                is_ahead = (score > best_score) | ((score == best_score) & (item < best))
                n_ahead = np.int32(n_ahead + is_ahead)
            ranks[row] = n_ahead + 1
    return ranks
