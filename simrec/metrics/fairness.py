"""Metrics of how evenly lists treat groups of items, from Zhu et al.

RSP is ranking-based statistical parity, and REO is ranking-based equal opportunity.
"""

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.data import Groups
from simrec.metrics.metric import EVERYWHERE, NON_NEGATIVE, Metric
from simrec.metrics.summaries import ratio
from simrec.metrics.views import ServedLists


def listing_rates(lists: ServedLists) -> Floats:
    """Return, for each group, the probability that an item of it is in the list of a user who could be given it."""
    return _group_rates(lists.slot_counts, lists.possible_counts, lists.groups)


def true_positive_rates(lists: ServedLists) -> Floats:
    """Return, for each group, the probability that an item of it is in the list of a user who wants it."""
    n_items = lists.wanted.shape[1]
    hit_counts = np.bincount(lists.items.compress(lists.hits.ravel()), minlength=n_items)
    wanted_counts = np.bincount(lists.wanted.indices, minlength=n_items)
    return _group_rates(hit_counts, wanted_counts, lists.groups)


def _group_rates(granted: Ints, possible: Ints, groups: Groups) -> Floats:
    """From two counts for each item, return their ratio in each group. It is NaN where nothing is possible."""
    sums = zip(granted @ groups.members, possible @ groups.members, strict=True)
    return np.array([ratio(part, whole) for part, whole in sums])


def _disparity(rates: Floats) -> float:
    """Return the standard deviation over the mean, of the groups that have a rate."""
    known = rates[~np.isnan(rates)]
    return ratio(known.std(), known.mean()) if len(known) > 1 else np.nan


METRICS = [
    Metric(
        name="rsp",
        label="Parity gap (RSP)",
        better="lower",
        unit=NON_NEGATIVE,
        meaning="How unequal the item groups' chances of being listed are; 0 is equal.",
        empty_when="no item of any group was listed, or fewer than two groups could be",
        stages=EVERYWHERE,
        measure=lambda lists: _disparity(listing_rates(lists)),
        plain="gap in listing between groups",
        figure="trend by cluster",
    ),
    Metric(
        name="reo",
        label="Opportunity gap (REO)",
        better="lower",
        unit=NON_NEGATIVE,
        meaning="How unequal the item groups' chances are of reaching the people who like them; 0 is equal.",
        empty_when="no liked item of any group was listed, or fewer than two groups have one",
        stages=EVERYWHERE,
        measure=lambda lists: _disparity(true_positive_rates(lists)),
        plain="gap between groups in reaching their fans",
        figure="trend by cluster",
        rests_on_tastes=True,
    ),
]
