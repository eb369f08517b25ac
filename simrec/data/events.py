"""An interaction log as arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from simrec.base.arrays import Bools, Floats, Ints
from simrec.data.offer import Offer


@dataclass(frozen=True)
class Events:
    """Who consumed what, oldest first. Users and items are indices, not the log's own ids."""

    users: Ints
    items: Ints
    n_users: int
    n_items: int
    times: Floats | None = None
    """In seconds since 1970, if the log has dates."""
    offer: Offer | None = None
    """None where every item is always on offer."""
    anonymous: range = range(0)
    """The users who stand for nobody in particular, and among whom anonymous events are dealt."""

    def __post_init__(self) -> None:
        # One index type, so that each kernel is compiled once.
        object.__setattr__(self, "users", np.ascontiguousarray(self.users, dtype=np.int32))
        object.__setattr__(self, "items", np.ascontiguousarray(self.items, dtype=np.int32))

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, which: Bools | Ints | slice) -> Events:
        times = None if self.times is None else self.times[which]
        return replace(self, users=self.users[which], items=self.items[which], times=times)

    def __add__(self, later: Events) -> Events:
        return Events(
            np.concatenate([self.users, later.users]),
            np.concatenate([self.items, later.items]),
            max(self.n_users, later.n_users),
            max(self.n_items, later.n_items),
            None if self.times is None or later.times is None else np.concatenate([self.times, later.times]),
            self.offer,
            self.anonymous,
        )

    def is_anonymous(self, users: Ints) -> Bools:
        return (users >= self.anonymous.start) & (users < self.anonymous.stop)

    def signed_in(self) -> Events:
        return self[~self.is_anonymous(self.users)] if self.anonymous else self

    def offered_shares(self) -> Floats:
        """For each item, the share of these events at whose time it was on offer."""
        if self.offer is None or self.times is None:
            return np.ones(self.n_items)
        return self.offer.counts(self.times) / max(len(self), 1)

    def item_rates(self) -> Floats:
        """The count that each item would have if it had always been on offer."""
        return self.item_counts() / np.maximum(self.offered_shares(), 1e-12)

    def first_times(self) -> Floats:
        """The time of each user's first event; for a user without any, that of the first event of all."""
        times = np.zeros(len(self)) if self.times is None else self.times
        first = np.full(self.n_users, np.inf)
        np.minimum.at(first, self.users, times)
        return np.where(first < np.inf, first, times.min() if len(times) else 0)

    def item_counts(self) -> Ints:
        return np.bincount(self.items, minlength=self.n_items)

    def user_counts(self) -> Ints:
        return np.bincount(self.users, minlength=self.n_users)

    def pairs(self) -> sparse.csr_array:
        """Users x items, true where there is at least one event."""
        present = np.ones(len(self), dtype=bool)
        return sparse.csr_array((present, (self.users, self.items)), shape=(self.n_users, self.n_items))

    def positions(self) -> Ints:
        """For each event, how many of its user's events came before it."""
        counts = self.user_counts()
        positions = np.empty(len(self), dtype=np.int64)
        first_of_user = np.repeat(np.cumsum(counts) - counts, counts)
        positions[np.argsort(self.users, kind="stable")] = np.arange(len(self)) - first_of_user
        return positions
