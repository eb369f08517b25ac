"""Which values the uncertain assumptions may have.

A **point** has a coordinate from 0 to 1 for each assumption, which is that assumption's quantile before any A/B test is
taken into account. The beliefs are a large sample of points that are equally probable.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import qmc

from simrec.core.arrays import Floats

_LOG_N_POINTS = 14
RANGE = (0.05, 0.95)
"""The quantiles between which a forecast's range lies."""


class Spread(NamedTuple):
    """One assumption's values. Half of them lie evenly below the middle, and half of them above."""

    low: float
    middle: float
    high: float

    @classmethod
    def around(cls, value: float, low: float, high: float) -> "Spread":
        """Return the spread whose middle is this value, or an even one if the value is not inside the range."""
        return cls(low, value if low < value < high else (low + high) / 2, high)


@dataclass(frozen=True)
class Beliefs:
    """The uncertain assumptions, and a sample of their values together."""

    spreads: dict[str, Spread]
    points: Floats
    """Points x assumptions. Any number of the first rows fills the space evenly."""

    @classmethod
    def of(cls, spreads: dict[str, Spread], rng: np.random.Generator) -> "Beliefs":
        """Return the beliefs that the assumptions are independent of each other."""
        return cls(spreads, qmc.Sobol(len(spreads), rng=rng).random_base2(_LOG_N_POINTS))

    def values(self, points: Floats) -> Floats:
        """Return points x assumptions: their values."""
        by_assumption = zip(points.T, self.spreads.values(), strict=True)
        return np.column_stack([np.interp(quantiles, (0, 0.5, 1), spread) for quantiles, spread in by_assumption])

    def settings_at(self, point: Floats) -> dict[str, float]:
        """Return the value of each assumption at one point, rounded so that a reader can type it."""
        return {
            key: float(f"{value:.3g}") for key, value in zip(self.spreads, self.values(point[None])[0], strict=True)
        }

    def thinned(self, log_likelihoods: Floats, rng: np.random.Generator) -> "Beliefs":
        """Take in some evidence, by keeping each point with a probability in proportion to its likelihood."""
        is_kept = rng.random(len(self.points)) < np.exp(log_likelihoods - log_likelihoods.max())
        return replace(self, points=self.points[is_kept])

    def without_region_of(self, refused: Floats, accepted: Floats) -> "Beliefs":
        """Leave out the points that are nearer to one that the log rules out than to any that it allows."""
        _, nearest = KDTree(np.vstack([accepted, refused])).query(self.points)
        return replace(self, points=self.points[nearest < len(accepted)])

    def summary(self) -> dict[str, list[float]]:
        """Return each assumption's 5%, 50% and 95% quantiles."""
        quantiles = [self.settings_at(point) for point in np.quantile(self.points, (RANGE[0], 0.5, RANGE[1]), axis=0)]
        return {key: [values[key] for values in quantiles] for key in self.spreads}
