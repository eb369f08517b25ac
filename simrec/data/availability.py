"""The windows of time in which each item can be recommended and consumed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simrec.core.arrays import Bools, Floats, Ints, kernel


@dataclass(frozen=True)
class Availability:
    """The windows of time in which the items are available.

    The three arrays have an entry for each window, in order of item and then of time. Every item has at least one
    window, and the windows of one item do not overlap.

    Attributes:
        items: The item to which each window belongs.
        opens: The first time in each window, or minus infinity if there is no limit.
        closes: The last time in each window, or infinity if there is no limit.
    """

    items: Ints
    opens: Floats
    closes: Floats

    @classmethod
    def always(cls, n_items: int) -> Availability:
        """Return a window without limits for each item."""
        return cls(np.arange(n_items), np.full(n_items, -np.inf), np.full(n_items, np.inf))

    @cached_property
    def starts(self) -> Ints:
        """The index of each item's first window, followed by the number of all windows."""
        return np.searchsorted(self.items, np.arange(self.items[-1] + 2))

    def among(self, items: Ints) -> Availability:
        """Return the windows of some items, which are given in ascending order and numbered by their place in it."""
        is_kept = np.isin(self.items, items, kind="table")
        return Availability(np.searchsorted(items, self.items[is_kept]), self.opens[is_kept], self.closes[is_kept])

    def at(self, time: float) -> Bools:
        """Return, for each item, whether it is available at this time."""
        return self.counts(np.array([time])) > 0

    def holds(self, items: Ints, times: Floats) -> Bools:
        """Return, for each pair of an item and a time, whether the item is available at that time."""
        return _holds(self.starts, self.opens, self.closes, items, times)

    def window_ends(self, items: Ints, times: Floats) -> Floats:
        """Return, for each pair of an item and a time, when the window that holds that time closes."""
        windows = self.starts[items]
        while True:
            must_advance = (self.closes[windows] < times) & (windows + 1 < self.starts[items + 1])
            if not must_advance.any():
                return self.closes[windows]
            windows = windows + must_advance

    def counts(self, times: Floats) -> Ints:
        """Return, for each item, at how many of these times it is available."""
        ordered = np.sort(times, kind="stable")  # much the fastest where all times are the same
        within = np.searchsorted(ordered, self.closes, "right") - np.searchsorted(ordered, self.opens)
        return np.add.reduceat(within, self.starts[:-1])

    def eras(self, times: Floats) -> Ints:
        """Return, for each time, how many openings and closings have passed.

        Times with the same number belong to one era, in which the same items are available.
        """
        return np.searchsorted(np.sort(self.opens), times, "right") + np.searchsorted(np.sort(self.closes), times)

    def frozen(self, since: float, end: float) -> Availability:
        """Return windows that are the same until `end`, and after which the catalogue no longer changes.

        The items that were available at some time between `since` and `end` stay available for good.
        """
        n_begun = np.bincount(self.items, self.opens <= end)[self.items]
        position = np.arange(len(self.items)) - self.starts[self.items]  # among the item's windows
        never_opens = n_begun == 0
        stays_open = (position == n_begun - 1) & (self.closes >= since)
        is_kept = (position < n_begun) | (position == 0)
        opens = np.where(never_opens, np.inf, self.opens)
        closes = np.where(stays_open | never_opens, np.inf, self.closes)
        return Availability(self.items[is_kept], opens[is_kept], closes[is_kept])


@kernel
def _holds(starts: Ints, opens: Floats, closes: Floats, items: Ints, times: Floats) -> Bools:
    held = np.zeros(len(items), np.bool_)
    for row, item in enumerate(items):
        for window in range(starts[item], starts[item + 1]):
            held[row] |= opens[window] <= times[row] <= closes[window]
    return held
