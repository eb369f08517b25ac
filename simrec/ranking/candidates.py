"""The one notion of what a user may still be offered, for lists, negatives and choice alike."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from simrec.core.arrays import Bools, Floats, Ints, blocks, kernel
from simrec.data import Availability, Events


@dataclass(frozen=True)
class Candidates:
    """A row for each user: the items on offer at that row's moment, but for the few that are hidden from it."""

    hidden: sparse.csr_array
    availability: Availability | None = None
    moments: Floats | None = None
    """Needed where there is an offer."""
    barred: Bools | None = None
    """Items that a policy's rules, or a test's design, keep from a ranker."""

    @classmethod
    def unconsumed(cls, events: Events) -> Candidates:
        """Anonymous visitors have no history."""
        return cls(events.signed_in().pairs(), events.availability)

    def __len__(self) -> int:
        return self.hidden.shape[0]

    def __getitem__(self, rows: Ints | Bools | slice) -> Candidates:
        places = np.arange(len(self))[rows]
        starts, items = _rows(self.hidden.indptr, self.hidden.indices, places)
        hidden = sparse.csr_array((np.ones(len(items), bool), items, starts), shape=(len(places), self.n_items))
        return replace(self, hidden=hidden, moments=None if self.moments is None else self.moments[places])

    @property
    def n_items(self) -> int:
        return self.hidden.shape[1]

    def at(self, moments: Floats | float) -> Candidates:
        return replace(self, moments=np.full(len(self), moments, np.float64))

    def without(self, rows: Ints, items: Ints) -> Candidates:
        return replace(self, hidden=self.hidden + Events(rows, items, len(self), self.n_items).pairs())

    def available_shares(self) -> Floats:
        """For each item, the share of the rows at whose moment it is on offer."""
        if self.availability is None:
            return np.ones(self.n_items)
        return self.availability.counts(self._moments()) / max(len(self), 1)

    def users_per_item(self) -> Ints:
        """For how many rows each item is a candidate."""
        items = self.hidden.indices
        if self.availability is None:
            return len(self) - np.bincount(items, minlength=self.n_items)
        available = self.availability.holds(items, np.repeat(self._moments(), np.diff(self.hidden.indptr)))
        return self.availability.counts(self._moments()) - np.bincount(items[available], minlength=self.n_items)

    def sizes(self) -> Ints:
        """How many candidates each row has."""
        if self.availability is None and self.barred is None:
            return self.n_items - np.diff(self.hidden.indptr).astype(np.int64)
        sizes = np.empty(len(self), np.int64)
        for rows in blocks(len(self), self.n_items):
            block = np.ones((rows.stop - rows.start, self.n_items), np.float32)
            self.mask(block, rows, 0.0)
            sizes[rows] = block.sum(axis=1)
        return sizes

    def barring(self, items: Bools) -> Candidates:
        return replace(self, barred=items if self.barred is None else items | self.barred)

    def mask(self, block: Floats, rows: slice, fill: float) -> None:
        """In a block that covers `rows`, overwrite whatever is not a candidate."""
        _fill(block, self.hidden.indptr[rows.start : rows.stop + 1], self.hidden.indices, fill)
        self.mask_unavailable(block, rows, fill)
        if self.barred is not None:
            block[:, self.barred] = fill

    def mask_unavailable(self, block: Floats, rows: slice, fill: float) -> None:
        if self.availability is not None:
            availability = self.availability
            _fill_outside(
                block, self._moments()[rows], availability.starts, availability.opens, availability.closes, fill
            )

    def _moments(self) -> Floats:
        assert self.moments is not None
        return self.moments


@kernel
def _rows(starts: Ints, columns: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """A round picks rows hundreds of times, and scipy takes twice as long."""
    new_starts = np.zeros(len(rows) + 1, starts.dtype)
    for place, row in enumerate(rows):
        new_starts[place + 1] = new_starts[place] + starts[row + 1] - starts[row]
    new_columns = np.empty(new_starts[-1], columns.dtype)
    for place, row in enumerate(rows):
        for index in range(starts[row + 1] - starts[row]):
            new_columns[np.uint64(new_starts[place] + index)] = columns[np.uint64(starts[row] + index)]
    return new_starts, new_columns


@kernel
def _fill(block: Floats, starts: Ints, columns: Ints, fill: float) -> None:
    for row in range(len(block)):
        for index in range(starts[row], starts[row + 1]):
            block[row, columns[index]] = fill


@kernel
def _fill_outside(block: Floats, moments: Floats, starts: Ints, opens: Floats, closes: Floats, fill: float) -> None:
    available = np.zeros(block.shape[1], np.bool_)
    for row in range(len(block)):
        if row == 0 or moments[row] != moments[row - 1]:
            for item in range(block.shape[1]):
                available[item] = False
                for window in range(starts[item], starts[item + 1]):
                    available[item] |= (opens[window] <= moments[row]) & (moments[row] <= closes[window])
        for item in range(block.shape[1]):
            block[row, item] = block[row, item] if available[item] else np.float32(fill)
