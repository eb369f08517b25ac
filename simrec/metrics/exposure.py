"""How lists share out their slots among the items."""

import numpy as np

from simrec.base.arrays import NO_ITEM, Floats, Ints
from simrec.data import Groups
from simrec.metrics.summaries import disparity, gini, group_rates, mean, ratio


def slot_counts(lists: Ints, n_items: int) -> Ints:
    return np.bincount(lists[lists != NO_ITEM], minlength=n_items)


def error_of_exposure(slots: Ints, merit: Floats | Ints) -> float:
    if not slots.any() or not merit.any():
        return np.nan
    return float(np.abs(merit / merit.sum() - slots / slots.sum()).sum())


def exposure(lists: Ints, training_counts: Ints, open_to: Ints, groups: Groups) -> dict[str, float]:
    """`open_to` counts, for each item, the users of these lists who could have been given it."""
    slots = slot_counts(lists, len(training_counts))
    listed = slots > 0
    filled = lists != NO_ITEM
    lengths = filled.sum(axis=1)
    mean_counts = (training_counts[lists] * filled).sum(axis=1)[lengths > 0] / lengths[lengths > 0]
    return {
        "arp": ratio(mean(mean_counts), training_counts.sum()),
        "agg_div": mean(listed) if len(lists) else np.nan,
        "eoe": error_of_exposure(slots, training_counts),
        "novelty": mean(1 - slots[listed] / open_to[listed]),
        "gini": gini(slots),
        "rsp": disparity(group_rates(slots, open_to, groups)),
    }


def listing_rates(lists: Ints, open_to: Ints, groups: Groups) -> Floats:
    """For each group, the chance that one of its items is in the list of a user who could be given it."""
    return group_rates(slot_counts(lists, len(open_to)), open_to, groups)
