"""Metrics of lists and of consumption. A new one is a `Metric` in a file here, and a line in `registry.py`."""

from simrec.metrics.fairness import listing_rates, true_positive_rates
from simrec.metrics.metric import Metric, Stage, Unit
from simrec.metrics.plugin import Lists, PluginMetricSettings
from simrec.metrics.registry import METRICS, measure
from simrec.metrics.rows import row_metrics, row_plays
from simrec.metrics.shares import PLAY_SHARE, group_of, group_shares, share_metrics
from simrec.metrics.summaries import mean, ratio, slot_counts
from simrec.metrics.variety import list_diversities, list_similarities
from simrec.metrics.views import ArmEnd, OfflineLists, Popularity, RoundLists, ServedLists

__all__ = [
    "METRICS",
    "PLAY_SHARE",
    "ArmEnd",
    "Lists",
    "Metric",
    "OfflineLists",
    "PluginMetricSettings",
    "Popularity",
    "RoundLists",
    "ServedLists",
    "Stage",
    "Unit",
    "group_of",
    "group_shares",
    "list_diversities",
    "list_similarities",
    "listing_rates",
    "mean",
    "measure",
    "ratio",
    "row_metrics",
    "row_plays",
    "share_metrics",
    "slot_counts",
    "true_positive_rates",
]
