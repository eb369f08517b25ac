"""An interaction log as arrays, which is the form in which models and the simulation use it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from simrec.core.arrays import Bools, Floats, Ints, kernel
from simrec.data.availability import Availability


@dataclass(frozen=True)
class Events:
    """A log of who consumed what, oldest first.

    Users and items are indices from 0, and not the log's own ids. `events[mask]` selects events, and `earlier + later`
    joins two logs.
    """

    users: Ints
    """The user of each event, of shape (events,)."""
    items: Ints
    """The item of each event, of shape (events,)."""
    n_users: int
    """The number of users, including those without an event here."""
    n_items: int
    """The number of items, including those without an event here."""
    times: Floats | None = None
    """The time of each event. It is in seconds since 1970 if the log has dates."""
    availability: Availability | None = None
    """When each item is available, or None if all items always are."""
    anonymous: range = range(0)
    """The users who stand for nobody in particular, and among whom the anonymous events are shared out."""
    propensities: Floats | None = None
    """Each event's propensity, if impressions are kept: the probability that the item was in the slot from which it was
    taken, or NaN.
    """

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
        propensities = None if self.propensities is None else self.propensities[which]
        return replace(self, users=self.users[which], items=self.items[which], times=times, propensities=propensities)

    def __add__(self, later: Events) -> Events:
        times = None
        if self.times is not None and later.times is not None:
            times = np.concatenate([self.times, later.times])
        propensities = None
        if self.propensities is not None or later.propensities is not None:
            propensities = np.concatenate([self._propensities_or_nan(), later._propensities_or_nan()])
        return Events(
            np.concatenate([self.users, later.users]),
            np.concatenate([self.items, later.items]),
            max(self.n_users, later.n_users),
            max(self.n_items, later.n_items),
            times,
            self.availability,
            self.anonymous,
            propensities,
        )

    def _propensities_or_nan(self) -> Floats:
        return np.full(len(self), np.nan, np.float32) if self.propensities is None else self.propensities

    def is_anonymous(self, users: Ints) -> Bools:
        """Return, for each of these users, whether it stands for anonymous visitors."""
        return (users >= self.anonymous.start) & (users < self.anonymous.stop)

    def signed_in(self) -> Events:
        """Return the events that are not anonymous."""
        return self[~self.is_anonymous(self.users)] if self.anonymous else self

    def of_users(self, users: Ints) -> Events:
        """Return the events of some users, who are renumbered by their position in `users`.

        Args:
            users: Distinct users. Any anonymous ones must be next to each other.
        """
        new_numbers = np.full(self.n_users, -1, np.int32)
        new_numbers[users] = np.arange(len(users))
        theirs = self[(new_numbers >= 0).take(self.users)]
        positions = np.flatnonzero(self.is_anonymous(users))
        anonymous = range(positions[0], positions[-1] + 1) if len(positions) else range(len(users), len(users))
        return replace(theirs, users=new_numbers[theirs.users], n_users=len(users), anonymous=anonymous)

    def available_shares(self) -> Floats:
        """Return, for each item, the share of these events at whose time it was available."""
        if self.availability is None or self.times is None:
            return np.ones(self.n_items)
        return self.availability.counts(self.times) / max(len(self), 1)

    def item_rates(self) -> Floats:
        """Return the number of events that each item would have if it had always been available."""
        return self.item_counts() / np.maximum(self.available_shares(), 1e-12)

    def first_times(self) -> Floats:
        """Return the time of each user's first event. A user without events gets the time of the log's first."""
        times = np.zeros(len(self)) if self.times is None else self.times
        first = np.full(self.n_users, np.inf)
        np.minimum.at(first, self.users, times)
        return np.where(first < np.inf, first, times.min() if len(times) else 0)

    def item_counts(self) -> Ints:
        """Return each item's number of events, of shape (items,)."""
        return np.bincount(self.items, minlength=self.n_items)

    def most_popular(self, n: int) -> Ints:
        """Return the n items with the most events, in that order. Ties go to the lower item."""
        return np.argsort(-self.item_counts(), kind="stable")[:n]

    def user_counts(self) -> Ints:
        """Return each user's number of events, of shape (users,)."""
        return np.bincount(self.users, minlength=self.n_users)

    def pairs(self) -> sparse.csr_array:
        """Return a sparse matrix of shape (users, items) that is true where there is at least one event."""
        starts, items = _distinct_items(self.users, self.items, self.n_users, self.n_items)
        return sparse.csr_array((np.ones(len(items), bool), items, starts), shape=(self.n_users, self.n_items))

    def matrix(self) -> sparse.csr_array:
        """Return a sparse float32 matrix of shape (users, items) with the numbers of events."""
        ones = np.ones(len(self), np.float32)
        return sparse.csr_array((ones, (self.users, self.items)), shape=(self.n_users, self.n_items))

    def has_repeats(self) -> bool:
        """Say whether anyone who was signed in consumed an item twice."""
        known = self.signed_in()
        return bool(known.pairs().nnz < len(known))

    def order_by_user(self) -> Ints:
        """Return the indices that sort the events by user, and keep each user's events in order."""
        return _stable_order(self.users, self.n_users)

    def index_by_item(self) -> tuple[Ints, Ints]:
        """Return the indices that sort the events by item, and where each item's begin, followed by their end."""
        return _stable_order(self.items, self.n_items), _starts(self.items, self.n_items)

    def in_sequences(self) -> Events:
        """Return the signed-in events user by user, each user's in order of time. Tied events keep their order."""
        known = self.signed_in()
        if known.times is not None:
            known = known[np.argsort(known.times, kind="stable")]
        return known[known.order_by_user()]

    def positions(self) -> Ints:
        """Return, for each event, how many of its user's events came before it."""
        counts = self.user_counts()
        positions = np.empty(len(self), dtype=np.int64)
        positions[self.order_by_user()] = np.arange(len(self)) - np.repeat(np.cumsum(counts) - counts, counts)
        return positions


@kernel
def _starts(keys: Ints, n_keys: int) -> Ints:
    """Return where each key's run would begin if the keys were sorted, followed by the number of keys."""
    starts = np.zeros(n_keys + 1, np.int32)
    for key in keys:
        starts[key + 1] += 1
    for key in range(n_keys):
        starts[key + 1] += starts[key]
    return starts


@kernel
def _stable_order(keys: Ints, n_keys: int) -> Ints:
    """Return the indices that sort the keys stably, by a counting sort."""
    order = np.empty(len(keys), np.int64)
    next_free = _starts(keys, n_keys)
    for index, key in enumerate(keys):
        order[next_free[key]] = index
        next_free[key] += 1
    return order


@kernel
def _distinct_items(users: Ints, items: Ints, n_users: int, n_items: int) -> tuple[Ints, Ints]:
    """Return the `indptr` and the sorted `indices` of a CSR matrix of users by items, without repeats.

    Two counting sorts do this faster than scipy, which would sort every row.
    """
    # Sort the events' users by item.
    users_by_item = np.empty(len(users), np.uint32)
    item_ends = _starts(items, n_items)
    for event, item in enumerate(items):
        users_by_item[item_ends[item]] = users[event]
        item_ends[item] += 1

    # Drop the repeats now, so that the last pass writes each scattered entry without having to read it.
    last_item = np.full(n_users, -1, np.int32)
    first = 0
    n_pairs = 0
    for item in range(n_items):
        for user in users_by_item[first : item_ends[item]]:
            users_by_item[n_pairs] = user
            n_pairs += last_item[user] != item
            last_item[user] = item
        first = item_ends[item]
        item_ends[item] = n_pairs

    # Sort the pairs by user, which leaves each user's items in order.
    starts = _starts(users_by_item[:n_pairs].view(np.int32), n_users)
    items_by_user = np.empty(n_pairs, np.int32)
    next_free = starts.astype(np.uint32)
    first = 0
    for item in range(n_items):
        for user in users_by_item[first : item_ends[item]]:
            items_by_user[next_free[user]] = item
            next_free[user] += 1
        first = item_ends[item]
    return starts, items_by_user
