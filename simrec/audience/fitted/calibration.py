"""Calibration sets the choice rule so that the starting policy reproduces the log and the scenario's assumptions.

There are three targets, and one thing to solve for each:

- `boost`, so that `world.list_share` of consumption comes from the list;
- `leave`, so that `world.leave_share` of visits end with nothing;
- the item biases, so that each item gets the share of consumption that it has in the log.

Under the logit all three are computed from expected values, without drawing any visit.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq

from simrec.audience.choice import ChoiceRule
from simrec.audience.fitted.proportional_fitting import BiasFit, fit_item_biases, total_variation
from simrec.audience.settings import AudienceSettings
from simrec.audience.tastes import Agents
from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.core.errors import InputError
from simrec.ranking import Candidates

_TOLERANCE = 1e-3  # total variation between expected and logged item shares
_MOST_DISTANCE = 0.02  # a list alone may give a few items a little more than the log does
_MOST_ITERATIONS = 40
_MOST_SWAY = 1.5  # of an item's bias, with short-term interest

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

    def predict(rule: ChoiceRule) -> tuple[ChoiceRule, Floats]:
        solved = _solve_boost_and_leave(rule, visits, list_share, world.leave_share)
        if solved is None:
            raise no_audience(visits.candidates, world, list_share)
        rule, share_per_weight = solved
        # A log that no policy shaped shows what browsing alone gives.
        return rule, expected_shares(rule, visits, share_per_weight, with_list=world.logged_under is not None)

    # What agents have just consumed sways the shares for a moment only, and must not be undone for good.
    most_correction = _MOST_SWAY if world.has_short_term_interest else LOG_LIMIT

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
    if not (fit.distance < _MOST_DISTANCE or world.has_short_term_interest):
        raise no_audience(visits.candidates, world, list_share)
    return fit


def _solve_boost_and_leave(
    choice: ChoiceRule, visits: Visits, list_share: float, leave_share: float
) -> tuple[ChoiceRule, Floats] | None:
    """Return the rule whose boost and leave give these two shares, or None if there is none.

    With the rule comes the `share_per_weight` that `expected_shares` takes.
    """
    slot_weights, browsing_totals = choice.weights(visits.tastes, visits.lists, visits.candidates)
    list_totals = slot_weights.sum(axis=-1)
    visit_shares = visits.activity / len(visits.lists)

    def share_per_weight(boost: float, leave: float) -> Floats:
        return visit_shares / (boost * list_totals + browsing_totals + leave)

    def leave_for(boost: float) -> float:
        def excess_leave_share(log_leave: float) -> float:
            leave = np.exp(log_leave)
            return leave * share_per_weight(boost, leave).sum() - leave_share

        return float(np.exp(brentq(excess_leave_share, -3 * LOG_LIMIT, 3 * LOG_LIMIT, xtol=1e-6)))

    def excess_list_share(log_boost: float) -> float:
        boost = np.exp(log_boost)
        share_of_visits = boost * (list_totals * share_per_weight(boost, leave_for(boost))).sum()
        return share_of_visits / (1 - leave_share) - list_share

    try:
        boost = float(np.exp(brentq(excess_list_share, -LOG_LIMIT, LOG_LIMIT, xtol=1e-6)))
    except ValueError:  # no root between the limits
        return None
    leave = leave_for(boost)
    return replace(choice, boost=boost, leave=leave), share_per_weight(boost, leave)


def expected_shares(choice: ChoiceRule, visits: Visits, share_per_weight: Floats, with_list: bool) -> Floats:
    """Return each item's expected share of what these visits consume.

    Args:
        choice: The rule by which agents choose.
        visits: The agents and their lists.
        share_per_weight: Draws x agents. Each is that list's share of all visits, divided by the total weight of the
            agent's choices. Times the weight of a choice, it gives the share of all visits that end in that choice.
        with_list: Whether items taken from the list count, or only those found by browsing.
    """
    expected = np.zeros(visits.candidates.n_items)
    for rows, slot_weights, browsing in choice.weight_blocks(visits.tastes, visits.lists, visits.candidates):
        per_weight = share_per_weight[:, rows]
        expected += per_weight.sum(axis=0).astype(np.float32) @ browsing
        if with_list:
            listed = visits.lists[:, rows]
            is_filled = listed != NO_ITEM
            slot_shares = choice.boost * slot_weights * per_weight[..., None]
            expected += np.bincount(listed[is_filled], weights=slot_shares[is_filled], minlength=len(expected))
    return expected / expected.sum()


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
