"""Calibration sets the choice rule so that the starting policy reproduces the log and the scenario's assumptions.

There are three targets, and one thing to solve for each:

- `boost`, so that `world.list_share` of consumption comes from the list;
- `leave`, so that `world.leave_share` of visits end with nothing;
- the item biases, so that each item gets the share of consumption that it has in the log.

Under the logit all three are computed from expected values, without drawing any visit.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from simrec.audience.choice import ChoiceRule
from simrec.audience.fitted.proportional_fitting import BiasFit, fit_item_biases, total_variation
from simrec.audience.settings import AudienceSettings
from simrec.audience.tastes import Agents
from simrec.core.arrays import Floats, Ints
from simrec.core.errors import InputError
from simrec.ranking import Candidates

_TOLERANCE = 1e-3  # total variation between expected and logged item shares
_MOST_DISTANCE = 0.02  # a list alone may give a few items a little more than the log does
_MOST_ITERATIONS = 40
_MOST_SWAY = 1.5  # of an item's bias, with short-term interest
_NEAR = 0.3  # on a log scale

LOG_LIMIT = 30.0
"""This bounds the logs of boost and leave, and an item bias's correction. Only an impossible target goes further."""


class NoAudienceError(InputError):
    """No audience can reproduce the log under the scenario's assumptions."""


@dataclass(frozen=True)
class Visits:
    """The agents on which a choice rule is calibrated, with what they are shown."""

    tastes: Agents
    lists: Ints
    """Draws x agents x k item indices. A stochastic policy is averaged over several draws of each agent's list."""
    candidates: Candidates
    activity: Floats
    """Each agent's share of all visits."""

    def reachable(self, counts: Floats | Ints) -> Floats | Ints:
        """Return the items' counts, with 0 for each item that none of these agents can consume."""
        return counts * (self.candidates.users_per_item() > 0)


def sample_by_activity(activity: Ints, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Return at most about `size` agents who stand for all visits, and the share of the visits that each stands for."""
    probabilities = np.minimum(size * activity / activity.sum(), 1) if len(activity) > size else activity > 0
    sample = np.flatnonzero(rng.random(len(activity)) < probabilities)
    weights = activity[sample] / probabilities[sample]
    return sample, weights / weights.sum()


class Totals(NamedTuple):
    """The total weights of some visits' options."""

    lists: Floats
    """Draws x agents: that of each list, before the boost."""
    browsing: Floats


def calibrate(
    choice: ChoiceRule,
    visits: Visits,
    counts: Floats | Ints,
    world: AudienceSettings,
    list_share: float,
    is_settled: bool,
) -> BiasFit:
    """Solve for boost, leave and the item biases under the logit.

    Args:
        choice: The rule to start from.
        visits: The agents, with the lists of the starting policy.
        counts: Each item's number of events in the log.
        world: The scenario's assumptions.
        list_share: The share of consumption that is to come from the list.
        is_settled: Whether the item biases of `choice` are final, so that only boost and leave are solved for.

    Returns:
        The calibrated rule, the number of iterations, and the distance from the log's item shares that remains.

    Raises:
        NoAudienceError: If the targets cannot be met together.
    """
    logged = visits.reachable(counts)
    if not logged.any():
        raise no_audience(visits.candidates, world, list_share)
    target = logged / logged.sum()

    def solved(rule: ChoiceRule, totals: Totals) -> ChoiceRule:
        try:
            return _with_boost_and_leave(rule, totals, visits.activity, list_share, world.leave_share)
        except ValueError:  # no root between the limits
            raise no_audience(visits.candidates, world, list_share) from None

    def predict(rule: ChoiceRule) -> tuple[ChoiceRule, Floats]:
        # A log that no policy shaped shows what browsing alone gives.
        expected, totals = expected_shares(rule, visits, with_list=world.logged_under is not None)
        return solved(rule, totals), expected

    choice = solved(choice, totals_of(choice, visits))
    has_short_term_interest = choice.affinity.has_short_term_interest
    # What agents have just consumed sways the shares for a moment only, and must not be undone for good.
    most_correction = _MOST_SWAY if has_short_term_interest else LOG_LIMIT

    def constrain(biases: Floats) -> Floats:
        return np.clip(
            biases - biases.mean(), choice.item_biases - most_correction, choice.item_biases + most_correction
        )

    if is_settled:
        calibrated, expected = predict(choice)
        return BiasFit(calibrated, 1, total_variation(expected, target))
    fit = fit_item_biases(
        choice, target, predict=predict, constrain=constrain, tolerance=_TOLERANCE, most_iterations=_MOST_ITERATIONS
    )
    if not (fit.distance < _MOST_DISTANCE or has_short_term_interest):
        raise no_audience(visits.candidates, world, list_share)
    return fit


def _with_boost_and_leave(
    choice: ChoiceRule, totals: Totals, activity: Floats, list_share: float, leave_share: float
) -> ChoiceRule:
    """Return the rule whose boost and leave give these two shares, or raise `ValueError` if there is none."""
    visit_shares = activity / len(totals.lists)

    def shares(log_boost: float, log_leave: float) -> Floats:
        """Return the list share and the leave share."""
        boost, leave = np.exp([log_boost, log_leave])
        per_weight = visit_shares / (boost * totals.lists + totals.browsing + leave)
        return np.array([boost * np.vdot(totals.lists, per_weight) / (1 - leave_share), leave * per_weight.sum()])

    def log_leave_for(log_boost: float) -> float:
        return root_near(lambda log_leave: shares(log_boost, log_leave)[1] - leave_share, choice.leave, 3 * LOG_LIMIT)

    log_boost = root_near(lambda each: shares(each, log_leave_for(each))[0] - list_share, choice.boost, LOG_LIMIT)
    return replace(choice, boost=float(np.exp(log_boost)), leave=float(np.exp(log_leave_for(log_boost))))


def root_near(rising: Callable[[float], float], guess: float, limit: float) -> float:
    """Return the log at which a rising function of it is 0. It is sought near the guess first, then within the limit.

    Raises:
        ValueError: If there is none.
    """
    if guess > 0:
        with suppress(ValueError):
            return float(brentq(rising, np.log(guess) - _NEAR, np.log(guess) + _NEAR, xtol=1e-5))
    return float(brentq(rising, -limit, limit, xtol=1e-5))


def totals_of(choice: ChoiceRule, visits: Visits) -> Totals:
    slot_weights, browsing_totals = choice.weights(visits.tastes, visits.lists, visits.candidates)
    return Totals(slot_weights.sum(axis=-1), browsing_totals)


def expected_shares(choice: ChoiceRule, visits: Visits, with_list: bool) -> tuple[Floats, Totals]:
    """Return each item's expected share of what these visits consume, and the totals of their weights.

    Args:
        choice: The rule by which agents choose.
        visits: The agents and their lists.
        with_list: Whether items taken from the list count, or only those found by browsing.
    """
    expected = np.zeros(visits.candidates.n_items)
    totals = Totals(np.empty(visits.lists.shape[:-1]), np.empty(len(visits.tastes)))
    from_slots = np.zeros(visits.lists.shape)
    ones = np.ones(len(expected), np.float32)  # a product with these is quicker than a sum
    for rows, slot_weights, browsing, _ in choice.weight_blocks(visits.tastes, visits.lists, visits.candidates):
        totals.lists[:, rows] = slot_weights.sum(axis=-1)
        totals.browsing[rows] = browsing @ ones
        # Times the weight of an option, this gives the share of the visits that end in it.
        all_options = choice.boost * totals.lists[:, rows] + totals.browsing[rows] + choice.leave
        per_weight = visits.activity[rows] / np.maximum(all_options, 1e-30)
        expected += per_weight.sum(axis=0).astype(np.float32) @ browsing
        from_slots[:, rows] = choice.boost * slot_weights * per_weight[..., None]
    if with_list:
        expected += np.bincount(visits.lists.ravel().clip(0), from_slots.ravel(), len(expected))  # empty slots have 0
    return expected / expected.sum(), totals


def no_audience(candidates: Candidates, world: AudienceSettings, list_share: float) -> NoAudienceError:
    """Return the error for a log whose item shares cannot be reproduced, with advice on what to change."""
    sentences = [
        f"No audience reproduces this log's item shares with world.list_share {list_share:.3g} and "
        f"world.popularity_as_taste {world.popularity_as_taste:g}."
    ]
    if world.logged_under:
        sentences.append("Lower list_share or raise popularity_as_taste.")
    top_item_reach = np.bincount(candidates.hidden.indices, minlength=1).max() / len(candidates)
    if not world.allows_repeats and (top_item_reach > 0.5 or not world.logged_under):
        sentences.append(
            f"{top_item_reach:.0%} of users have already consumed the top item and cannot take it again; "
            "if they can, set world.repeats: true."
        )
    return NoAudienceError(" ".join(sentences))
