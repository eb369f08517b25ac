"""Metrics of how a round's consumption is spread over the catalogue."""

from functools import partial

import numpy as np

from simrec.data import ITEM_CLUSTERS, top10_share
from simrec.metrics.metric import INDEX, NOTHING_CONSUMED, SHARE, Metric
from simrec.metrics.summaries import gini, mean, ratio
from simrec.metrics.views import RoundLists


def _top10_share(lists: RoundLists) -> float:
    return top10_share(lists.consumed_counts)


def _consumed_coverage(lists: RoundLists) -> float:
    return mean(lists.consumed_counts[lists.available] > 0) if len(lists.consumed) else np.nan


def _share_of_cluster(cluster: int, lists: RoundLists) -> float:
    return ratio(lists.consumed_counts[lists.item_clusters == cluster].sum(), len(lists.consumed))


METRICS = [
    Metric(
        name="top10_share",
        label="Top-10 share",
        better="lower",
        unit=SHARE,
        meaning="Share of a round's consumption that went to its ten biggest items.",
        empty_when=NOTHING_CONSUMED,
        stages=("round",),
        measure=_top10_share,
        headline="The top ten's share of consumption",
        in_terminal=True,
        figure="trend by cluster",
    ),
    Metric(
        name="consumed_gini",
        label="Gini of consumption",
        better="lower",
        unit=INDEX,
        meaning="0 when all items are consumed equally, near 1 when few are.",
        empty_when=NOTHING_CONSUMED,
        stages=("round",),
        measure=lambda lists: gini(lists.consumed_counts[lists.available]),
    ),
    Metric(
        name="consumed_coverage",
        label="Catalogue consumed",
        better="higher",
        unit=SHARE,
        meaning="Share of the catalogue that was consumed in a round.",
        empty_when=NOTHING_CONSUMED,
        stages=("round",),
        measure=_consumed_coverage,
    ),
    *(
        Metric(
            name=f"{cluster}_share",
            label=f"{cluster.capitalize()} share",
            better="higher" if cluster == "niche" else "neither",
            unit=SHARE,
            meaning=f"Share of consumption that went to {cluster.capitalize()} items.",
            empty_when=NOTHING_CONSUMED,
            stages=("round",),
            measure=partial(_share_of_cluster, index),
        )
        for index, cluster in enumerate(ITEM_CLUSTERS)
    ),
]
