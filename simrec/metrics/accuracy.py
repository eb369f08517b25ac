"""Lists against the items that their users turned out to want."""

import numpy as np
from scipy import sparse

from simrec.base.arrays import Ints
from simrec.data import Groups
from simrec.metrics.summaries import disparity, mean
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


def reo(lists: Ints, wanted: sparse.csr_array, groups: Groups) -> float:
    n_items = wanted.shape[1]
    listed = np.bincount(lists[hits(lists, wanted)], minlength=n_items)
    return disparity(listed, np.bincount(wanted.indices, minlength=n_items), groups)
