"""Metrics of what a log gives the models to learn from."""

from simrec.metrics.metric import NO_AGENTS, NO_LISTS, SHARE, Metric, Unit
from simrec.metrics.summaries import mean, ratio

METRICS = [
    Metric(
        name="fallback_share",
        label="Fallback share",
        better="lower",
        unit=SHARE,
        meaning="Share of lists that the fallback made, as the model knew nothing of the user.",
        empty_when=NO_LISTS,
        stages=("test", "round"),
        measure=lambda lists: ratio((lists.requests * lists.falls_back).sum(), lists.requests.sum()),
        is_main=True,
        figure="trend",
    ),
    Metric(
        name="data_quality",
        label="Log as training data",
        better="higher",
        unit=Unit(0.0, 1.0, "percent"),
        meaning="Match to taste of one fixed reference model, trained on the log that the arm leaves behind.",
        empty_when=NO_AGENTS,
        stages=("end",),
        measure=lambda end: mean(end.reference_match),
        plain="log's worth as training data",
        is_main=True,
        rests_on_tastes=True,
    ),
]
