"""An interaction log as arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from simrec.core.arrays import Bools, Floats, Ints, kernel
from simrec.data.availability import Availability


@dataclass(frozen=True)
class Events:
    """Who consumed what, oldest first. Users and items are indices, not the log's own ids."""

    users: Ints
    items: Ints
    n_users: int
    n_items: int
    times: Floats | None = None
    """In seconds since 1970, if the log has dates."""
    availability: Availability | None = None
    """None where every item is always on offer."""
    anonymous: range = range(0)
    """The users who stand for nobody in particular, and among whom anonymous events are dealt."""
    chances: Floats | None = None
    """Where impressions are kept: the chance that the item was in the slot from which it was taken, or NaN."""

    def __post_init__(self) -> None:
        # One index type, so that each kernel is compiled once.
        object.__setattr__(self, "users", np.ascontiguousarray(self.users, dtype=np.int32))
        object.__setattr__(self, "items", np.ascontiguousarray(self.items, dtype=np.int32))

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, which: Bools | Ints | slice) -> Events:
        if isinstance(which, np.ndarray) and which.dtype == bool:
            which = np.flatnonzero(which)  # once, and not for each array
        times = None if self.times is None else self.times[which]
        chances = None if self.chances is None else self.chances[which]
        return replace(self, users=self.users[which], items=self.items[which], times=times, chances=chances)

    def __add__(self, later: Events) -> Events:
        chances = None
        if self.chances is not None or later.chances is not None:
            parts = (np.full(len(e), np.nan, np.float32) if e.chances is None else e.chances for e in (self, later))
            chances = np.concatenate(list(parts))
        return Events(
            np.concatenate([self.users, later.users]),
            np.concatenate([self.items, later.items]),
            max(self.n_users, later.n_users),
            max(self.n_items, later.n_items),
            None if self.times is None or later.times is None else np.concatenate([self.times, later.times]),
            self.availability,
            self.anonymous,
            chances,
        )

    def is_anonymous(self, users: Ints) -> Bools:
        return (users >= self.anonymous.start) & (users < self.anonymous.stop)

    def signed_in(self) -> Events:
        return self[~self.is_anonymous(self.users)] if self.anonymous else self

    def of_users(self, users: Ints) -> Events:
        """The events of these distinct users, who are numbered by their place. Anonymous ones must stand together."""
        places = np.full(self.n_users, -1, np.int32)
        places[users] = np.arange(len(users))
        theirs, anonymous = self[(places >= 0).take(self.users)], np.flatnonzero(self.is_anonymous(users))
        together = range(anonymous[0], anonymous[-1] + 1) if len(anonymous) else range(len(users), len(users))
        return replace(theirs, users=places[theirs.users], n_users=len(users), anonymous=together)

    def available_shares(self) -> Floats:
        """For each item, the share of these events at whose time it was on offer."""
        if self.availability is None or self.times is None:
            return np.ones(self.n_items)
        return self.availability.counts(self.times) / max(len(self), 1)

    def item_rates(self) -> Floats:
        """The count that each item would have if it had always been on offer."""
        return self.item_counts() / np.maximum(self.available_shares(), 1e-12)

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
        starts, items = _distinct_items(self.users, self.items, self.n_users, self.n_items)
        return sparse.csr_array((np.ones(len(items), bool), items, starts), shape=(self.n_users, self.n_items))

    def matrix(self) -> sparse.csr_array:
        """Users x items: the number of events, as float32."""
        ones = np.ones(len(self), np.float32)
        return sparse.csr_array((ones, (self.users, self.items)), shape=(self.n_users, self.n_items))

    def has_repeats(self) -> bool:
        """Whether anyone who was signed in had an item twice."""
        known = self.signed_in()
        return bool(known.pairs().nnz < len(known))

    def order_by_user(self) -> Ints:
        """The events' places, user after user and otherwise as they are."""
        return _stable_order(self.users, self.n_users)

    def positions(self) -> Ints:
        """For each event, how many of its user's events came before it."""
        counts = self.user_counts()
        positions = np.empty(len(self), dtype=np.int64)
        positions[self.order_by_user()] = np.arange(len(self)) - np.repeat(np.cumsum(counts) - counts, counts)
        return positions


@kernel
def _starts(keys: Ints, n_keys: int) -> Ints:
    starts = np.zeros(n_keys + 1, np.int32)
    for key in keys:
        starts[key + 1] += 1
    for key in range(n_keys):
        starts[key + 1] += starts[key]
    return starts


@kernel
def _stable_order(keys: Ints, n_keys: int) -> Ints:
    """A counting sort."""
    order, next_free = np.empty(len(keys), np.int64), _starts(keys, n_keys)
    for place, key in enumerate(keys):
        order[next_free[key]] = place
        next_free[key] += 1
    return order


@kernel
def _distinct_items(users: Ints, items: Ints, n_users: int, n_items: int) -> tuple[Ints, Ints]:
    """Each user's items once and in order, end to end, and where each user's begin. scipy would sort every row."""
    by_item, item_ends = np.empty(len(users), np.uint32), _starts(items, n_items)
    for event, item in enumerate(items):
        by_item[item_ends[item]] = users[event]
        item_ends[item] += 1
    # Repeats are dropped first, so that the last pass writes each scattered place without having to read it.
    last_item, first, n_pairs = np.full(n_users, -1, np.int32), 0, 0
    for item in range(n_items):
        for user in by_item[first : item_ends[item]]:
            by_item[n_pairs] = user
            n_pairs += last_item[user] != item
            last_item[user] = item
        first, item_ends[item] = item_ends[item], n_pairs
    starts, listed, first = _starts(by_item[:n_pairs].view(np.int32), n_users), np.empty(n_pairs, np.int32), 0
    next_free = starts.astype(np.uint32)
    for item in range(n_items):
        for user in by_item[first : item_ends[item]]:
            listed[next_free[user]] = item
            next_free[user] += 1
        first = item_ends[item]
    return starts, listed
