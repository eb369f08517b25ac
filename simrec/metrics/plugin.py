"""A metric of the user's own: any function from `Lists` to a number."""

import copy
import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Literal

from scipy import sparse

from simrec.core.arrays import Ints
from simrec.core.plugins import PluginSettings
from simrec.metrics.glossary import Metric


@dataclass(frozen=True)
class Lists:
    """The lists of one population of users."""

    items: Ints
    """Users x k item indices, best first; -1 is an empty slot."""
    wanted: sparse.csr_array
    """Users x items: held-out items offline, and each agent's best possible list in the loop."""
    training_counts: Ints
    """For each item, its events in training."""
    item_ids: tuple[str, ...]
    """For each item, the log's own id."""


class PluginMetricSettings(PluginSettings):
    kind = "metric"

    better: Literal["higher", "lower", "neither"] = "neither"

    def check(self) -> None:
        target = self.target
        with self.guarded("taking the lists and its settings"):
            inspect.signature(target).bind(None, **self.options)

    def describe(self, label: str) -> Metric:
        return Metric(label, self.better, f"Computed by {self.name}.", "it gave None, or these users got no list")

    def measure(self, lists: Lists) -> float:
        if not len(lists.items):
            return math.nan
        target = self.target
        with self.guarded("measuring"):
            value = target(copy.deepcopy(lists), **self.options)
        if value is None:
            return math.nan
        if not isinstance(value, Real):
            raise self.fault(f"gave {type(value).__name__}{getattr(value, 'shape', '')}, and not one number")
        if not math.isfinite(value):
            raise self.fault(f"gave {float(value)}; where there is no value, return None")
        return float(value)


def own_metrics(metrics: Mapping[str, PluginMetricSettings], lists: Lists) -> dict[str, float]:
    return {name: metric.measure(lists) for name, metric in metrics.items()}
