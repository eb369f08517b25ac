"""Metrics of how list slots and consumption are shared among those who supply the items."""

from simrec.core.arrays import Floats, Ints
from simrec.metrics.metric import INDEX, NO_LISTS, NOTHING_CONSUMED, SHARE, Metric
from simrec.metrics.summaries import gini, ratio
from simrec.metrics.views import RoundLists


def _by_provider(counts: Ints, lists: RoundLists) -> Floats:
    """Sum the items' counts for each provider that has an available item."""
    assert lists.providers is not None
    return lists.providers.totals(counts)[lists.providers.totals(lists.available) > 0]


def _top_provider_share(lists: RoundLists) -> float:
    events = _by_provider(lists.consumed_counts, lists)
    return ratio(events.max(initial=0), events.sum())


METRICS = [
    Metric(
        name="provider_gini",
        label="Gini of providers' exposure",
        better="lower",
        unit=INDEX,
        meaning="0 when all providers get as many list slots, near 1 when few get them all.",
        empty_when=NO_LISTS,
        stages=("round",),
        measure=lambda lists: gini(_by_provider(lists.slot_counts, lists)),
        needs="providers",
        plain="inequality of listing among providers",
        is_main=True,
        figure="trend",
    ),
    Metric(
        name="provider_consumed_gini",
        label="Gini of providers' consumption",
        better="lower",
        unit=INDEX,
        meaning="0 when all providers' items are consumed as often, near 1 when few providers' are.",
        empty_when=NOTHING_CONSUMED,
        rests_on_plays=True,
        stages=("round",),
        measure=lambda lists: gini(_by_provider(lists.consumed_counts, lists)),
        needs="providers",
        plain="inequality of plays among providers",
    ),
    Metric(
        name="top_provider_share",
        label="Top provider's share",
        better="lower",
        unit=SHARE,
        meaning="Share of a round's consumption that went to its biggest provider.",
        empty_when=NOTHING_CONSUMED,
        rests_on_plays=True,
        stages=("round",),
        measure=_top_provider_share,
        needs="providers",
        figure="trend",
    ),
]
