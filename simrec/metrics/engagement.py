"""Metrics of how well simulated agents are served: how much they consume, and how much they like it."""

from simrec.metrics.metric import AMOUNT, NOTHING_CONSUMED, NUMBER, SHARE, Metric, Unit
from simrec.metrics.summaries import mean, ratio

METRICS = [
    Metric(
        name="consumption",
        label="Consumption",
        better="higher",
        unit=AMOUNT,
        meaning="Items consumed per visit.",
        empty_when="these agents made no visit",
        stages=("round",),
        measure=lambda lists: ratio(len(lists.consumed), lists.requests.sum()),
        headline="Consumption",
        in_terminal=True,
        figure="trend by cluster",
        per_agent=True,
    ),
    Metric(
        name="taste_ndcg",
        label="Match to taste",
        better="higher",
        unit=Unit(0.0, 1.0, "percent"),
        meaning="The appeal of an agent's list, as a share of that of its best possible list.",
        empty_when="these agents had nothing left to be offered",
        stages=("round",),
        measure=lambda lists: mean(lists.taste_match),
        headline="The lists' match to taste",
        in_terminal=True,
        figure="trend by cluster",
        per_agent=True,
        rests_on_tastes=True,
    ),
    Metric(
        name="appeal",
        label="Appeal of what was consumed",
        better="higher",
        unit=NUMBER,
        meaning="Log of how much more agents liked what they consumed than their average item.",
        empty_when=NOTHING_CONSUMED,
        stages=("round",),
        measure=lambda lists: mean(lists.appeal),
        per_agent=True,
        rests_on_tastes=True,
    ),
    Metric(
        name="list_share",
        label="Taken from the list",
        better="neither",
        unit=SHARE,
        meaning="Share of consumption that came from the list.",
        empty_when=NOTHING_CONSUMED,
        stages=("round",),
        measure=lambda lists: mean(lists.from_list),
        per_agent=True,
    ),
]
