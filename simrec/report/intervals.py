"""Intervals as the report shows them: within the values that their metric can take."""

import math
from dataclasses import dataclass, replace

from simrec.report.units import bounds_of

TOO_FEW = "too few replicates"


@dataclass(frozen=True)
class Interval:
    """A mean, with the part of its 95% interval that is possible. The ends are NaN with one replicate."""

    mean: float
    low: float
    high: float
    is_cut: bool
    """Whether an end was moved in to a possible value."""
    is_too_wide: bool
    """Whether it was so wide that it says nothing."""

    @classmethod
    def within(cls, mean: float, low: float, high: float, bounds: tuple[float, float]) -> "Interval":
        """Cut an interval to `bounds`, the lowest and the highest value that is possible."""
        if math.isnan(low):
            return cls(mean, low, high, is_cut=False, is_too_wide=False)
        floor = min(bounds[0], mean)
        ceiling = max(bounds[1], mean)
        # Without a ceiling, an interval is too wide once its margin exceeds the metric's own size.
        room = ceiling - floor if math.isfinite(ceiling) else 2 * (max(mean, 0.0) - floor)
        is_cut = low < floor or high > ceiling
        is_too_wide = is_cut and high - low > room
        return cls(mean, max(low, floor), min(high, ceiling), is_cut, is_too_wide)

    def as_cell(self, decimals: int, sign: str = "-") -> str:
        """Return the mean with its margin, or with both ends where the interval is no longer symmetric."""
        number = f"{sign}.{decimals}f"
        mean = f"{self.mean:{number}}"
        if math.isnan(self.low):
            return mean
        if self.is_too_wide:
            return f"{mean} ({TOO_FEW})"
        if self.is_cut:
            return f"{mean} [{self.low:{number}} to {self.high:{number}}]"
        return f"{mean} ±{self.high - self.mean:.{decimals}f}"

    def scaled(self, factor: float) -> "Interval":
        """Return the same interval in another unit."""
        return replace(self, mean=factor * self.mean, low=factor * self.low, high=factor * self.high)

    def in_brackets(self, n_replicates: int, decimals: int, unit: str = "") -> str:
        """Return what follows a change in a sentence, with its leading space; nothing with one replicate."""
        if math.isnan(self.low):
            return ""
        low, high = _signed_ends(self.low, self.high, decimals)
        # Two replicates can agree by chance, above all on a count. That does not make the change exact.
        seems_exact = n_replicates == 2 and low == high
        if self.is_too_wide or seems_exact:
            return f" [{TOO_FEW} for an interval]"
        return f" [{low} to {high}{unit}]"


def change_bounds(metric: str, level: float) -> tuple[float, float]:
    """Return how far a metric can fall and rise from this level."""
    floor, ceiling = bounds_of(metric)
    if math.isnan(level):
        return floor - ceiling, ceiling - floor
    return floor - level, ceiling - level


def signed_range(low: float, high: float, decimals: int, unit: str) -> str:
    """Return a range of changes as text, such as `-1.2 to +0.8%`."""
    return " to ".join(_signed_ends(low, high, decimals)) + unit


def _signed_ends(low: float, high: float, decimals: int) -> tuple[str, str]:
    """Format both ends, with one more decimal if that helps to show on which side of 0 one lies."""
    if any(end != 0 and round(end, decimals) == 0 for end in (low, high)):
        decimals += 1
    return f"{low:+.{decimals}f}", f"{high:+.{decimals}f}"
