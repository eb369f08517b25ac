"""How fast the hits of a log are replaced. Real and simulated events are measured alike."""

from typing import NamedTuple

import numpy as np

from simrec.core.arrays import Ints

YOUNG_PERIODS = 7
ENTRY_PERIODS = 4
_TOP = 10


class Churn(NamedTuple):
    """Three measures, each of which is a mean over periods."""

    last_top10_share: float
    """The share of a period's events that go to the top ten of the period before."""
    young_share: float
    """The share that go to items whose first event was less than seven periods ago, and after the log's first."""
    top10_entries: float
    """The number of a period's top ten that were not in the top ten four periods earlier."""


def churn_of(counts: Ints, first_period: int) -> Churn:
    """Measure the periods from `first_period` on, given periods x items counts that reach back to the log's start."""
    top_items = np.argsort(-counts, axis=1, kind="stable")[:, :_TOP]
    first_periods = (counts > 0).argmax(axis=0)
    measured = []
    for number in range(max(first_period, 1), len(counts)):
        total = counts[number].sum()
        if total and counts[number - 1].any() and counts[max(number - ENTRY_PERIODS, 0)].any():
            is_young = (first_periods > max(number - YOUNG_PERIODS, 0)) & (first_periods <= number)
            entries = np.setdiff1d(top_items[number], top_items[max(number - ENTRY_PERIODS, 0)])
            of_last_top = counts[number, top_items[number - 1]].sum()
            measured.append((of_last_top / total, counts[number, is_young].sum() / total, len(entries)))
    return Churn(*np.mean(measured, axis=0).tolist()) if measured else Churn(np.nan, np.nan, np.nan)
