"""One arm's effect on one metric, with its range and its verdict, as the report writes it."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simrec.metrics import Metric
from simrec.report.intervals import Interval
from simrec.store import BASE_WORLD, Results
from simrec.store.decision import breadth_metric
from simrec.store.verdicts import EFFECT_KEYS, judged_effects, stated_verdicts

_MOST_DECIMALS = 6


@dataclass(frozen=True)
class Change:
    """An effect. Its range is the forecast's or else the 95% interval, and also covers any other world's."""

    metric: Metric
    level: float
    """The baseline's own value in the base world."""
    difference: Interval
    """In the metric's own unit."""
    verdict: str
    depends_on: tuple[tuple[str, float], ...]
    """Each assumption on which the effect depends, with its break-even value or NaN."""

    @property
    def sign(self) -> int:
        """1 for a rise and -1 for a fall that can be relied on, and otherwise 0."""
        return int(np.sign(self.difference.mean)) if self.verdict in ("holds", "clear") else 0

    def in_percent(self) -> Interval:
        """Return the change as a percentage of the baseline's level. It is NaN unless that level is above 0."""
        percent = self.difference.scaled(100 / self.level if self.level > 0 else math.nan)
        # A range may come from a world with a higher level, but nothing falls by more than all of itself.
        return percent if self.metric.unit.lowest < 0 else percent.clipped(-100, math.inf)

    def new_level(self) -> Interval:
        """Return the arm's own value, which is the baseline's level plus the change."""
        change = self.difference
        mean, low, high = (self.level + each for each in (change.mean, change.low, change.high))
        return replace(change, mean=mean, low=low, high=high).clipped(*self.metric.unit.bounds)

    def text(self, plain: bool = False, between: str = " ") -> str:
        """Return the change with its range, such as `-2.0 points [-3.1 to -0.8]`.

        Args:
            plain: Whether to give a percentage in the place of a unit that only an expert knows.
            between: What stands before the range.
        """
        kind = self.metric.unit.change_in
        if kind == "points":
            interval, unit = self.difference.scaled(100), " points"
        elif (kind == "percent" or plain) and self.level > 0:
            interval, unit = self.in_percent(), "%"
        else:
            interval, unit = self.difference, ""
        size = np.nanmax(np.abs([interval.mean, interval.low, interval.high, 0]))
        # The largest number has two digits, and the ends of a narrow range still differ.
        decimals = 1 - math.floor(math.log10(size)) if size else 0
        if 1e-3 * size < interval.high - interval.low:
            decimals = max(decimals, -math.floor(math.log10(interval.high - interval.low)))
        return interval.text(min(max(decimals, 0), _MOST_DECIMALS), "+", unit, between)


class Changes:
    """This looks up the effects of one run."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._effects = judged_effects(results).dropna(subset="difference")
        self._verdicts = stated_verdicts(results)
        self._effect_rows = self._effects.groupby(EFFECT_KEYS).indices
        self._verdict_rows = self._verdicts.groupby(EFFECT_KEYS).indices

    def of(self, arm: str, metric: str, users: str = "all") -> Change | None:
        """Return an effect, or None if it has no value in the base world."""
        key = (arm, users, metric)
        by_world = {row.world: row for row in self._effects.iloc[self._effect_rows.get(key, [])].itertuples()}
        if BASE_WORLD not in by_world:
            return None
        base = by_world[BASE_WORLD]
        described = self._results.glossary[metric]
        own_ends = np.array([(row.low, row.difference, row.high) for row in by_world.values()])
        levels = np.array([[row.level] for row in by_world.values()])
        restated, _ = described.unit.at_base_level(own_ends, levels, base.level)
        ends = pd.Series(restated.ravel())
        # Two replicates can agree by chance, above all on a count. That does not make the change exact.
        is_chance_agreement = self._results.simulation.replicates == 2 and base.difference and ends.nunique() == 1
        # Other worlds have levels of their own, so the base world's level does not bound a range over them.
        is_one_world = len(by_world) == 1 and not self._results.has_forecast
        bounds = described.unit.change_bounds(base.level if is_one_world else math.nan)
        difference = Interval.within(base.difference, ends.min(), ends.max(), bounds)
        is_too_wide = (difference.is_too_wide or bool(is_chance_agreement)) and not self._results.has_forecast
        verdicts = self._verdicts.iloc[self._verdict_rows[key]]
        depends_on = verdicts.dropna(subset="assumption")[["assumption", "break_even"]].itertuples(False, None)
        difference = replace(difference, is_too_wide=is_too_wide)
        return Change(described, base.level, difference, verdicts["verdict"].iloc[0], tuple(depends_on))

    def broadens(self, arm: str, users: str = "all") -> bool:
        """Return whether viewing clearly broadens under an arm. Without that, wider lists are no gain."""
        change = self.of(arm, breadth_metric(self._results), users)
        return change is not None and change.sign > 0


def about_ranges(results: Results) -> str:
    """Say what the brackets after a change stand for."""
    if results.has_forecast:
        return "Brackets are 90% ranges, over chance and what a log cannot tell."
    if len(results.worlds) > 1:
        return "Brackets cover chance and every assumption that was tried."
    if results.simulation.replicates == 1:
        return "With one replicate there are no ranges, and any change may be chance."
    return "Brackets are 95% intervals. They cover only chance, as no assumption was varied."
