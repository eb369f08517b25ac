"""An interaction log as arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from simrec.base.arrays import Bools, Ints


@dataclass(frozen=True)
class Events:
    """Who consumed what, oldest first. Users and items are indices, not the log's own ids."""

    users: Ints
    items: Ints
    n_users: int
    n_items: int

    def __post_init__(self) -> None:
        # One index type, so that each kernel is compiled once.
        object.__setattr__(self, "users", np.ascontiguousarray(self.users, dtype=np.int32))
        object.__setattr__(self, "items", np.ascontiguousarray(self.items, dtype=np.int32))

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, which: Bools | Ints | slice) -> Events:
        return Events(self.users[which], self.items[which], self.n_users, self.n_items)

    def __add__(self, later: Events) -> Events:
        return Events(
            np.concatenate([self.users, later.users]),
            np.concatenate([self.items, later.items]),
            max(self.n_users, later.n_users),
            max(self.n_items, later.n_items),
        )

    def item_counts(self) -> Ints:
        return np.bincount(self.items, minlength=self.n_items)

    def user_counts(self) -> Ints:
        return np.bincount(self.users, minlength=self.n_users)

    def pairs(self) -> sparse.csr_array:
        """Users x items, true where there is at least one event."""
        present = np.ones(len(self), dtype=bool)
        return sparse.csr_array((present, (self.users, self.items)), shape=(self.n_users, self.n_items))

    def is_first(self) -> Bools:
        """Which events are the first of their user and item."""
        _, first = np.unique(self.users.astype(np.int64) * self.n_items + self.items, return_index=True)
        is_first = np.zeros(len(self), dtype=bool)
        is_first[first] = True
        return is_first

    def positions(self) -> Ints:
        """For each event, how many of its user's events came before it."""
        counts = self.user_counts()
        positions = np.empty(len(self), dtype=np.int64)
        first_of_user = np.repeat(np.cumsum(counts) - counts, counts)
        positions[np.argsort(self.users, kind="stable")] = np.arange(len(self)) - first_of_user
        return positions
