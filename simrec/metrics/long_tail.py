"""How much of the lists the long tail gets, which is the Niche items of the training events.

Both metrics are from Abdollahpouri, Burke and Mobasher, "Managing Popularity Bias in Recommender Systems with
Personalized Re-ranking".
"""

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats
from simrec.data import ITEM_CLUSTERS, cluster_items
from simrec.metrics.metric import EVERYWHERE, NO_LISTS, NON_NEGATIVE, OFFLINE, SHARE, Metric
from simrec.metrics.summaries import mean
from simrec.metrics.views import ServedLists


def _tail_counts(lists: ServedLists) -> Floats:
    """Return each list's number of long-tail items."""
    is_tail = cluster_items(lists.popularity.counts) == ITEM_CLUSTERS.index("niche")
    return np.append(is_tail, 0.0).take(lists.items) @ np.ones(lists.items.shape[1])  # an empty slot reads the 0


def _tail_shares(lists: ServedLists) -> Floats:
    lengths = (lists.items != NO_ITEM) @ np.ones(lists.items.shape[1])
    return np.divide(_tail_counts(lists), lengths, out=np.full(len(lengths), np.nan), where=lengths > 0)


METRICS = [
    Metric(
        name="aplt",
        label="Long-tail share (APLT)",
        better="higher",
        unit=SHARE,
        meaning="The average list's share of Niche items.",
        empty_when=NO_LISTS,
        stages=EVERYWHERE,
        measure=lambda lists: mean(_tail_shares(lists)),
        by_user=_tail_shares,
        plain="share of listed titles that are niche",
    ),
    Metric(
        name="aclt",
        label="Long-tail count (ACLT)",
        better="higher",
        unit=NON_NEGATIVE,
        meaning="The average list's number of Niche items.",
        empty_when=NO_LISTS,
        stages=OFFLINE,
        measure=lambda lists: mean(_tail_counts(lists)),
    ),
]
