"""How consumption is spread over the catalogue."""

import numpy as np

from simrec.base.arrays import Bools, Ints
from simrec.data import ITEM_CLUSTERS, top10_share
from simrec.metrics.summaries import gini, mean, ratio


def concentration(consumed: Ints, item_clusters: Ints, on_offer: Bools) -> dict[str, float]:
    counts = np.bincount(consumed, minlength=len(item_clusters))
    return {
        "top10_share": top10_share(counts) if len(consumed) else np.nan,
        "consumed_gini": gini(counts[on_offer]),
        "consumed_coverage": mean(counts[on_offer] > 0) if len(consumed) else np.nan,
        **{
            f"{name}_share": ratio(counts[item_clusters == index].sum(), len(consumed))
            for index, name in enumerate(ITEM_CLUSTERS)
        },
    }
