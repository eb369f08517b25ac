"""Intervals as the report shows them: within the values that their metric can take, and always in one form."""

import math
from dataclasses import dataclass, replace

import numpy as np

_TOO_FEW = "(too few replicates)"


@dataclass(frozen=True)
class Interval:
    """A value, with the part of its range that is possible. The ends are NaN where there is no range."""

    mean: float
    low: float
    high: float
    is_too_wide: bool = False
    """Whether it was so wide that it says nothing."""

    @classmethod
    def within(cls, mean: float, low: float, high: float, bounds: tuple[float, float]) -> "Interval":
        """Cut an interval to `bounds`, the lowest and the highest value that is possible."""
        if math.isnan(low):
            return cls(mean, low, high)
        floor = min(bounds[0], mean)
        ceiling = max(bounds[1], mean)
        # Without a ceiling, an interval is too wide once its margin exceeds the metric's own size.
        room = ceiling - floor if math.isfinite(ceiling) else 2 * (max(mean, 0.0) - floor)
        is_cut = low < floor or high > ceiling
        return cls(mean, max(low, floor), min(high, ceiling), is_cut and high - low > room)

    def scaled(self, factor: float) -> "Interval":
        """Return the same interval in another unit."""
        return replace(self, mean=factor * self.mean, low=factor * self.low, high=factor * self.high)

    def clipped(self, lowest: float, highest: float) -> "Interval":
        """Return the interval with its value and both ends moved to within these bounds."""
        mean, low, high = np.clip([self.mean, self.low, self.high], lowest, highest)
        return replace(self, mean=mean, low=low, high=high)

    def text(self, decimals: int, sign: str = "-", unit: str = "", between: str = " ") -> str:
        """Return the value and its range, such as `+1.2% [-0.3 to +2.7]`. An exact value has no range.

        Args:
            decimals: Those of all three numbers. An end gets one more if that shows on which side of 0 it lies.
            sign: With `+`, a positive number has its sign too.
            unit: What follows the value.
            between: What stands before the range.
        """

        def number(value: float) -> str:
            hides_its_sign = sign == "+" and value != 0 and round(value, decimals) == 0
            return f"{value:{sign}z,.{decimals + hides_its_sign}f}"

        said = number(self.mean) + unit
        if self.is_too_wide:
            return f"{said}{between}{_TOO_FEW}"
        if math.isnan(self.low) or math.isclose(self.low, self.high, abs_tol=1e-12):
            return said
        return f"{said}{between}[{number(self.low)} to {number(self.high)}]"
