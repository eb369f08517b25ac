"""Fitting the item biases to a log during which the available items, the list or the users' histories kept changing.

Today's list and candidates cannot explain such a log. Its events are therefore replayed: each becomes one row of
`Visits`, with the list and the candidates of its own time.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from simrec.audience.choice import ChoiceRule
from simrec.audience.fitted.calibration import LOG_LIMIT, Visits, expected_shares, no_audience
from simrec.audience.fitted.proportional_fitting import fit_item_biases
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
    reachable = replayed.reachable(counts)
    target = reachable / reachable.sum()

    def predict(rule: ChoiceRule) -> tuple[ChoiceRule, Floats]:
        return rule, _replayed_shares(rule, replayed, world, list_share)

    def constrain(biases: Floats) -> Floats:
        start = choice.item_biases
        return np.clip(biases - biases.mean(), start - _MOST_CORRECTION, start + _MOST_CORRECTION)

    fit = fit_item_biases(
        choice, target, predict=predict, constrain=constrain, tolerance=_TOLERANCE, most_iterations=_MOST_ITERATIONS
    )
    if not fit.distance < _MOST_DISTANCE:
        raise no_audience(replayed.candidates, world, list_share)
    return fit.choice, fit.distance


def recent_counts(
    choice: ChoiceRule, replayed: Visits, counts: Ints, world: AudienceSettings, list_share: float
) -> Floats:
    """Return the items' recent `counts`, shrunk toward what `choice` predicts for the replayed recent events.

    They shrink by as much as random noise explains their difference. Each count is taken as Poisson, with a mean of the
    prediction times the item's own change, and the changes have a gamma prior that is fitted by the method of moments.
    """
    expected = counts.sum() * _replayed_shares(choice, replayed, world, list_share)
    is_known = expected >= 1
    chi_square = (np.square(counts - expected)[is_known] / expected[is_known]).sum()
    beyond_noise = chi_square - is_known.sum()
    if beyond_noise <= 0:
        return expected
    prior_events = expected[is_known].sum() / beyond_noise
    return expected * (counts + prior_events) / (expected + prior_events)


def _replayed_shares(choice: ChoiceRule, replayed: Visits, world: AudienceSettings, list_share: float) -> Floats:
    """Return the items' expected shares of the replayed events, under the boost that gives `list_share`.

    Each row is an event, so nobody leaves. Without `world.logged_under`, nobody takes from the list either.
    """
    slot_weights, browsing_totals = choice.weights(replayed.tastes, replayed.lists, replayed.candidates)
    list_totals = slot_weights.sum(axis=-1)

    def share_per_weight(boost: float) -> Floats:
        return replayed.activity / np.maximum(boost * list_totals + browsing_totals, 1e-30)

    def excess_list_share(log_boost: float) -> float:
        boost = np.exp(log_boost)
        return boost * (list_totals * share_per_weight(boost)).sum() - list_share

    boost = 0.0
    if world.logged_under:
        if not excess_list_share(-LOG_LIMIT) < 0 < excess_list_share(LOG_LIMIT):
            raise no_audience(replayed.candidates, world, list_share)
        boost = float(np.exp(brentq(excess_list_share, -LOG_LIMIT, LOG_LIMIT, xtol=1e-6)))
    return expected_shares(replace(choice, boost=boost), replayed, share_per_weight(boost), with_list=True)
