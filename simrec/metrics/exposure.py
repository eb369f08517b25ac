"""How lists share out their slots among the items."""

from typing import NamedTuple

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.data import Events, Groups
from simrec.metrics.summaries import disparity, gini, group_rates, mean, ratio
from simrec.ranking import Candidates


class Popularity(NamedTuple):
    """Of each item in training."""

    counts: Ints
    rates: Floats
    """As if it had always been on offer."""

    @classmethod
    def of(cls, events: Events) -> "Popularity":
        return cls(events.item_counts(), events.item_rates())


def slot_counts(lists: Ints, n_items: int) -> Ints:
    return np.bincount(lists.ravel() + 1, minlength=n_items + 1)[1:]  # the shift drops NO_ITEM


def error_of_exposure(slots: Floats | Ints, merit: Floats | Ints) -> float:
    if not slots.any() or not merit.any():
        return np.nan
    return float(np.abs(merit / merit.sum() - slots / slots.sum()).sum())


def exposure(lists: Ints, popularity: Popularity, candidates: Candidates, groups: Groups) -> dict[str, float]:
    """`candidates` are what each list could have held. The catalogue is what was on offer for any of them."""
    training_counts, open_to, offered = popularity.counts, candidates.users_per_item(), candidates.available_shares()
    slots = slot_counts(lists, len(training_counts))
    listed = slots > 0
    ones = np.ones(lists.shape[1])  # a product is far quicker than a sum over short rows
    lengths, totals = (lists != NO_ITEM) @ ones, np.append(training_counts, 0.0).take(lists) @ ones
    mean_counts = totals[lengths > 0] / lengths[lengths > 0]
    return {
        "arp": ratio(mean(mean_counts), training_counts.sum()),
        "agg_div": mean(listed[offered > 0]) if len(lists) else np.nan,
        "eoe": error_of_exposure(slots, popularity.rates * offered),
        "novelty": mean(1 - slots[listed] / open_to[listed]),
        "gini": gini(slots[offered > 0]),
        "rsp": disparity(group_rates(slots, open_to, groups)),
    }


def listing_rates(lists: Ints, open_to: Ints, groups: Groups) -> Floats:
    """For each group, the chance that one of its items is in the list of a user who could be given it."""
    return group_rates(slot_counts(lists, len(open_to)), open_to, groups)
