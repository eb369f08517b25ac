"""The stochastic `gumbel` ranker for use in another system, on any array of scores."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simrec.core.arrays import Floats, Ints
from simrec.core.errors import InputError
from simrec.rankers.gumbel import draw_from_pool
from simrec.rankers.temperature import solve_temperature
from simrec.ranking import best_columns


def gumbel_top_k(
    scores: ArrayLike, k: int, temperature: float, *, pool: int = 100, rng: np.random.Generator | int | None = None
) -> Ints:
    """Draw lists as the `gumbel` ranker does.

    Each slot is filled by one of the pool's remaining items, with a probability in proportion to
    exp(score / temperature).

    Args:
        scores: Users x items, or one user's items. Minus infinity hides an item.
        k: The number of items in a list.
        temperature: Higher is more random. It is on the scale of these scores. A run records the one that `auto` chose
            in `tuning.csv`.
        pool: A list is drawn from this many of the best items.
        rng: A generator or a seed. By default every call draws anew.

    Returns:
        Users x k column numbers of `scores`, or k of them for one user. A list ends in -1 where the items run out.

    Raises:
        InputError: If the scores hold NaN or plus infinity, if k is not from 1 to `pool`, or if the temperature is not
            above 0.
    """
    if not isinstance(temperature, Real) or not 0 < temperature < np.inf:
        raise InputError(
            f"temperature should be a number above 0, such as auto_temperature gives; found {temperature!r}."
        )
    best = best_columns(_checked_scores(scores, k, pool), pool)
    lists = draw_from_pool(best, k, temperature, np.random.default_rng(rng))
    return lists[0] if np.ndim(scores) == 1 else lists


def auto_temperature(
    scores: ArrayLike, wanted: ArrayLike, k: int, *, pool: int = 100, accuracy_budget: float = 0.2, seed: int = 1
) -> float:
    """Find the highest temperature that keeps the loss of hit rate within a budget, as `temperature: auto` does.

    Args:
        scores: Users x items, from a model that was not trained on the wanted items. Minus infinity hides an item.
        wanted: Users x items, which is true for held-out items. It may be a sparse matrix.
        k: The number of items in a list.
        pool: A list is drawn from this many of the best items.
        accuracy_budget: The share of top-k's hit rate to give up, between 0 and 1.
        seed: The seed of the random noise with which hit rates are estimated.

    Returns:
        A temperature for `gumbel_top_k`, on the scale of these scores.

    Raises:
        InputError: If the arrays differ in shape, if the scores hold NaN or plus infinity, if k or the budget is out of
            range, or if no top-k list holds a wanted item.
    """
    checked = _checked_scores(scores, k, pool)
    held_out = np.atleast_2d(_dense(wanted, if_masked=False).astype(bool))
    if held_out.shape != checked.shape or not 0 < accuracy_budget < 1:
        raise InputError("wanted should have the shape of scores, and accuracy_budget lie between 0 and 1.")
    best = best_columns(checked, pool)
    is_wanted = np.take_along_axis(held_out, best.items, axis=1) & (best.items >= 0)
    if not is_wanted[:, :k].any():
        raise InputError("No top-k list holds a wanted item, so there is no hit rate to trade.")
    return solve_temperature(best.scores, is_wanted, k, accuracy_budget, np.random.default_rng(seed))[0]


def _dense(values: Any, if_masked: float) -> Floats:
    """Return a list, a sparse matrix or a masked array as a plain float64 array."""
    try:
        array = values.toarray() if hasattr(values, "toarray") else values
        return np.ma.asarray(array, np.float64).filled(if_masked)
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected an array of numbers: {error}.") from None


def _checked_scores(scores: ArrayLike, k: int, pool: int) -> Floats:
    """Check the arguments, and return the scores as users x items in float32.

    Each row's best score is moved to 0, so that float32 keeps the differences between large scores.
    """
    rows = np.atleast_2d(_dense(scores, if_masked=-np.inf))
    if rows.ndim != 2 or not rows.shape[1] or not (rows < np.inf).all():
        raise InputError("scores should be users x items, and hold neither NaN nor plus infinity.")
    if not isinstance(k, Integral) or not isinstance(pool, Integral) or not 1 <= k <= pool:
        raise InputError(f"k should be a whole number from 1 to the pool's {pool}; found {k}.")
    limit = float(np.finfo(np.float32).max)
    gaps = np.maximum(rows - rows.max(axis=1, keepdims=True, initial=-limit), -limit)
    return np.ascontiguousarray(np.where(rows == -np.inf, -np.inf, gaps), dtype=np.float32)
