"""Metrics that compare lists with the items that their users turned out to want.

Each is a mean over the users who want something. An empty list is a miss.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from simrec.core.arrays import Floats
from simrec.data import ITEM_CLUSTERS, cluster_items
from simrec.metrics.metric import INDEX, OFFLINE, SHARE, Metric
from simrec.metrics.summaries import mean
from simrec.metrics.views import OfflineLists, ServedLists
from simrec.ranking import rank_discounts

_NO_TEST = "none of these users has a test item"


def _n_wanted(lists: ServedLists) -> Floats:
    """Return each user's number of wanted items. It is NaN where that is 0, so that such users count for nothing."""
    counts = np.diff(lists.wanted.indptr)
    return np.where(counts > 0, counts, np.nan)


def hit_rate_by_user(lists: ServedLists) -> Floats:
    return np.sign(recall_by_user(lists))


def precision_by_user(lists: ServedLists) -> Floats:
    return np.where(np.isnan(_n_wanted(lists)), np.nan, lists.hits.mean(axis=1))


def recall_by_user(lists: ServedLists) -> Floats:
    return lists.hits.sum(axis=1) / _n_wanted(lists)


def ndcg_by_user(lists: ServedLists) -> Floats:
    k = lists.hits.shape[1]
    discounts = rank_discounts(k)
    best_possible = np.interp(_n_wanted(lists), np.arange(k + 1), np.cumsum([0, *discounts]))
    return lists.hits @ discounts / best_possible


def hit_rate(lists: ServedLists) -> float:
    return mean(hit_rate_by_user(lists))


def precision(lists: ServedLists) -> float:
    return mean(precision_by_user(lists))


def recall(lists: ServedLists) -> float:
    return mean(recall_by_user(lists))


def f1(lists: ServedLists) -> float:
    mean_precision = precision(lists)
    mean_recall = recall(lists)
    return 2 * mean_precision * mean_recall / (mean_precision + mean_recall) if mean_recall else 0.0


def ndcg(lists: ServedLists) -> float:
    return mean(ndcg_by_user(lists))


def _on_first_views(measure: Callable[[ServedLists], float], lists: OfflineLists) -> float:
    return measure(replace(lists, wanted=lists.wanted > lists.consumed_before))


def _on_repeat_views(measure: Callable[[ServedLists], float], lists: OfflineLists) -> float:
    return measure(replace(lists, wanted=lists.wanted.multiply(lists.consumed_before)))


def _share_of_hits(cluster: int, lists: ServedLists) -> float:
    clusters_of_hits = cluster_items(lists.popularity.counts)[lists.items[lists.hits]]
    return mean(clusters_of_hits == cluster)


_HIT_RATE = Metric(
    name="hr",
    label="Hit rate",
    better="higher",
    unit=SHARE,
    meaning="Share of users whose list has a held-out item of theirs.",
    empty_when=_NO_TEST,
    stages=OFFLINE,
    measure=hit_rate,
    by_user=hit_rate_by_user,
    is_main=True,
)
_NDCG = Metric(
    name="ndcg",
    label="nDCG",
    better="higher",
    unit=INDEX,
    meaning="Like recall, but a hit counts for more near the top of the list.",
    empty_when=_NO_TEST,
    stages=OFFLINE,
    measure=ndcg,
    by_user=ndcg_by_user,
    plain="ranking quality",
    is_main=True,
)
_VIEWS = {
    "first": (_on_first_views, "For held-out items that are new to the user."),
    "repeat": (_on_repeat_views, "For held-out items that the user had before."),
}

METRICS = [
    _HIT_RATE,
    Metric(
        name="precision",
        label="Precision",
        better="higher",
        unit=SHARE,
        meaning="Share of a list's k slots that have a held-out item.",
        empty_when=_NO_TEST,
        stages=OFFLINE,
        measure=precision,
        by_user=precision_by_user,
    ),
    Metric(
        name="recall",
        label="Recall",
        better="higher",
        unit=SHARE,
        meaning="Share of a user's held-out items that are in their list.",
        empty_when=_NO_TEST,
        stages=OFFLINE,
        measure=recall,
        by_user=recall_by_user,
    ),
    Metric(
        name="f1",
        label="F1",
        better="higher",
        unit=INDEX,
        meaning="Harmonic mean of precision and recall.",
        empty_when=_NO_TEST,
        stages=OFFLINE,
        measure=f1,
    ),
    _NDCG,
    *(
        replace(
            metric,
            name=f"{metric.name}_{kind}",
            label=f"{metric.label}, {kind} views",
            meaning=meaning,
            empty_when=f"none of these users has a {kind} view to be tested on",
            stages=("test",),
            measure=partial(restricted, measure),
            by_user=None,
            plain=None,
            needs="repeats",
            is_main=metric is _HIT_RATE,
        )
        for kind, (restricted, meaning) in _VIEWS.items()
        for metric, measure in ((_HIT_RATE, hit_rate), (_NDCG, ndcg))
    ),
    *(
        Metric(
            name=f"{cluster}_hits",
            label=f"{cluster.capitalize()} hits",
            better="neither",
            unit=SHARE,
            meaning=f"Share of the hits that are {cluster.capitalize()} items.",
            empty_when="no list of these users has a hit",
            stages=("test",),
            measure=partial(_share_of_hits, index),
        )
        for index, cluster in enumerate(ITEM_CLUSTERS)
    ),
]
