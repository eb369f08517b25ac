"""The expected exposure loss and its two parts. `exposure_parts.py` defines them."""

from simrec.metrics.metric import NON_NEGATIVE, NUMBER, Metric
from simrec.metrics.summaries import mean
from simrec.metrics.views import OfflineLists


def _loss(lists: OfflineLists) -> float:
    parts = lists.exposure_parts
    return mean(parts.disparity - parts.relevance + parts.target)


_NO_TEST = "none of these users has a test item"

METRICS = [
    Metric(
        name="ee_loss",
        label="Expected exposure loss",
        better="lower",
        unit=NUMBER,
        meaning="The squared distance between the items' expected exposure to a user and an ideal policy's.",
        empty_when=_NO_TEST,
        stages=("test",),
        measure=_loss,
    ),
    Metric(
        name="ee_disparity",
        label="Expected exposure disparity",
        better="lower",
        unit=NON_NEGATIVE,
        meaning="How much a user's attention goes to the same few items in every draw of their list.",
        empty_when=_NO_TEST,
        stages=("test",),
        measure=lambda lists: mean(lists.exposure_parts.disparity),
    ),
    Metric(
        name="ee_relevance",
        label="Expected exposure relevance",
        better="higher",
        unit=NON_NEGATIVE,
        meaning="How much of a user's attention goes to the items that an ideal policy would show.",
        empty_when=_NO_TEST,
        stages=("test",),
        measure=lambda lists: mean(lists.exposure_parts.relevance),
    ),
]
