"""Small summaries. Each gives NaN, and never 0, where there is nothing to summarise."""

import numpy as np

from simrec.core.arrays import Bools, Floats, Ints


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def mean(values: Floats | Ints | Bools) -> float:
    """Return the mean of the values that are not NaN."""
    known = values[~np.isnan(values)]
    return ratio(known.sum(dtype=np.float64), len(known))


def gini(counts: Ints | Floats) -> float:
    """Return the Gini coefficient: 0 if all counts are equal, and near 1 if a few make up the total."""
    n = len(counts)
    weights = 2.0 * np.arange(1, n + 1) - n - 1
    return ratio(np.sort(counts) @ weights, n * counts.sum())


def slot_counts(lists: Ints, n_items: int) -> Ints:
    """Return, for each item, the number of list slots that hold it."""
    return np.bincount(lists.ravel() + 1, minlength=n_items + 1)[1:]  # the shift drops the empty slots, which hold -1
