"""Metrics of lists and of consumption. One that has no value is NaN, and METRICS says why."""

from simrec.metrics.accuracy import accuracy, first_and_repeat_accuracy, hit_shares, reo, true_positive_rates
from simrec.metrics.bounds import SHARES, bounds_of
from simrec.metrics.consumption import by_provider, concentration
from simrec.metrics.exposure import Popularity, error_of_exposure, exposure, listing_rates, slot_counts
from simrec.metrics.glossary import LEAST_SUPPORT, METRICS, SIMULATED, Metric
from simrec.metrics.plugin import Lists, PluginMetricSettings, own_metrics
from simrec.metrics.summaries import mean, ratio
from simrec.metrics.variety import list_diversities, list_similarities

__all__ = [
    "LEAST_SUPPORT",
    "METRICS",
    "SHARES",
    "SIMULATED",
    "Lists",
    "Metric",
    "PluginMetricSettings",
    "Popularity",
    "accuracy",
    "bounds_of",
    "by_provider",
    "concentration",
    "error_of_exposure",
    "exposure",
    "first_and_repeat_accuracy",
    "hit_shares",
    "list_diversities",
    "list_similarities",
    "listing_rates",
    "mean",
    "own_metrics",
    "ratio",
    "reo",
    "slot_counts",
    "true_positive_rates",
]
