"""A metric of the user's own: any function from `Lists` to a number."""

import copy
import inspect
import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal

from scipy import sparse

from simrec.core.arrays import Ints
from simrec.core.plugins import PluginSettings
from simrec.metrics.metric import EVERYWHERE, NO_LISTS, NUMBER, Metric
from simrec.metrics.views import RoundLists, ServedLists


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
    plays: Ints | None = None
    """In the loop, each item's number of plays by these agents in the round. Offline it is None."""


class PluginMetricSettings(PluginSettings):
    """A function of the user's own that is measured like a built-in metric."""

    kind = "metric"

    better: Literal["higher", "lower", "neither"] = "neither"
    """Which way is a gain. The report calls a clear change the other way a cost."""

    def check(self) -> None:
        target = self.target
        with self.guarded("taking the lists and its settings"):
            inspect.signature(target).bind(None, **self.options)

    def describe(self, name: str) -> Metric:
        """Return this plug-in as a metric like any other, under the name that the scenario gives it."""
        return Metric(
            name=name,
            label=name,
            better=self.better,
            unit=NUMBER,
            meaning=f"Computed by {self.name}.",
            empty_when=f"it gave None, or {NO_LISTS}",
            stages=EVERYWHERE,
            measure=self._measure_served,
            plain=name.replace("_", " "),
            is_main=True,
            in_segments=True,
        )

    def _measure_served(self, lists: ServedLists) -> float:
        plays = lists.consumed_counts if isinstance(lists, RoundLists) else None
        return self.measure(Lists(lists.items, lists.wanted, lists.popularity.counts, lists.item_ids, plays))

    def measure(self, lists: Lists) -> float:
        """Call the function on a copy of the lists, and return its value, or NaN for None."""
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
