"""The values that each metric can take. A t-interval knows nothing of them."""

from math import inf

SHARES = (
    *("hr", "precision", "recall", "hr_first", "hr_repeat", "blockbuster_hits", "diverse_hits", "niche_hits"),
    *("agg_div", "list_share", "fallback_share", "top10_share", "consumed_coverage"),
    *("blockbuster_share", "diverse_share", "niche_share"),
    *("new_item_share", "good_items_found", "retention", "top_provider_share"),
)
"""The metrics that are read as percentages."""

_OTHERS_UP_TO_ONE = (
    *("f1", "ndcg", "ndcg_first", "ndcg_repeat", "arp", "novelty", "list_similarity", "diversity", "gini"),
    *("taste_ndcg", "consumed_gini", "data_quality", "overlap", "provider_gini", "provider_consumed_gini"),
)
_BOUNDS = {
    **dict.fromkeys(SHARES + _OTHERS_UP_TO_ONE, (0.0, 1.0)),
    **dict.fromkeys(("eoe", "eoe_taste", "taste_shift"), (0.0, 2.0)),
    **dict.fromkeys(("rsp", "reo", "consumption", "visits", "new_item_wait", "communities"), (0.0, inf)),
    "modularity": (-0.5, 1.0),
}


def bounds_of(metric: str) -> tuple[float, float]:
    """Return the lowest and the highest value of a metric. Those of a plug-in are not known, and so infinite."""
    return _BOUNDS.get(metric, (-inf, inf))
