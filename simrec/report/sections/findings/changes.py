"""One arm's effect on one metric, over the worlds, and its size in words."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simrec.report.intervals import Interval, change_bounds, signed_range
from simrec.report.selections import levels_by_world
from simrec.report.units import bounds_of, unit_of
from simrec.store import BASE_WORLD, Results
from simrec.store.verdicts import judged_effects, stated_verdicts

_MOST_DECIMALS = 6


@dataclass(frozen=True)
class Change:
    """One arm's effect on one metric, in every world."""

    metric: str
    by_world: pd.DataFrame
    """A row for each world: the `difference`, its interval from `low` to `high`, and the baseline's `level`."""
    verdicts: pd.DataFrame
    """Its rows of the verdicts table."""
    n_replicates: int
    is_forecast: bool = False
    """Whether the base world's row holds the forecast's median and range."""

    @property
    def verdict(self) -> str:
        return self.verdicts["verdict"].iloc[0]

    @property
    def signs(self) -> pd.Series:
        """The direction in each world: 1 for a clear rise, -1 for a clear fall, and 0 where it may be chance."""
        return (self.by_world["low"] > 0).astype(int) - (self.by_world["high"] < 0).astype(int)

    @property
    def is_relative(self) -> bool:
        """Whether it is given as a percentage of the baseline's level, which must then not be 0."""
        return unit_of(self.metric).change_in == "percent" and bool(self.by_world["level"].all())

    @property
    def unit(self) -> str:
        """What follows the number in a sentence."""
        if unit_of(self.metric).change_in == "points":
            return " points"
        return "%" if self.is_relative else ""

    @property
    def decimals(self) -> int:
        """The usual number for its unit, or more where the largest clear change would otherwise read as 0."""
        usual = 1 if self.unit else 2
        sizes = [abs(self.interval(world).mean) for world in self.signs.index[self.signs != 0]]
        if not any(sizes):
            return usual
        return min(max(usual, -math.floor(math.log10(max(sizes)))), _MOST_DECIMALS)

    def interval(self, world: str = BASE_WORLD) -> Interval:
        """Return the change in one world, in its `unit`."""
        difference, low, high, level = self.by_world.loc[world, ["difference", "low", "high", "level"]]
        # A forecast's worlds have levels of their own, so the base world's level does not bound its range.
        bounds = change_bounds(self.metric, math.nan if self.is_forecast and world == BASE_WORLD else level)
        interval = Interval.within(difference, low, high, bounds)
        if unit_of(self.metric).change_in == "points":
            return interval.scaled(100)
        return interval.scaled(100 / level) if self.is_relative else interval

    def size(self, world: str = BASE_WORLD) -> str:
        """Return the change in one world as text, such as `-2.0 points`."""
        return f"{self.interval(world).mean:+.{self.decimals}f}{self.unit}"

    def brackets(self) -> str:
        """Return the interval of the change in the base world, as it follows the change in a sentence."""
        interval = self.interval()
        if self.is_forecast and not math.isnan(interval.low):
            return f" [{signed_range(interval.low, interval.high, self.decimals, self.unit)}]"
        return interval.in_brackets(self.n_replicates, self.decimals, self.unit)

    def in_doubt(self) -> str:
        """Return the change in the base world with why its sign is not sure, as it follows `changes by`."""
        return self.size() + (self.brackets() if self.is_forecast else ", which may be chance")

    def movement(self) -> str:
        """Return the change in the base world as a predicate, such as `falls from 12.0% to 9.0%`."""
        before, difference = self.by_world.loc[BASE_WORLD, ["level", "difference"]]
        verb = "rises" if difference > 0 else "falls"
        if self.is_relative:
            return f"{verb} by {abs(self.interval().mean):.{self.decimals}f}%"
        number = f".{self.decimals}%" if unit_of(self.metric).change_in == "points" else f".{self.decimals}f"
        return f"{verb} from {before:{number}} to {np.clip(before + difference, *bounds_of(self.metric)):{number}}"


def changes_by_arm(results: Results) -> dict[str, dict[str, Change]]:
    """Return each arm's effects on all agents, by metric."""
    levels = levels_by_world(results)
    verdicts = stated_verdicts(results).query("users == 'all'").groupby(["arm", "metric"])
    changes: dict[str, dict[str, Change]] = {}
    for (arm, metric), rows in judged_effects(results).query("users == 'all'").groupby(["arm", "metric"], sort=False):
        by_world = rows.set_index("world")[["difference", "low", "high"]]
        by_world["level"] = [levels[world].get(metric, math.nan) for world in by_world.index]
        change = Change(
            metric, by_world, verdicts.get_group((arm, metric)), results.simulation.replicates, results.has_forecast
        )
        changes.setdefault(arm, {})[metric] = change
    return changes
