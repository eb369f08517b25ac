"""Candidates: the items that a user may still get. Lists, negatives and the users' own choices all draw on them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from simrec.core.arrays import Bools, Floats, Ints, blocks, kernel
from simrec.data import Availability, Events


@dataclass(frozen=True)
class Candidates:
    """The items that each of some rows may get. A row stands for a user, or for one visit of a user.

    An item is a candidate if it is available at the row's time, is not hidden from the row, and is not barred.
    """

    hidden: sparse.csr_array
    """A rows x items matrix that is true for the items that a row may not get, usually because they were consumed."""
    availability: Availability | None = None
    """When each item is available, or None if all always are."""
    request_times: Floats | None = None
    """The time of each row, which `at` sets. It is needed where there is an `availability`."""
    barred: Bools | None = None
    """A mask of the items that a policy's rules, or an A/B test's design, keep from every row."""

    @classmethod
    def unconsumed(cls, events: Events) -> Candidates:
        """Return a row for each user, with the items that they consumed hidden. None is hidden from anonymous users."""
        return cls(events.signed_in().pairs(), events.availability)

    def __len__(self) -> int:
        return self.hidden.shape[0]

    def __getitem__(self, rows: Ints | Bools | slice) -> Candidates:
        """Return the candidates of the rows that some indices, a mask or a slice select."""
        places = np.arange(len(self))[rows]
        starts, items = _pick_rows(self.hidden.indptr, self.hidden.indices, places)
        hidden = sparse.csr_array((np.ones(len(items), bool), items, starts), shape=(len(places), self.n_items))
        return replace(
            self, hidden=hidden, request_times=None if self.request_times is None else self.request_times[places]
        )

    @property
    def n_items(self) -> int:
        """The number of items in the catalogue, whether they are candidates or not."""
        return self.hidden.shape[1]

    def at(self, times: Floats | float) -> Candidates:
        """Return these candidates at one time for each row, or at the same time for all."""
        return replace(self, request_times=np.full(len(self), times, np.float64))

    def without(self, rows: Ints, items: Ints) -> Candidates:
        """Return these candidates with items[n] also hidden from rows[n], for each n."""
        return replace(self, hidden=self.hidden + Events(rows, items, len(self), self.n_items).pairs())

    def among(self, items: Ints) -> Candidates:
        """Return these candidates in a catalogue of only some items, which are given in ascending order."""
        availability = self.availability and self.availability.among(items)
        barred = None if self.barred is None else self.barred[items]
        return replace(self, hidden=self.hidden[:, items], availability=availability, barred=barred)

    def available_shares(self) -> Floats:
        """Return, for each item, the share of the rows at whose time it is available."""
        if self.availability is None:
            return np.ones(self.n_items)
        return self.availability.counts(self._times()) / max(len(self), 1)

    def users_per_item(self) -> Ints:
        """Return, for each item, the number of rows for which it is available and not hidden. `barred` is ignored."""
        items = self.hidden.indices
        if self.availability is None:
            return len(self) - np.bincount(items, minlength=self.n_items)
        times = np.repeat(self._times(), np.diff(self.hidden.indptr))
        available = self.availability.holds(items, times)
        return self.availability.counts(self._times()) - np.bincount(items[available], minlength=self.n_items)

    def sizes(self) -> Ints:
        """Return the number of candidates of each row."""
        if self.availability is None and self.barred is None:
            return self.n_items - np.diff(self.hidden.indptr).astype(np.int64)
        sizes = np.empty(len(self), np.int64)
        for rows in blocks(len(self), self.n_items):
            block = np.ones((rows.stop - rows.start, self.n_items), np.float32)
            self.mask(block, rows, 0.0)
            sizes[rows] = block.sum(axis=1)
        return sizes

    def barring(self, items: Bools) -> Candidates:
        """Return these candidates without the items that a mask selects."""
        return replace(self, barred=items if self.barred is None else items | self.barred)

    def mask(self, block: Floats, rows: slice, fill: float) -> None:
        """Overwrite the entries of the items that are not candidates.

        Args:
            block: An array with one row for each of `rows`, and a column for each item. It is changed in place.
            rows: The rows that the block covers, with both a start and a stop.
            fill: The value to write.
        """
        self.mask_hidden(block, rows, fill)
        self.mask_unavailable(block, rows, fill)

    def mask_hidden(self, block: Floats, rows: slice, fill: float) -> None:
        """Overwrite the entries of the items that are hidden or barred. The arguments are `mask`'s."""
        _fill_hidden(block, self.hidden.indptr[rows.start : rows.stop + 1], self.hidden.indices, fill)
        if self.barred is not None:
            block[:, self.barred] = fill

    def mask_unavailable(self, block: Floats, rows: slice, fill: float) -> None:
        """Overwrite the entries of the items that are unavailable at each row's time. The arguments are `mask`'s."""
        availability = self.availability
        if availability is not None:
            times = self._times()[rows]
            _fill_unavailable(block, times, availability.starts, availability.opens, availability.closes, fill)

    def _times(self) -> Floats:
        assert self.request_times is not None
        return self.request_times


@kernel
def _pick_rows(starts: Ints, columns: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Return the starts and columns of some rows of a CSR matrix. scipy takes twice as long, and rounds do it often."""
    new_starts = np.zeros(len(rows) + 1, starts.dtype)
    for place, row in enumerate(rows):
        new_starts[place + 1] = new_starts[place] + starts[row + 1] - starts[row]
    new_columns = np.empty(new_starts[-1], columns.dtype)
    for place, row in enumerate(rows):
        for index in range(starts[row + 1] - starts[row]):
            new_columns[np.uint64(new_starts[place] + index)] = columns[np.uint64(starts[row] + index)]
    return new_starts, new_columns


@kernel
def _fill_hidden(block: Floats, starts: Ints, columns: Ints, fill: float) -> None:
    """Write `fill` wherever the CSR matrix with these starts and columns has an entry."""
    for row in range(len(block)):
        for index in range(starts[row], starts[row + 1]):
            block[row, columns[index]] = fill


@kernel
def _fill_unavailable(block: Floats, times: Floats, starts: Ints, opens: Floats, closes: Floats, fill: float) -> None:
    """Write `fill` wherever the row's time is in none of the item's windows, which begin at `starts[item]`."""
    available = np.zeros(block.shape[1], np.bool_)
    first = 0  # of the unavailable items, which are often only the last ones: those that have yet to arrive
    for row in range(len(block)):
        if row == 0 or times[row] != times[row - 1]:
            first = block.shape[1]
            for item in range(block.shape[1] - 1, -1, -1):
                available[item] = False
                for window in range(starts[item], starts[item + 1]):
                    available[item] |= (opens[window] <= times[row]) & (times[row] <= closes[window])
                first = first if available[item] else item
        for item in range(np.uint64(first), np.uint64(block.shape[1])):
            block[row, item] = block[row, item] if available[item] else np.float32(fill)
