"""The latest events of each user, for models that follow what someone has just consumed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.data import Events


class RecentEvents(NamedTuple):
    """The latest events of some users. Both arrays are users x n, and the latest event is in column 0."""

    items: Ints
    """Item indices. A row ends in -1 where its user has fewer than n events."""
    times: Floats
    """The time of each event on the log's scale, or NaN where there is no event. A log without times gives 0."""


class _EventsByUser:
    """A log that is sorted by user on first use, so that a model which ignores history pays nothing for it."""

    def __init__(self, events: Events) -> None:
        self.events = events

    @cached_property
    def arrays(self) -> tuple[Ints, Ints, Floats]:
        """Return where each user's events begin, and then the items and times of all events, oldest first."""
        events = self.events.signed_in()
        times = np.zeros(len(events)) if events.times is None else events.times.astype(np.float64)
        order = np.lexsort((times, events.users))
        starts = np.concatenate([[0], np.cumsum(events.user_counts())])
        return starts, events.items[order], times[order]


@dataclass(frozen=True)
class History:
    """What each user has consumed: a log, and perhaps the visits of the present round. Anonymous visitors have none."""

    _log: _EventsByUser
    _visits: tuple[tuple[Ints, Ints, float], ...] = ()

    @classmethod
    def of(cls, log: Events) -> History:
        """Return the history that a log holds. Events with equal times keep the log's order."""
        return cls(_EventsByUser(log))

    def followed_by(self, users: Ints, items: Ints, time: float) -> History:
        """Return this history with further events, in which users[n] consumed items[n]. They follow the whole log."""
        return replace(self, _visits=(*self._visits, (users, items, time)))

    def latest(self, users: Ints, n: int, until: Floats | None = None, lengths: Ints | None = None) -> RecentEvents:
        """Return the latest n events of each user.

        Args:
            users: The user of each row.
            n: The number of columns.
            until: For each row, the time after which events are not known yet.
            lengths: For each row, how many of the user's events in the log are known.

        Returns:
            Two rows x n arrays, with the latest event first.
        """
        deadlines = np.full(len(users), np.inf) if until is None else until
        unlimited = np.full(len(users), np.iinfo(np.int64).max)
        items = np.full((len(users), n), NO_ITEM, np.int32)
        times = np.full((len(users), n), np.nan)
        users = users.astype(np.int64)
        if self._visits:
            _append_latest(*self._round.arrays, users, deadlines, unlimited, items, times)
        _append_latest(*self._log.arrays, users, deadlines, unlimited if lengths is None else lengths, items, times)
        return RecentEvents(items, times)

    @cached_property
    def _round(self) -> _EventsByUser:
        """The events that `followed_by` has added."""
        users = np.concatenate([users for users, _, _ in self._visits])
        items = np.concatenate([items for _, items, _ in self._visits])
        times = np.concatenate([np.full(len(items), time) for _, items, time in self._visits])
        return _EventsByUser(replace(self._log.events[:0], users=users, items=items, times=times, propensities=None))


@kernel
def _append_latest(
    starts: Ints,
    items: Ints,
    times: Floats,
    users: Ints,
    deadlines: Floats,
    lengths: Ints,
    recent_items: Ints,
    recent_times: Floats,
) -> None:
    """Fill the free columns of each row with its user's known events, the latest first."""
    for row, user in enumerate(users):
        if user >= len(starts) - 1:  # the user joined after these events
            continue
        first = starts[user]
        n_known = np.searchsorted(times[first : starts[user + 1]], deadlines[row], side="right")
        event = first + min(n_known, lengths[row]) - 1
        for column in range(recent_items.shape[1]):
            if recent_items[row, column] == NO_ITEM and event >= first:
                recent_items[row, column] = items[event]
                recent_times[row, column] = times[event]
                event -= 1
