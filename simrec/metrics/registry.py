"""The list of built-in metrics, and measuring all of them."""

from collections.abc import Collection, Mapping
from importlib import import_module

from simrec.metrics.metric import Metric, Stage
from simrec.metrics.plugin import PluginMetricSettings
from simrec.metrics.views import ArmEnd, ServedLists

_MODULES = (
    "accuracy",
    "engagement",
    "exposure",
    "long_tail",
    "expected_exposure",
    "variety",
    "fairness",
    "concentration",
    "training_data",
    "providers",
)
"""The files of this package that have a list called METRICS. Tables show the metrics in this order."""

METRICS: dict[str, Metric] = {
    metric.name: metric for module in _MODULES for metric in import_module(f"simrec.metrics.{module}").METRICS
}
"""By name. The dynamics have further ones of their own."""


def measure(
    view: ServedLists | ArmEnd,
    stage: Stage,
    plugins: Mapping[str, PluginMetricSettings] | None = None,
    has: Collection[str] = (),
    is_segment: bool = False,
) -> dict[str, float]:
    """Return the value of every metric of a stage, by name.

    Args:
        view: What is measured, for one group of users.
        stage: Which metrics to measure.
        plugins: The scenario's own metrics, by name.
        has: What the data has, of the things that a metric may need.
        is_segment: Whether the group is a segment of viewers, which has only some metrics.
    """
    own = [settings.describe(name) for name, settings in (plugins or {}).items()]
    return {
        metric.name: metric.measure(view)
        for metric in (*METRICS.values(), *own)
        if metric.measure and stage in metric.stages and metric.needs in (None, *has)
        if metric.is_by_segment or not is_segment
    }
