"""Gumbel noise, and the search for the highest temperature that an accuracy budget allows."""

import math
from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq

from simrec.core.arrays import Bools, Floats, entries_at

# The bounds of the search, in units of the pools' mean range of scores.
_COLDEST = 1e-3  # nearly top-k
_HOTTEST = 10.0  # nearly uniform
_GRID_POINTS = 9
_LISTS_DRAWN = 2000
_LOWEST_FLOAT = float(np.finfo(np.float32).min)


def gumbel_noise(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Return standard Gumbel noise as float32. This is several times faster than `rng.gumbel`."""
    size = math.prod(shape)
    bits = rng.integers(2**64, size=(size + 1) // 2, dtype=np.uint64)
    # Each half of these gives 23 bits. An odd last one keeps the uniform number away from both 0 and 1.
    noise = ((bits.view(np.uint32)[:size] >> 8) | 1).view(np.int32).astype(np.float32)
    noise *= np.float32(2**-24)
    for _ in range(2):
        np.negative(np.log(noise, out=noise), out=noise)
    return noise.reshape(shape)


def tempered(scores: Floats, temperature: float) -> Floats:
    """Return score / temperature, with each row's best at 0 so that float32 does not round away added noise."""
    best = entries_at(scores, scores.argmax(axis=1, keepdims=True))  # numpy's `max` is slower on such short rows
    gaps = scores - np.maximum(best, _LOWEST_FLOAT)
    return (gaps / float(np.clip(temperature, 1e-25, 1e25))).astype(np.float32, copy=False)


def solve_temperature(
    scores: Floats, wanted: Bools, k: int, budget: float, rng: np.random.Generator
) -> tuple[float, str | None]:
    """Find the highest temperature whose expected hit rate is within a budget of top-k's.

    Args:
        scores: A users x pool array with the scores of each validation user's best candidates, best first.
        wanted: A users x pool mask of their held-out items.
        k: The length of a list.
        budget: The share of top-k's hit rate that may be lost.
        rng: The source of the noise.

    Returns:
        The temperature, and "lowest" or "highest" if the search ended at that bound, or else None.
    """
    gaps = tempered(scores, 1.0)
    mean_range = -float(gaps.min(axis=1, initial=0.0, where=np.isfinite(gaps)).mean())
    unit = mean_range if mean_range != 0 else 1.0
    lowest = _COLDEST * unit
    highest = _HOTTEST * unit
    least_hits = (1 - budget) * wanted[:, :k].any(axis=1).sum()
    if not least_hits:
        return lowest, "lowest"  # no hit to trade, so no evidence that any noise is affordable

    hits_at = expected_hits(scores, wanted, k, rng)

    @cache
    def slack(log_temperature: float) -> float:
        return hits_at(np.exp(log_temperature)) - least_hits

    # Noise can also raise the hit rate, so come down from the top to the first crossing.
    grid = np.linspace(np.log(highest), np.log(lowest), _GRID_POINTS)
    if slack(grid[0]) >= 0:
        return highest, "highest"
    for above, below in pairwise(grid):
        if slack(below) >= 0:
            return float(np.exp(brentq(slack, below, above, xtol=2e-3))), None
    return lowest, "lowest"


def expected_hits(scores: Floats, wanted: Bools, k: int, rng: np.random.Generator) -> Callable[[float], float]:
    """Return a smooth function from the temperature to the expected number of users who get a hit.

    The arguments are those of `solve_temperature`. Only the other items' noise is drawn. The probability that a wanted
    item passes the k-th of them is exact.
    """
    reachable = np.flatnonzero(wanted.any(axis=1))
    n_draws = math.ceil(_LISTS_DRAWN / len(reachable))
    drawn = np.repeat(reachable, n_draws)
    gaps = tempered(scores[drawn], 1.0)
    rows, places = np.nonzero(wanted[drawn])
    noise = gumbel_noise(gaps.shape, rng)
    noise[rows, places] = -np.inf

    def hits_at(temperature: float) -> float:
        logits = gaps / np.float32(temperature)
        kth_rival = np.partition(logits + noise, -k, axis=1)[:, -k]
        leads = np.clip(logits[rows, places] - kth_rival[rows], -50, 50)
        hit_probabilities = -np.expm1(-np.bincount(rows, weights=np.exp(leads)))
        return float(hit_probabilities.sum() / n_draws)

    return hits_at
