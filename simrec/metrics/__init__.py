"""Metrics of lists and of consumption. One that has no value is NaN, and METRICS says why."""

from simrec.metrics.accuracy import accuracy, reo
from simrec.metrics.consumption import concentration
from simrec.metrics.exposure import error_of_exposure, exposure, slot_counts
from simrec.metrics.glossary import METRICS, Metric
from simrec.metrics.summaries import mean, ratio
from simrec.metrics.variety import list_diversities, list_similarities

__all__ = [
    "METRICS",
    "Metric",
    "accuracy",
    "concentration",
    "error_of_exposure",
    "exposure",
    "list_diversities",
    "list_similarities",
    "mean",
    "ratio",
    "reo",
    "slot_counts",
]
