"""Metrics of how lists share out their slots among the items.

The catalogue is the set of items that were available for any of the lists.
"""

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.metrics.metric import DISTANCE, EVERYWHERE, INDEX, NO_LISTS, SHARE, Metric
from simrec.metrics.summaries import gini, mean
from simrec.metrics.views import ServedLists

_NO_LOG = f"{NO_LISTS}, or there were no training events"


def popularity_by_user(lists: ServedLists) -> Floats:
    """Return, for each list, its items' mean share of the training events. It is NaN for an empty list."""
    counts = lists.popularity.counts
    ones = np.ones(lists.items.shape[1])  # a product with these is far quicker than a sum over short rows
    lengths = (lists.items != NO_ITEM) @ ones
    totals = np.append(counts, 0.0).take(lists.items) @ ones  # an empty slot reads the appended 0
    wholes = lengths * counts.sum()
    return np.divide(totals, wholes, out=np.full(len(totals), np.nan), where=wholes > 0)


def average_popularity(lists: ServedLists) -> float:
    return mean(popularity_by_user(lists))


def coverage(lists: ServedLists) -> float:
    return mean(lists.slot_counts[lists.available_shares > 0] > 0) if len(lists.items) else np.nan


def error_of_exposure(slots: Floats | Ints, merit: Floats | Ints | None) -> float:
    """Return the sum, over items, of the gap between an item's share of the slots and its share of the merit."""
    if merit is None or not slots.any() or not merit.any():
        return np.nan
    return float(np.abs(merit / merit.sum() - slots / slots.sum()).sum())


def novelty(lists: ServedLists) -> float:
    is_listed = lists.slot_counts > 0
    return mean(1 - lists.slot_counts[is_listed] / lists.possible_counts[is_listed])


METRICS = [
    Metric(
        name="arp",
        label="Popularity bias (ARP)",
        better="lower",
        unit=INDEX,
        meaning="The average listed item's share of all training events.",
        empty_when=_NO_LOG,
        stages=EVERYWHERE,
        measure=average_popularity,
        by_user=popularity_by_user,
        plain="popularity of listed titles",
        is_main=True,
        figure="trend by cluster",
        per_agent=True,
    ),
    Metric(
        name="agg_div",
        label="Coverage",
        better="higher",
        unit=SHARE,
        meaning="Share of the catalogue that is in at least one list. It is a gain only if consumption broadens too.",
        empty_when=NO_LISTS,
        stages=EVERYWHERE,
        measure=coverage,
        plain="share of titles listed",
        is_main=True,
        figure="trend by cluster",
    ),
    Metric(
        name="eoe",
        label="Error of Exposure (EoE)",
        better="lower",
        unit=DISTANCE,
        meaning="How far the items' shares of list slots are from their shares of the log, from 0 to 2.",
        empty_when=_NO_LOG,
        stages=EVERYWHERE,
        measure=lambda lists: error_of_exposure(lists.slot_counts, lists.popularity.rates * lists.available_shares),
        plain="mismatch between lists and past plays",
        is_main=True,
        figure="trend by cluster",
    ),
    Metric(
        name="eoe_taste",
        label="EoE against taste",
        better="lower",
        unit=DISTANCE,
        meaning="How far the items' shares of list slots are from how much the audience likes them, from 0 to 2.",
        empty_when=NO_LISTS,
        stages=("round",),
        measure=lambda lists: error_of_exposure(lists.slot_counts, lists.demand),
        plain="mismatch between lists and tastes",
        is_main=True,
        figure="trend",
        rests_on_tastes=True,
    ),
    Metric(
        name="novelty",
        label="Novelty",
        better="higher",
        unit=INDEX,
        meaning="Near 1 when each listed item goes to few of those who have not had it.",
        empty_when=NO_LISTS,
        stages=EVERYWHERE,
        measure=novelty,
        plain="novelty of lists",
    ),
    Metric(
        name="gini",
        label="Gini of exposure",
        better="lower",
        unit=INDEX,
        meaning="0 when all items are listed equally often, near 1 when few are.",
        empty_when=NO_LISTS,
        stages=EVERYWHERE,
        measure=lambda lists: gini(lists.slot_counts[lists.available_shares > 0]),
        plain="inequality of listing among titles",
    ),
]
