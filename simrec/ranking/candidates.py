"""The one notion of what a user may still be offered, for lists, negatives and choice alike."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from simrec.base.arrays import Bools, Floats, Ints, kernel
from simrec.data import Events


@dataclass(frozen=True)
class Candidates:
    """A row for each user, held as the few items that are *not* candidates."""

    hidden: sparse.csr_array

    @classmethod
    def everything(cls, n_users: int, n_items: int) -> Candidates:
        return cls(sparse.csr_array((n_users, n_items), dtype=bool))

    @classmethod
    def unconsumed(cls, events: Events) -> Candidates:
        return cls(events.pairs())

    def __len__(self) -> int:
        return self.hidden.shape[0]

    def __getitem__(self, rows: Ints | Bools) -> Candidates:
        return Candidates(self.hidden[rows])

    @property
    def n_items(self) -> int:
        return self.hidden.shape[1]

    def without(self, rows: Ints, items: Ints) -> Candidates:
        return Candidates(self.hidden + Events(rows, items, len(self), self.n_items).pairs())

    def users_per_item(self) -> Ints:
        """For how many rows each item is a candidate."""
        return len(self) - np.bincount(self.hidden.indices, minlength=self.n_items)

    def mask(self, block: Floats, rows: slice, fill: float) -> None:
        """In a block that covers `rows`, overwrite whatever is not a candidate."""
        _fill(block, self.hidden.indptr[rows.start : rows.stop + 1], self.hidden.indices, fill)


@kernel
def _fill(block: Floats, starts: Ints, columns: Ints, fill: float) -> None:
    for row in range(len(block)):
        for index in range(starts[row], starts[row + 1]):
            block[row, columns[index]] = fill
