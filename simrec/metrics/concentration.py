"""Metrics of how a round's consumption is spread over the catalogue."""

from functools import partial

import numpy as np

from simrec.data import ITEM_CLUSTERS, top10_share
from simrec.metrics.metric import AMOUNT, INDEX, NOTHING_CONSUMED, SHARE, Metric
from simrec.metrics.summaries import gini, mean, ratio
from simrec.metrics.views import RoundLists

CLUSTERS_IN_WORDS = {"blockbuster": "hits", "diverse": "mid-sized titles", "niche": "niche titles"}


def _top10_share(lists: RoundLists) -> float:
    return top10_share(lists.consumed_counts)


def _consumed_coverage(lists: RoundLists) -> float:
    return mean(lists.consumed_counts[lists.available] > 0) if len(lists.consumed) else np.nan


def _titles_80(lists: RoundLists) -> float:
    """Count the biggest items that together have 80% of the plays. The last counts as far as it is needed."""
    counts = np.sort(lists.consumed_counts[lists.consumed_counts > 0])[::-1]
    totals = np.concatenate([[0], np.cumsum(counts)])
    return float(np.interp(0.8 * totals[-1], totals, np.arange(len(totals)))) if len(counts) else np.nan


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
        rests_on_plays=True,
        stages=("round",),
        measure=_top10_share,
        plain="top ten's share of plays",
        is_main=True,
        in_segments=True,
        figure="trend by cluster",
    ),
    Metric(
        name="titles_80",
        label="Breadth of viewing",
        better="higher",
        unit=AMOUNT,
        meaning="The number of the biggest items that together make up 80% of a round's consumption.",
        empty_when=NOTHING_CONSUMED,
        rests_on_plays=True,
        stages=("round",),
        measure=_titles_80,
        is_main=True,
        figure="trend",
    ),
    Metric(
        name="consumed_gini",
        label="Gini of consumption",
        better="lower",
        unit=INDEX,
        meaning="0 when all items are consumed equally, near 1 when few are.",
        empty_when=NOTHING_CONSUMED,
        rests_on_plays=True,
        stages=("round",),
        measure=lambda lists: gini(lists.consumed_counts[lists.available]),
        plain="inequality of plays among titles",
    ),
    Metric(
        name="consumed_coverage",
        label="Catalogue consumed",
        better="higher",
        unit=SHARE,
        meaning="Share of the catalogue that was consumed in a round.",
        empty_when=NOTHING_CONSUMED,
        rests_on_plays=True,
        stages=("round",),
        measure=_consumed_coverage,
        plain="share of titles played",
    ),
    *(
        Metric(
            name=f"{cluster}_share",
            label=f"{cluster.capitalize()} share",
            better="higher" if cluster == "niche" else "neither",
            unit=SHARE,
            meaning=f"Share of consumption that went to {cluster.capitalize()} items.",
            empty_when=NOTHING_CONSUMED,
            rests_on_plays=True,
            stages=("round",),
            measure=partial(_share_of_cluster, index),
            plain=f"share of plays for {CLUSTERS_IN_WORDS[cluster]}",
        )
        for index, cluster in enumerate(ITEM_CLUSTERS)
    ),
]
