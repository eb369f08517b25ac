"""A check of the agents, and how much of its value sampling alone explains."""

from dataclasses import dataclass

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.metrics.exposure import error_of_exposure

STANDARD_ERRORS = 1.96
_QUANTILE = 0.95
_N_SAMPLES = 40


@dataclass(frozen=True)
class Check:
    """One measure of how well the agents match the log, beside the same measure for a baseline."""

    value: float
    baseline: float
    noise: float
    """The error, or the difference from the baseline, that chance exceeds only one time in twenty."""


Checks = dict[str, Check]


def paired_check(values: Floats, baselines: Floats, users: Ints) -> Check:
    """Compare the means of two values for each event. The events of one user are not taken to be independent."""
    if not len(values):
        return Check(np.nan, np.nan, np.nan)
    differences = values.astype(float) - baselines
    standard_error = np.linalg.norm(np.bincount(users, differences - differences.mean())) / len(values)
    return Check(float(values.mean()), float(baselines.mean()), float(STANDARD_ERRORS * standard_error))


def distance(first: Floats | Ints, second: Floats | Ints) -> float:
    """Return the total variation distance between two arrays of counts, each taken as shares of its sum."""
    return error_of_exposure(first, second) / 2


def distance_by_chance(weights: Floats | Ints, n_events: int, rng: np.random.Generator) -> float:
    """Return the distance from these weights that a sample of so many events from them seldom exceeds."""
    if not n_events or not weights.any():
        return np.nan
    samples = rng.multinomial(n_events, weights / weights.sum(dtype=float), _N_SAMPLES)
    return seldom_exceeded(np.array([distance(sample, weights) for sample in samples]))


def seldom_exceeded(errors: Floats) -> float:
    """Return the value that one in twenty of these errors exceeds."""
    return float(np.quantile(errors, _QUANTILE))
