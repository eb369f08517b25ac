"""The values that a metric can take, and which way is better."""

from simrec.dynamics import ALL_METRICS
from simrec.metrics.metric import NUMBER, Metric, Unit


def unit_of(metric: str) -> Unit:
    """Return a metric's unit. Nothing is known about that of a plug-in."""
    return ALL_METRICS[metric].unit if metric in ALL_METRICS else NUMBER


def bounds_of(metric: str) -> tuple[float, float]:
    """Return the lowest and the highest value that a metric can take."""
    return unit_of(metric).bounds


def gain_sign(metric: Metric) -> int:
    """Return 1 if a rise in the metric is a gain, -1 if a fall is, and 0 if neither is."""
    return {"higher": 1, "lower": -1, "neither": 0}[metric.better]
