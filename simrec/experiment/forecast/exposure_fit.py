"""Estimating how far popularity and affinity are taste, from items that were shown at random.

An agent takes a listed item in proportion to exp(h affinity + g bias) times the attention of its rank. The fit finds
the values under which agents, of the items that their user was shown, would most probably have taken the same ones. How
much each user takes in all is left free.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from simrec.audience import Tastes
from simrec.core.arrays import Floats, Ints
from simrec.core.errors import InputError
from simrec.data.life_cycles import LifeCycles
from simrec.data.random_exposure import RandomExposure
from simrec.experiment.forecast.beliefs import Spread

_LIMITS = {"affinity_as_taste": (0.0, 4.0), "popularity_as_taste": (0.0, 1.0), "position_discount": (0.0, 10.0)}
_AGENTS_PER_USER = 16
_LEAST_TAKEN = 30  # ten for each estimate, below which standard errors cannot be trusted
_MOST_STANDARD_ERROR = 0.5
_ERRORS_BEYOND_CHANCE = 3
_STANDARD_ERRORS = 2
_MISFIT = 0.25  # of a value, which adds to its range because real people do not choose quite as agents do


class Estimate(NamedTuple):
    """One assumption as the random exposure shows it."""

    value: float
    standard_error: float

    def says_something(self, key: str) -> bool:
        """Return whether the standard error is small, or the value is possible and too large to be chance."""
        possible_value = min(self.value, _LIMITS[key][1])
        return self.standard_error < max(_MOST_STANDARD_ERROR, possible_value / _ERRORS_BEYOND_CHANCE)

    def spread(self, key: str) -> Spread:
        """Return the values that the evidence allows, within those that the assumption can have."""
        value = float(np.clip(self.value, *_LIMITS[key]))
        margin = np.hypot(_STANDARD_ERRORS * self.standard_error, _MISFIT * max(value, 0.5))
        low, high = np.clip([value - margin, value + margin], *_LIMITS[key])
        return Spread(*(float(f"{each:.3g}") for each in (low, value, high)))


def fit_to_exposure(
    shown: RandomExposure, tastes: Tastes, item_biases: Floats, life_cycles: LifeCycles | None, rng: np.random.Generator
) -> dict[str, Estimate]:
    """Return the estimate of each assumption of which the exposure says something.

    Args:
        shown: The exposure, whose users are those of `tastes`.
        tastes: The model from which agents are drawn.
        item_biases: Those from which appeal is computed, on average over any life cycles.
        life_cycles: Those of the log, if the catalogue moves.
        rng: For the agents.

    Raises:
        InputError: If it has too few rows to say anything.
    """
    n_taken = np.bincount(shown.users, shown.taken)
    shown = shown[((n_taken > 0) & (n_taken < np.bincount(shown.users)))[shown.users]]
    if shown.taken.sum() < _LEAST_TAKEN:
        raise _too_few(f"only {shown.taken.sum():,} items were taken by users who also left one", shown)
    affinities = _affinities(shown, tastes, rng)
    terms = _other_terms(shown, item_biases, life_cycles)
    estimates = _estimates(_Likelihood(shown, affinities, terms))
    discount = estimates.get("position_discount")
    if discount and not discount.says_something("position_discount"):  # the ranks hardly differ within a user's rows
        estimates = _estimates(_Likelihood(shown, affinities, terms[:, :1]))
    elif discount and discount.value + _STANDARD_ERRORS * discount.standard_error < -_MOST_STANDARD_ERROR:
        raise InputError(
            "evidence.random_exposure: far more was taken from the later ranks than from the first. Every row needs "
            "its rank, counted from the top, whether or not its item was taken. Or leave that column out."
        )
    estimates = {key: each for key, each in estimates.items() if each.says_something(key)}
    if not estimates.keys() - {"position_discount"}:
        raise _too_few("it leaves open whether people take what they like or what is popular", shown)
    return estimates


def within_log(shown: RandomExposure, life_cycles: LifeCycles | None) -> RandomExposure:
    """Leave out the rows from a time at which the popularity of a moving catalogue is not known.

    Raises:
        InputError: If most rows are of such a time.
    """
    if life_cycles is None or shown.times is None:
        return shown
    periods = life_cycles.periods
    is_within = (periods.numbers(shown.times) >= 0) & (shown.times <= periods.end + periods.seconds / 4)
    if is_within.mean() < 0.5:
        raise InputError(
            f"evidence.random_exposure: {1 - is_within.mean():.0%} of its rows are from before or after the log, whose "
            "items rise and fade, so their popularity at that time is not known. Use a log that covers the experiment."
        )
    return shown[is_within]


def _estimates(likelihood: "_Likelihood") -> dict[str, Estimate]:
    values = minimize(likelihood.loss, np.full(likelihood.n_values, 0.5), jac=True, method="L-BFGS-B").x
    return dict(zip(_LIMITS, map(Estimate, values.tolist(), likelihood.standard_errors(values).tolist()), strict=False))


def _too_few(why: str, shown: RandomExposure) -> InputError:
    return InputError(
        f"evidence.random_exposure has too few rows to say anything: {why}. It needs users who were shown several "
        "items, and some hundreds of items that they took. Users who took all or nothing say nothing of what they "
        f"prefer, and without them it has {len(shown.users):,} rows."
    )


def _affinities(shown: RandomExposure, tastes: Tastes, rng: np.random.Generator) -> Floats:
    """Return rows x agents: the item's affinity for several agents of the row's user."""
    users, rows = np.unique(shown.users, return_inverse=True)
    draws = (tastes.draw(users, rng)[rows] for _ in range(_AGENTS_PER_USER))
    return np.hstack([tastes.affinity.of_lists(agents, shown.items[:, None]) for agents in draws])


def _other_terms(shown: RandomExposure, item_biases: Floats, life_cycles: LifeCycles | None) -> Floats:
    """Return rows x terms: the item's bias at the time, and the log of the attention if there are ranks."""
    biases = item_biases[shown.items].astype(float)
    if life_cycles and shown.times is not None:
        periods = life_cycles.periods.numbers(shown.times).clip(0, life_cycles.periods.count - 1).astype(int)
        is_available = life_cycles.availability[periods, shown.items] > 0
        biases += np.log(life_cycles.ratios()[periods, shown.items]) * is_available
    if shown.ranks is None:
        return biases[:, None]
    return np.column_stack([biases, -np.log(np.log2(shown.ranks + 1))])


class _Likelihood:
    """The probability of which of each user's rows were taken. The values are h, g and any position discount."""

    def __init__(self, shown: RandomExposure, affinities: Floats, other_terms: Floats) -> None:
        self._users = np.unique(shown.users, return_inverse=True)[1]
        self._items = shown.items
        self._taken = shown.taken
        self._affinities = affinities
        self._other_terms = other_terms
        self.n_values = 1 + other_terms.shape[1]

    def loss(self, values: Floats) -> tuple[float, Floats]:
        """Return the mean negative log likelihood of a taken item, and its gradient."""
        shares, expected, slopes = self._at(values)
        return -np.log(shares[self._taken]).mean(), (expected - self._taken) @ slopes / self._taken.sum()

    def standard_errors(self, values: Floats) -> Floats:
        """Return standard errors that allow for the rows of one user, and those of one item, being alike."""
        shares, expected, slopes = self._at(values)
        slopes = slopes - _sums(self._users, shares[:, None] * slopes)[self._users]
        curvature = slopes.T @ (expected[:, None] * slopes)
        if np.linalg.matrix_rank(curvature) < self.n_values:
            return np.full(self.n_values, np.inf)
        influences = (self._taken - expected)[:, None] * slopes @ np.linalg.inv(curvature)
        by_user, by_item, by_row = (
            np.square(each).sum(axis=0)
            for each in (_sums(self._users, influences), _sums(self._items, influences), influences)
        )
        return np.sqrt(np.maximum(by_user + by_item - by_row, by_user))

    def _at(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each row's share of its user's weight, its expected count, and the slopes of its log weight."""
        of_agents = np.exp(np.clip(values[0] * self._affinities.astype(float), -100, 100))
        weights = of_agents.sum(axis=1) * np.exp(np.clip(self._other_terms @ values[1:], -100, 100))
        shares = weights / np.bincount(self._users, weights)[self._users]
        mean_affinities = (of_agents * self._affinities).sum(axis=1) / of_agents.sum(axis=1)
        expected = shares * np.bincount(self._users, self._taken)[self._users]
        return shares, expected, np.column_stack([mean_affinities, self._other_terms])


def _sums(groups: Ints, rows: Floats) -> Floats:
    """Return the sum of the rows of each group."""
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ rows
