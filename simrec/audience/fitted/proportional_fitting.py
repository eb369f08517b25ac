"""Iterative proportional fitting, which moves the item biases until the items get given shares of consumption."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simrec.audience.choice import ChoiceRule
from simrec.core.arrays import Floats

_LEAST_PROGRESS = 0.03  # of the tolerance, in one iteration; with less, the rest cannot be reached


class BiasFit(NamedTuple):
    """A choice rule whose item biases were fitted, and how well that went."""

    choice: ChoiceRule
    iterations: int
    distance: float
    """The total variation distance between the expected shares and the target, when it was last measured."""


def fit_item_biases(
    choice: ChoiceRule,
    target: Floats,
    *,
    predict: Callable[[ChoiceRule], tuple[ChoiceRule, Floats]],
    constrain: Callable[[Floats], Floats],
    tolerance: float,
    most_iterations: int,
) -> BiasFit:
    """Add log(target share / expected share) to each item's bias, again and again, until the shares agree.

    Args:
        choice: The rule to start from.
        target: Each item's share of consumption. An item whose share is 0 gets no correction.
        predict: From a rule to the rule to go on with, whose boost and leave suit its biases, and the items' expected
            shares. If those are NaN, the fit ends with that distance.
        constrain: From the corrected biases to those that the next iteration uses.
        tolerance: The total variation distance below which the shares agree.
        most_iterations: After this many, the fit is returned whatever its distance.
    """
    distance = np.inf
    for iteration in range(1, most_iterations + 1):
        choice, expected = predict(choice)
        earlier, distance = distance, total_variation(expected, target)
        if distance < tolerance or np.isnan(distance) or abs(earlier - distance) < _LEAST_PROGRESS * tolerance:
            return BiasFit(choice, iteration, distance)
        ratios = np.where(target > 0, target / np.maximum(expected, 1e-30), 1.0)
        biases = constrain(choice.item_biases + np.log(ratios))
        choice = replace(choice, item_biases=biases.astype(np.float32))
    return BiasFit(choice, most_iterations, distance)


def total_variation(shares: Floats, others: Floats) -> float:
    """Return the share of consumption that would have to move for two sets of item shares to be equal."""
    return float(np.abs(shares - others).sum() / 2)
