"""Lists against the items that their users turned out to want."""

import numpy as np
from scipy import sparse

from simrec.core.arrays import Floats, Ints
from simrec.data import ITEM_CLUSTERS, Groups
from simrec.metrics.summaries import disparity, group_rates, mean
from simrec.ranking import hits, rank_discounts


def accuracy(lists: Ints, wanted: sparse.csr_array) -> dict[str, float]:
    """Averaged over the users who want something. An empty list is a miss, and precision divides by k."""
    k = lists.shape[1]
    n_wanted = np.diff(wanted.indptr)
    found, n_wanted = hits(lists, wanted)[n_wanted > 0], n_wanted[n_wanted > 0]
    n_found = found.sum(axis=1)
    precision, recall = mean(n_found / k), mean(n_found / n_wanted)
    discounts = rank_discounts(k)
    return {
        "hr": mean(n_found > 0),
        "precision": precision,
        "recall": recall,
        "f1": 2 * precision * recall / (precision + recall) if recall else 0.0,
        "ndcg": mean(found @ discounts / np.cumsum(discounts)[np.minimum(n_wanted, k) - 1]),
    }


def first_and_repeat_accuracy(lists: Ints, wanted: sparse.csr_array, watched: sparse.csr_array) -> dict[str, float]:
    """The same lists against the wanted items that are new to each user, and against those that are not."""
    parts = {"first": accuracy(lists, wanted > watched), "repeat": accuracy(lists, wanted.multiply(watched))}
    return {f"{metric}_{part}": values[metric] for part, values in parts.items() for metric in ("hr", "ndcg")}


def hit_shares(lists: Ints, wanted: sparse.csr_array, item_clusters: Ints) -> dict[str, float]:
    of_hits = item_clusters[lists[hits(lists, wanted)]]
    return {f"{name}_hits": mean(of_hits == index) for index, name in enumerate(ITEM_CLUSTERS)}


def true_positive_rates(lists: Ints, wanted: sparse.csr_array, groups: Groups) -> Floats:
    """For each group, the chance that one of its items is in the list of a user who wants it."""
    n_items = wanted.shape[1]
    listed = np.bincount(lists.compress(hits(lists, wanted).ravel()), minlength=n_items)
    return group_rates(listed, np.bincount(wanted.indices, minlength=n_items), groups)


def reo(lists: Ints, wanted: sparse.csr_array, groups: Groups) -> float:
    return disparity(true_positive_rates(lists, wanted, groups))
