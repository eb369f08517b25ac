"""Fitting the item biases to a log during which the available items, the list or the users' histories kept changing.

Today's list and candidates cannot explain such a log. Its events are therefore replayed: each becomes one row of
`Visits`, with the list and the candidates of its own time.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from simrec.audience.choice import ChoiceRule
from simrec.audience.fitted.calibration import (
    LOG_LIMIT,
    Totals,
    Visits,
    expected_shares,
    no_audience,
    root_near,
    totals_of,
)
from simrec.audience.fitted.proportional_fitting import BiasFit, fit_item_biases
from simrec.audience.settings import AudienceSettings
from simrec.core.arrays import Floats, Ints

_TOLERANCE = 2e-3  # total variation between expected and logged item shares
_MOST_DISTANCE = 0.03  # only a sample of the events is replayed, which may not allow the tolerance
_MOST_ITERATIONS = 40
_MOST_CORRECTION = 10.0  # of an item's bias


def match_history(
    choice: ChoiceRule, replayed: Visits, counts: Floats | Ints, world: AudienceSettings, list_share: float
) -> tuple[ChoiceRule, float]:
    """Return the rule under which the replayed events give the items shares in proportion to `counts`.

    Also return the total variation distance that remains, or raise `NoAudienceError` if that is too large.
    """
    bounds = (choice.item_biases - _MOST_CORRECTION, choice.item_biases + _MOST_CORRECTION)
    from_list = list_share if world.logged_under else 0.0
    fit = match_shares(choice, replayed, counts, from_list, bounds, _TOLERANCE, _MOST_ITERATIONS, centred=True)
    if not fit.distance < _MOST_DISTANCE:
        raise no_audience(replayed.candidates, world, list_share)
    return replace(fit.choice, boost=choice.boost, leave=choice.leave), fit.distance


def match_shares(
    choice: ChoiceRule,
    events: Visits,
    counts: Floats | Ints,
    list_share: float,
    bounds: tuple[Floats, Floats],
    tolerance: float,
    most_iterations: int,
    centred: bool = False,
) -> BiasFit:
    """Return the rule that comes nearest to giving the items shares in proportion to `counts`, if nobody leaves.

    Args:
        choice: The rule to start from.
        events: The visits, each of which ends in an event.
        counts: The items' wanted numbers of events.
        list_share: The share of the events that come from the list, for which the boost is solved. It may be 0.
        bounds: The lowest and the highest bias of each item.
        tolerance: The total variation distance below which the shares agree.
        most_iterations: After this many, the rule is returned whatever its distance.
        centred: Whether the biases are kept at a mean of 0.
    """
    reachable = events.reachable(counts)
    return fit_item_biases(
        _for_replay(choice, events, list_share),
        reachable / max(reachable.sum(), 1e-30),
        predict=lambda rule: _replayed_shares(rule, events, list_share),
        constrain=lambda biases: np.clip(biases - biases.mean() * centred, *bounds),
        tolerance=tolerance,
        most_iterations=most_iterations,
    )


def recent_counts(
    choice: ChoiceRule, replayed: Visits, counts: Ints, world: AudienceSettings, list_share: float
) -> Floats:
    """Return the items' recent `counts`, shrunk toward what `choice` predicts for the replayed recent events.

    They shrink by as much as random noise explains their difference. Each count is taken as Poisson, with a mean of the
    prediction times the item's own change, and the changes have a gamma prior that is fitted by the method of moments.
    """
    from_list = list_share if world.logged_under else 0.0
    expected = counts.sum() * _replayed_shares(_for_replay(choice, replayed, from_list), replayed, from_list)[1]
    is_known = expected >= 1
    chi_square = (np.square(counts - expected)[is_known] / expected[is_known]).sum()
    beyond_noise = chi_square - is_known.sum()
    if beyond_noise <= 0:
        return expected
    prior_events = expected[is_known].sum() / beyond_noise
    return expected * (counts + prior_events) / (expected + prior_events)


def _replayed_shares(choice: ChoiceRule, replayed: Visits, list_share: float) -> tuple[ChoiceRule, Floats]:
    """Return the items' expected shares of the replayed events, after the rule with its boost solved again.

    If no boost can give `list_share`, the shares are NaN.
    """
    expected, totals = expected_shares(choice, replayed, with_list=True)
    choice = _with_boost(choice, totals, replayed.activity, list_share)
    return choice, np.full_like(expected, np.nan) if list_share and not choice.boost else expected


def _for_replay(choice: ChoiceRule, replayed: Visits, list_share: float) -> ChoiceRule:
    """Return the rule under which nobody leaves, as each row is an event, and `list_share` comes from the list."""
    choice = replace(choice, boost=0.0, leave=0.0)
    return _with_boost(choice, totals_of(choice, replayed), replayed.activity, list_share) if list_share else choice


def _with_boost(choice: ChoiceRule, totals: Totals, activity: Floats, list_share: float) -> ChoiceRule:
    """Return the rule whose boost gives `list_share`, or is 0 if none does."""

    def excess_list_share(log_boost: float) -> float:
        from_lists = np.exp(log_boost) * totals.lists
        return float((activity * from_lists / np.maximum(from_lists + totals.browsing, 1e-30)).sum() - list_share)

    if list_share:
        with suppress(ValueError):
            return replace(choice, boost=float(np.exp(root_near(excess_list_share, choice.boost, LOG_LIMIT))))
    return replace(choice, boost=0.0)
