"""How consumption is spread over the catalogue."""

import numpy as np

from simrec.core.arrays import Bools, Ints
from simrec.data import ITEM_CLUSTERS, Providers, top10_share
from simrec.metrics.summaries import gini, mean, ratio


def concentration(consumed: Ints, item_clusters: Ints, available: Bools) -> dict[str, float]:
    counts = np.bincount(consumed, minlength=len(item_clusters))
    return {
        "top10_share": top10_share(counts) if len(consumed) else np.nan,
        "consumed_gini": gini(counts[available]),
        "consumed_coverage": mean(counts[available] > 0) if len(consumed) else np.nan,
        **{
            f"{name}_share": ratio(counts[item_clusters == index].sum(), len(consumed))
            for index, name in enumerate(ITEM_CLUSTERS)
        },
    }


def by_provider(slots: Ints, consumed: Ints, providers: Providers, available: Bools) -> dict[str, float]:
    """From each item's list slots and events. Providers with nothing on offer do not count."""
    offering = providers.totals(available) > 0
    listed, taken = (providers.totals(counts)[offering] for counts in (slots, consumed))
    return {
        "provider_gini": gini(listed),
        "provider_consumed_gini": gini(taken),
        "top_provider_share": ratio(taken.max(initial=0), taken.sum()),
    }
