"""Each declared group's share of plays and of list slots. A run has these two metrics for every such group."""

from collections.abc import Sequence

from simrec.data import Groups
from simrec.metrics.metric import NO_LISTS, NOTHING_CONSUMED, SHARE, Metric
from simrec.metrics.summaries import ratio
from simrec.metrics.views import RoundLists

PLAY_SHARE = "play_share:"
SLOT_SHARE = "slot_share:"
"""A metric's name is one of these two, followed by the group as `COLUMN=VALUE`."""
_KINDS = {PLAY_SHARE: ("plays", NOTHING_CONSUMED), SLOT_SHARE: ("list slots", NO_LISTS)}


def group_shares(lists: RoundLists, groups: Groups) -> dict[str, float]:
    """Return both shares of every group, by the metric's name."""
    return {
        prefix + name: ratio(of_group, counts.sum())
        for prefix, counts in ((PLAY_SHARE, lists.consumed_counts), (SLOT_SHARE, lists.slot_counts))
        for name, of_group in zip(groups.names, counts @ groups.members, strict=True)
    }


def share_metrics(groups: Sequence[str]) -> dict[str, Metric]:
    """Return the metrics of these groups by name, with all shares of plays first."""
    return {
        prefix + group: Metric(
            name=prefix + group,
            label=f"Share of {what} for {in_words(group)}",
            better="neither",
            unit=SHARE,
            meaning=f"Share of {what} that went to the items of the group {group}.",
            empty_when=empty_when,
            stages=("round",),
            in_segments=True,
            rests_on_plays=prefix == PLAY_SHARE,
        )
        for prefix, (what, empty_when) in _KINDS.items()
        for group in groups
    }


def group_of(metric: str) -> str | None:
    """Return the group whose share a metric's name stands for, or None if it is another metric."""
    return next((metric.removeprefix(prefix) for prefix in _KINDS if metric.startswith(prefix)), None)


def in_words(group: str) -> str:
    """Return a group or a segment for a reader, such as `Drama (genre)` for `genre=Drama`."""
    column, _, value = group.partition("=")
    return f"{value} ({column})"
