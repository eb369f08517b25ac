"""The equal periods into which a dated log is cut."""

import math
from dataclasses import dataclass

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.core.settings import seconds_in
from simrec.data.events import Events
from simrec.data.times import Period

# Each is a part of a day or about a whole number of weeks, so that weekends do not pass for trends.
_LENGTHS = ("1h", "3h", "6h", "1d", "7d", "14d", "28d", "91d", "364d")
_USUAL_COUNT = 25
_LONGEST_SPAN = 1.2  # times the log's duration; earlier dates are strays


@dataclass(frozen=True)
class Periods:
    """Consecutive periods, numbered from 0. The last ends with the log, and the first holds all earlier times too."""

    length: str
    """The length of one period, such as `7d`."""
    count: int
    end: float

    @classmethod
    def of(cls, log: Period) -> "Periods":
        """Return the periods, of a round length, that come nearest to cutting a dated log into 25."""
        possible = [each for each in _LENGTHS[:-1] if log.resolves(seconds_in(each))] + [_LENGTHS[-1]]
        length = min(possible, key=lambda each: abs(math.log(log.duration / seconds_in(each) / _USUAL_COUNT)))
        span = min(log.end - log.start, _LONGEST_SPAN * log.duration)
        return cls(length, max(1, round(span / seconds_in(length))), log.end)

    @property
    def seconds(self) -> int:
        return seconds_in(self.length)

    def numbers(self, times: Floats) -> Floats:
        """Return the number that each time's period would have if the periods went on before and after the log."""
        return self.count - 1 - np.floor((self.end - times) / self.seconds)

    def start_of(self, numbers: Floats) -> Floats:
        """Return the time at which each of these periods begins."""
        return self.end + (numbers - self.count) * self.seconds

    def of_events(self, events: Events) -> Ints:
        """Return the period of each event."""
        assert events.times is not None
        return self.numbers(events.times).clip(0, self.count - 1).astype(np.int32)

    def item_counts(self, events: Events) -> Ints:
        """Return periods x items: the number of events."""
        cells = self.of_events(events).astype(np.int64) * events.n_items + events.items
        return np.bincount(cells, minlength=self.count * events.n_items).reshape(self.count, events.n_items)
