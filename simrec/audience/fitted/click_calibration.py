"""Solving for boost and leave again where a click model, and not the logit, decides what is taken from the list.

A click model has no formula for its expected clicks. It is therefore run on many sampled visits, with the same random
numbers for every boost that is tried.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from simrec.audience.choice import ChoiceRule
from simrec.audience.click_models import ClickModel, Shown
from simrec.audience.fitted.calibration import LOG_LIMIT, NoAudienceError, Visits
from simrec.audience.settings import AudienceSettings
from simrec.core.arrays import Bools, Floats
from simrec.ranking import hits

_SAMPLED_SLOTS = 1_000_000
_ABSOLUTE_TOLERANCE = 1e-3  # of the list's share
_RELATIVE_TOLERANCE = 0.05


def calibrate_click_model(
    choice: ChoiceRule,
    click_model: ClickModel,
    visits: Visits,
    consumed: sparse.csr_array,
    world: AudienceSettings,
    list_share: float,
    seed: int,
) -> tuple[ChoiceRule, float]:
    """Solve for the boost and leave with which a click model meets `list_share` and `world.leave_share`.

    Args:
        choice: The rule as calibrated under the logit, whose item biases are kept.
        click_model: What decides which slots are taken.
        visits: The agents, with the lists of the starting policy.
        consumed: Agents x items, which is true for what an agent has had before.
        world: The scenario's assumptions.
        list_share: The share of consumption that is to come from the list.
        seed: The seed of the sampled visits and of the click model's random numbers.

    Returns:
        The calibrated rule, and the mean number of items that a visit then consumes.

    Raises:
        NoAudienceError: If no boost makes the click model meet the targets.
    """
    rng = np.random.default_rng(seed)
    n_draws, n_agents, k = visits.lists.shape
    n_visits = _SAMPLED_SLOTS // k
    draws = rng.integers(n_draws, size=n_visits)
    agents = rng.choice(n_agents, n_visits, p=visits.activity)
    lists = visits.lists[draws, agents]
    had_before = np.stack([hits(each, consumed) for each in visits.lists])[draws, agents]
    slot_weights, browsing_totals = choice.weights(visits.tastes, visits.lists, visits.candidates)
    sampled_weights = slot_weights[draws, agents]

    def run_click_model(log_boost: float) -> tuple[float, float, Bools]:
        """Return the mean clicks and browsed items of a visit, and a mask of the visits without a click."""
        attraction = replace(choice, boost=np.exp(log_boost)).attraction(sampled_weights)
        shown = Shown(agents, lists, attraction, choice.attention(k), had_before)
        n_clicks = click_model(shown, np.random.default_rng([seed, 1])).sum(axis=1)
        has_no_click = n_clicks == 0
        # Of the visits without a click, all must browse but those that are to leave.
        return n_clicks.mean(), has_no_click.mean() - world.leave_share, has_no_click

    def excess_clicks(log_boost: float) -> float:
        clicked, browsed, _ = run_click_model(log_boost)
        return (1 - list_share) * clicked - list_share * browsed

    refusal = NoAudienceError(
        f"No attraction makes this world.choice take {list_share:.3g} of consumption from the list while "
        f"{world.leave_share:g} of visits end with nothing. A rule must take more as attraction rises."
    )
    try:
        log_boost = brentq(excess_clicks, -LOG_LIMIT, LOG_LIMIT, xtol=1e-3)
        clicked, browsed, has_no_click = run_click_model(log_boost)
        leave = _solve_leave(browsing_totals[agents], has_no_click, browsed)
    except ValueError:  # no root between the limits
        raise refusal from None
    items_per_visit = clicked + browsed
    allowed_error = _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * list_share
    if not clicked or abs(clicked / items_per_visit - list_share) > allowed_error:
        raise refusal
    return replace(choice, boost=float(np.exp(log_boost)), leave=leave), float(items_per_visit)


def _solve_leave(browsing_totals: Floats, has_no_click: Bools, browsed: float) -> float:
    """Return the weight of leaving with which the share `browsed` of all visits finds an item by browsing."""

    def excess_browsing(log_leave: float) -> float:
        probabilities = has_no_click * browsing_totals / (browsing_totals + np.exp(log_leave))
        return probabilities.mean() - browsed

    return float(np.exp(brentq(excess_browsing, -LOG_LIMIT, LOG_LIMIT)))
