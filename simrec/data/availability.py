"""When each item is on offer."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simrec.core.arrays import Bools, Floats, Ints, kernel


@dataclass(frozen=True)
class Availability:
    """Windows from `opens` to `closes`, both included and infinite where there is no limit.

    They are in order of item and time. Every item has one or more, and an item's do not overlap.
    """

    items: Ints
    opens: Floats
    closes: Floats

    @cached_property
    def starts(self) -> Ints:
        """Where each item's windows begin, and where the last item's end."""
        return np.searchsorted(self.items, np.arange(self.items[-1] + 2))

    def at(self, moment: float) -> Bools:
        return self.counts(np.array([moment])) > 0

    def holds(self, items: Ints, moments: Floats) -> Bools:
        return _holds(self.starts, self.opens, self.closes, items, moments)

    def window_ends(self, items: Ints, moments: Floats) -> Floats:
        """When the window closes in which each item is on offer at its moment."""
        windows = self.starts[items]
        while (later := (self.closes[windows] < moments) & (windows + 1 < self.starts[items + 1])).any():
            windows = windows + later
        return self.closes[windows]

    def counts(self, moments: Floats) -> Ints:
        """For each item, at how many of these moments it is on offer."""
        ordered = np.sort(moments)
        within = np.searchsorted(ordered, self.closes, "right") - np.searchsorted(ordered, self.opens)
        return np.add.reduceat(within, self.starts[:-1])

    def eras(self, moments: Floats) -> Ints:
        """The number of openings and closings so far, which is the same for moments with the same offer."""
        return np.searchsorted(np.sort(self.opens), moments, "right") + np.searchsorted(np.sort(self.closes), moments)

    def frozen(self, since: float, end: float) -> Availability:
        """The same until `end`. From then on, the items that were on offer at some time from `since` stay for good."""
        begun = np.bincount(self.items, self.opens <= end)[self.items]
        place = np.arange(len(self.items)) - self.starts[self.items]
        is_last = place == begun - 1
        stays = is_last & (self.closes >= since)
        kept = (place < begun) | (place == 0)
        opens = np.where(begun == 0, np.inf, self.opens)
        return Availability(self.items[kept], opens[kept], np.where(stays | (begun == 0), np.inf, self.closes)[kept])


@kernel
def _holds(starts: Ints, opens: Floats, closes: Floats, items: Ints, moments: Floats) -> Bools:
    held = np.zeros(len(items), np.bool_)
    for row, item in enumerate(items):
        for window in range(starts[item], starts[item + 1]):
            held[row] |= opens[window] <= moments[row] <= closes[window]
    return held
