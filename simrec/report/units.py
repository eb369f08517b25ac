"""The values that a metric can take."""

from simrec.dynamics import ALL_METRICS
from simrec.metrics.metric import NUMBER, Unit


def unit_of(metric: str) -> Unit:
    """Return a metric's unit. Nothing is known about that of a plug-in."""
    return ALL_METRICS[metric].unit if metric in ALL_METRICS else NUMBER


def bounds_of(metric: str) -> tuple[float, float]:
    """Return the lowest and the highest value that a metric can take."""
    return unit_of(metric).bounds
