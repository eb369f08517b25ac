"""Whether an effect holds in every world, depends on an assumption, or is unclear."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simrec.store.results import BASE_WORLD, table


class _Effect(NamedTuple):
    difference: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """0 within chance, and where there is no interval."""
        return int(self.low > 0) - int(self.high < 0)

    def contradicts(self, other: "_Effect") -> bool:
        """Whether the other is a clear effect, and this is clearly not that one."""
        return other.sign not in (0, self.sign) and (other.difference < self.low or other.difference > self.high)


def verdicts_of(effects: pd.DataFrame, worlds: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """A row for each effect, or for each assumption that it depends on. `worlds` is the manifest's calibration."""
    rows = []
    for (arm, users, metric), found in effects.groupby(["arm", "users", "metric"], sort=False):
        by_world = {row.world: _Effect(row.difference, row.low, row.high) for row in found.itertuples()}
        row = {"arm": arm, "users": users, "metric": metric}
        row |= {"lowest": found["difference"].min(), "highest": found["difference"].max()}
        depends = [row | {"verdict": "depends"} | each for each in _dependences(by_world, worlds)]
        signs = {effect.sign for effect in by_world.values()}
        rows += depends or [row | {"verdict": "holds" if signs in ({1}, {-1}) else "unclear"}]
    return table("verdicts", rows)


def _dependences(effects: Mapping[str, _Effect], worlds: Mapping[str, Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    lines: dict[str, dict[Any, _Effect]] = {}
    for name, world in worlds.items():
        if name != BASE_WORLD:
            lines.setdefault(world["assumption"], {world["base"]: effects[BASE_WORLD]})[world["value"]] = effects[name]
    signs = {effect.sign for effect in effects.values()}
    for assumption, line in lines.items():
        opposed = {1, -1} <= signs and {effect.sign for effect in line.values()} - {0, effects[BASE_WORLD].sign}
        if opposed or any(one.contradicts(other) for one in line.values() for other in line.values()):
            is_number = all(isinstance(value, int | float) and not isinstance(value, bool) for value in line)
            yield {"assumption": assumption, "break_even": _break_even(line) if is_number else np.nan}


def _break_even(line: Mapping[float, _Effect]) -> float:
    """Where a straight line between neighbouring worlds crosses 0, if one does."""
    points = sorted((value, effect.difference) for value, effect in line.items())
    for (left, at_left), (right, at_right) in pairwise(points):
        if at_left * at_right < 0:
            return left + (right - left) * at_left / (at_left - at_right)
    return np.nan
