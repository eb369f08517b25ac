"""The `gumbel` and `balanced` rankers for use in another system, on any array of scores."""

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from simrec.core.arrays import Bools, Floats, Ints
from simrec.core.errors import InputError
from simrec.rankers.balanced import COLD_START
from simrec.rankers.gumbel import draw_from_pool
from simrec.rankers.prices import Market, standardised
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
    held_out = _checked_wanted(wanted, checked, accuracy_budget)
    best = best_columns(checked, pool)
    is_wanted = np.take_along_axis(held_out, best.items, axis=1) & (best.items >= 0)
    if not is_wanted[:, :k].any():
        raise InputError("No top-k list holds a wanted item, so there is no hit rate to trade.")
    return solve_temperature(best.scores, is_wanted, k, accuracy_budget, np.random.default_rng(seed))[0]


def balanced_prices(
    scores: ArrayLike,
    k: int,
    shares: ArrayLike,
    *,
    members: ArrayLike | None = None,
    wanted: ArrayLike | None = None,
    accuracy_budget: float = 0.2,
) -> Floats:
    """Find the prices of the `balanced` ranker.

    To serve a user, divide the scores of their candidates by the standard deviation of those scores. Then subtract the
    prices, and list the top k.

    Args:
        scores: Users x items, for the users to be served or a large sample of them. Minus infinity hides an item.
        k: The number of items in a list.
        shares: The share of the list slots that each item should get, or with `members` each group.
        members: Items x groups, which is true where an item belongs to a group, such as a provider's.
        wanted: Users x items, which is true for held-out items. Without it there is no budget.
        accuracy_budget: The share of top-k's hit rate that the prices may cost, between 0 and 1.

    Returns:
        A price for each item.

    Raises:
        InputError: If the arrays' shapes disagree, if the scores hold NaN or plus infinity, or if k, a share or the
            budget is out of range.

    Warns:
        UserWarning: If the lists fall short of the shares, for the budget or because no prices reach them.
    """
    checked = _checked_scores(scores, k, pool=max(k, 1))
    n_items = checked.shape[1]
    units = (
        sparse.eye_array(n_items, format="csr")
        if members is None
        else sparse.csr_array(np.atleast_2d(_dense(members, 0)))
    )
    targets = _dense(shares, np.nan)
    if units.shape[0] != n_items or targets.shape != units.shape[1:] or not ((targets >= 0) & (targets <= 1)).all():
        raise InputError("shares should have a number from 0 to 1 for each item, or for each column of members.")
    market = Market(standardised(checked), k, units, targets)
    prices = units @ market.solve(np.zeros(len(targets)), *COLD_START)
    strength = 1.0
    if wanted is not None:
        held_out = sparse.csr_array(_checked_wanted(wanted, checked, accuracy_budget))
        strength = market.affordable_strength(prices, held_out, accuracy_budget)
    reached = market.shares(strength * prices)
    if strength < 1 or market.misses(reached):
        gap = market.gap(reached)
        why = "The accuracy budget holds the prices down" if strength < 1 else "No prices reach these shares"
        warnings.warn(
            f"{why}. The gaps between the lists' shares and the wanted ones add up to {gap:.3f}.", stacklevel=2
        )
    return strength * prices


def balanced_top_k(
    scores: ArrayLike,
    k: int,
    shares: ArrayLike,
    *,
    members: ArrayLike | None = None,
    wanted: ArrayLike | None = None,
    accuracy_budget: float = 0.2,
) -> Ints:
    """Make the lists of many users at once as the `balanced` ranker does, with the prices of `balanced_prices`.

    Args:
        scores: Users x items. Minus infinity hides an item.
        k: The number of items in a list.
        shares: The share of the list slots that each item should get, or with `members` each group.
        members: Items x groups, which is true where an item belongs to a group.
        wanted: Users x items, which is true for held-out items. Without it there is no budget.
        accuracy_budget: The share of top-k's hit rate that the prices may cost, between 0 and 1.

    Returns:
        Users x k column numbers of `scores`. A list ends in -1 where the items run out.

    Raises:
        InputError: As `balanced_prices` does.
    """
    prices = balanced_prices(scores, k, shares, members=members, wanted=wanted, accuracy_budget=accuracy_budget)
    return best_columns(standardised(_checked_scores(scores, k, pool=k)) - prices.astype(np.float32), k).items


def _checked_wanted(wanted: ArrayLike, scores: Floats, accuracy_budget: float) -> Bools:
    held_out = np.atleast_2d(_dense(wanted, if_masked=False).astype(bool))
    if held_out.shape != scores.shape or not 0 < accuracy_budget < 1:
        raise InputError("wanted should have the shape of scores, and accuracy_budget lie between 0 and 1.")
    return held_out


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
