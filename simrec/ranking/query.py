"""A request for recommendation lists, as models and rankers receive it."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.data import Events
from simrec.ranking.candidates import Candidates
from simrec.ranking.history import History, RecentEvents


class Query:
    """A batch of requests for a list. Each row says who asks, when, what they have had, and what they may be shown.

    Attributes:
        users: The user index of each row. A user may have several rows.
        history: What the users have consumed, or None if that is not known.
    """

    def __init__(
        self, users: Ints, candidates: Candidates, history: History | None = None, history_lengths: Ints | None = None
    ) -> None:
        """Make a query.

        Args:
            users: The user index of each row.
            candidates: The items that each row's list may hold, and each row's time.
            history: What the users have consumed. Without it, they have no recent events.
            history_lengths: For a query that replays logged events, how many of its user's events precede each row.
        """
        self.users = users
        self.history = history
        self._history_lengths = history_lengths
        self._all_candidates = candidates
        self._block: slice | None = None

    @classmethod
    def for_users(cls, users: Ints, n_items: int, history: History | None = None) -> Query:
        """Return a query with no time, in which every item is a candidate."""
        return cls(users, Candidates(sparse.csr_array((len(users), n_items), dtype=bool)), history)

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: Ints | Bools | slice) -> Query:
        """Return the query of the rows that some indices, a mask or a slice select."""
        lengths = None if self._history_lengths is None else self._history_lengths[rows]
        if not isinstance(rows, slice):
            return Query(self.users[rows], self.candidates[rows], self.history, lengths)
        # Models are asked block by block and seldom look at the candidates, so those are cut only on demand.
        block = Query(self.users[rows], self.candidates, self.history, lengths)
        block._block = rows
        return block

    @cached_property
    def candidates(self) -> Candidates:
        """The items that each row's list may hold. simrec hides the others, whatever their scores."""
        return self._all_candidates if self._block is None else self._all_candidates[self._block]

    @property
    def n_items(self) -> int:
        """The number of items, which includes any that will only arrive in a later round."""
        return self._all_candidates.n_items

    @property
    def times(self) -> Floats | None:
        """The time of each row, on the scale of the log's times. None means just after training."""
        times = self._all_candidates.request_times
        return times if times is None or self._block is None else times[self._block]

    def recent_events(self, n: int) -> RecentEvents:
        """Return the `items` and `times` of each row's latest n events up to its time, as two rows x n arrays.

        The latest event is in column 0. Where a user has fewer, `items` ends in -1 and `times` in NaN. Offline, the
        events that are being tested are never among them. In the loop, those of the user's earlier visits in the same
        round are, with the query's own time.
        """
        history = _empty_history(self.n_items) if self.history is None else self.history
        return history.latest(self.users, n, self.times, self._history_lengths)

    def barring(self, items: Bools) -> Query:
        """Return the same query, except that no list may hold the items that this mask selects."""
        return Query(self.users, self.candidates.barring(items), self.history, self._history_lengths)

    def without(self, lists: Ints) -> Query:
        """Return the same query, except that no row may get the items in its row of `lists`."""
        rows, slots = np.nonzero(lists != NO_ITEM)
        return Query(self.users, self.candidates.without(rows, lists[rows, slots]), self.history, self._history_lengths)


def _empty_history(n_items: int) -> History:
    nothing = np.zeros(0, np.int32)
    return History.of(Events(nothing, nothing, 0, n_items))
