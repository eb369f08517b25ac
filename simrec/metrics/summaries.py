"""Small summaries that give NaN, never 0, where there is nothing to summarise."""

import numpy as np

from simrec.core.arrays import Bools, Floats, Ints
from simrec.data import Groups


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def mean(values: Floats | Ints | Bools) -> float:
    """Over the values that exist."""
    known = values[~np.isnan(values)]
    return ratio(known.sum(dtype=np.float64), len(known))


def gini(counts: Ints | Floats) -> float:
    n = len(counts)
    return ratio(np.sort(counts) @ (2.0 * np.arange(1, n + 1) - n - 1), n * counts.sum())


def group_rates(granted: Ints, possible: Ints, groups: Groups) -> Floats:
    """From counts for each item to granted / possible for each group; NaN where nothing is possible."""
    return np.array([ratio(*sums) for sums in zip(granted @ groups.members, possible @ groups.members, strict=True)])


def disparity(rates: Floats) -> float:
    """Standard deviation / mean, over the groups that have a rate."""
    rates = rates[~np.isnan(rates)]
    return ratio(rates.std(), rates.mean()) if len(rates) > 1 else np.nan
