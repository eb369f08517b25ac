"""Small summaries that give NaN, never 0, where there is nothing to summarise."""

import numpy as np

from simrec.base.arrays import Bools, Floats, Ints
from simrec.data import Groups


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def mean(values: Floats | Ints | Bools) -> float:
    """Over the values that exist."""
    known = values[~np.isnan(values)]
    return ratio(known.sum(dtype=np.float64), len(known))


def gini(counts: Ints) -> float:
    n = len(counts)
    return ratio(np.sort(counts) @ (2.0 * np.arange(1, n + 1) - n - 1), n * counts.sum())


def disparity(granted: Ints, possible: Ints, groups: Groups) -> float:
    """Standard deviation / mean, over groups, of granted / possible. Groups with nothing possible have no rate."""
    group_possible = possible @ groups.members
    rates = (granted @ groups.members)[group_possible > 0] / group_possible[group_possible > 0]
    return ratio(rates.std(), rates.mean()) if len(rates) > 1 else np.nan
