"""Matching item biases to a log during which the offer or the list kept changing.

The present list and offer cannot explain such a log, so its events are replayed, each with those of its own time.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from simrec.audience.choice import ChoiceRule
from simrec.audience.fitted.calibration import LOG_LIMIT, NoAudienceError, Visits, expected_shares, why_not
from simrec.audience.settings import AudienceSettings
from simrec.core.arrays import Floats, Ints

_TOLERANCE, _LOOSEST = 2e-3, 0.03  # total variation; a sample of the events may not allow the first
_MOST_ITERATIONS = 40
_MOST_CORRECTION = 10.0


def match_history(
    choice: ChoiceRule, replayed: Visits, counts: Floats | Ints, world: AudienceSettings, list_share: float
) -> tuple[ChoiceRule, float]:
    """The rule under which the replayed events have these counts' shares, and the distance that is left."""
    reachable = counts * (replayed.candidates.users_per_item() > 0)
    target, start = reachable / reachable.sum(), choice.item_biases
    for _ in range(_MOST_ITERATIONS):
        expected = _replayed_shares(choice, replayed, world, list_share)
        if (distance := float(np.abs(expected - target).sum() / 2)) < _TOLERANCE:
            break
        biases = choice.item_biases + np.log(np.where(target > 0, target / np.maximum(expected, 1e-30), 1.0))
        biases = np.clip(biases - biases.mean(), start - _MOST_CORRECTION, start + _MOST_CORRECTION)
        choice = replace(choice, item_biases=biases.astype(np.float32))
    if not distance < _LOOSEST:
        raise NoAudienceError(why_not(replayed.candidates, world, list_share))
    return choice, distance


def recent_counts(
    choice: ChoiceRule, replayed: Visits, counts: Ints, world: AudienceSettings, list_share: float
) -> Floats:
    """Recent counts, shrunk toward what the whole log predicts by as much as chance explains their difference."""
    expected = counts.sum() * _replayed_shares(choice, replayed, world, list_share)
    known = expected >= 1
    excess = (np.square(counts - expected)[known] / expected[known]).sum() - known.sum()
    if excess <= 0:
        return expected
    prior_events = expected[known].sum() / excess  # of a gamma prior on each item's change, by the method of moments
    return expected * (counts + prior_events) / (expected + prior_events)


def _replayed_shares(choice: ChoiceRule, replayed: Visits, world: AudienceSettings, list_share: float) -> Floats:
    """Each row is an event, so nobody leaves. Without `logged_under`, nobody takes from the list either."""
    slots, from_browsing = choice.weights(replayed.tastes, replayed.lists, replayed.candidates)
    from_list = slots.sum(axis=-1)

    def chance_per_weight(boost: float) -> Floats:
        return replayed.activity / np.maximum(boost * from_list + from_browsing, 1e-30)

    def excess(log_boost: float) -> float:
        return np.exp(log_boost) * (from_list * chance_per_weight(np.exp(log_boost))).sum() - list_share

    boost = 0.0
    if world.logged_under:
        if not excess(-LOG_LIMIT) < 0 < excess(LOG_LIMIT):
            raise NoAudienceError(why_not(replayed.candidates, world, list_share))
        boost = float(np.exp(brentq(excess, -LOG_LIMIT, LOG_LIMIT, xtol=1e-6)))
    return expected_shares(replace(choice, boost=boost), replayed, chance_per_weight(boost), with_list=True)
