"""Gumbel noise, and the most of it that a budget of accuracy allows."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq

from simrec.core.arrays import Bools, Floats

_BOUNDS = (1e-3, 10.0)  # in units of the pool's spread of scores: nearly top-k, and nearly uniform
_GRID_POINTS = 9
_LISTS_DRAWN = 2000
_LOWEST = float(np.finfo(np.float32).min)


def gumbel_noise(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Standard Gumbel, several times faster than `rng.gumbel`."""
    return -np.log(np.maximum(rng.standard_exponential(shape, dtype=np.float32), np.float32(1e-30)))


def tempered(scores: Floats, temperature: float) -> Floats:
    """score / temperature, with each row's best at 0 so that float32 keeps the noise that is added."""
    gaps = scores - scores.max(axis=1, keepdims=True, initial=_LOWEST)
    return (gaps / float(np.clip(temperature, 1e-25, 1e25))).astype(np.float32, copy=False)


def solve_temperature(
    scores: Floats, wanted: Bools, k: int, budget: float, rng: np.random.Generator
) -> tuple[float, str | None]:
    """The highest temperature whose expected hit rate is within `budget` of top-k's, and the bound it reached.

    `scores` holds each validation user's pool, best first, and `wanted` marks their held-out items in it.
    """
    gaps = tempered(scores, 1.0)
    spread = -float(gaps.min(axis=1, initial=0.0, where=np.isfinite(gaps)).mean()) or 1.0
    lowest, highest = (bound * spread for bound in _BOUNDS)
    least_hits = (1 - budget) * wanted[:, :k].any(axis=1).sum()
    if not least_hits:
        return lowest, "lowest"  # no hit to trade, so no evidence that any noise is affordable

    hits_at = expected_hits(scores, wanted, k, rng)
    slack = cache(lambda log_temperature: hits_at(np.exp(log_temperature)) - least_hits)
    # Noise can also raise the hit rate, so come down from the top to the first crossing.
    grid = np.linspace(np.log(highest), np.log(lowest), _GRID_POINTS)
    if slack(grid[0]) >= 0:
        return highest, "highest"
    for above, below in pairwise(grid):
        if slack(below) >= 0:
            return float(np.exp(brentq(slack, below, above, xtol=2e-3))), None
    return lowest, "lowest"


def expected_hits(scores: Floats, wanted: Bools, k: int, rng: np.random.Generator) -> Callable[[float], float]:
    """How many users get a hit, as a smooth function of the temperature.

    Only the other items' noise is drawn. A wanted item's chance of passing the k-th of them is exact.
    """
    reachable = np.flatnonzero(wanted.any(axis=1))
    n_draws = -(-_LISTS_DRAWN // len(reachable))
    drawn = np.repeat(reachable, n_draws)
    gaps, (rows, places) = tempered(scores[drawn], 1.0), np.nonzero(wanted[drawn])
    noise = gumbel_noise(gaps.shape, rng)
    noise[rows, places] = -np.inf

    def at(temperature: float) -> float:
        logits = gaps / np.float32(temperature)
        kth_rival = np.partition(logits + noise, -k, axis=1)[:, -k]
        leads = np.clip(logits[rows, places] - kth_rival[rows], -50, 50)
        return float(-np.expm1(-np.bincount(rows, weights=np.exp(leads))).sum() / n_draws)

    return at
