"""The verdict on each effect, and whether a run has the evidence to give verdicts at all."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simrec.ranking import LEAST_TESTED_USERS
from simrec.store.results import Results, table
from simrec.store.worlds import BASE_WORLD, WorldRecord

MOST_WHOLE_LISTS = 0.5
"""Where more than this share of the lists leave no candidate out, nothing is claimed from the lists."""


class _Effect(NamedTuple):
    """An arm's difference from the baseline in one world, with its confidence interval."""

    difference: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """The sign of the whole interval. It is 0 if the interval includes 0, or if there is none."""
        return int(self.low > 0) - int(self.high < 0)

    def contradicts(self, other: "_Effect") -> bool:
        """Return whether the other has a clear sign that this lacks, and a difference outside this one's interval."""
        return other.sign not in (0, self.sign) and (other.difference < self.low or other.difference > self.high)


def verdicts_of(effects: pd.DataFrame, worlds: Mapping[str, WorldRecord]) -> pd.DataFrame:
    """Return a row for each effect, or for each assumption that it depends on.

    An effect `holds`, `depends` or is `unclear`. A single world cannot show that one holds, only that it is `clear`.
    """
    verdict_if_clear = "holds" if len(worlds) > 1 else "clear"
    rows = []
    for (arm, users, metric), found in effects.groupby(["arm", "users", "metric"], sort=False):
        by_world = {row.world: _Effect(row.difference, row.low, row.high) for row in found.itertuples()}
        common = {
            "arm": arm,
            "users": users,
            "metric": metric,
            "lowest": found["difference"].min(),
            "highest": found["difference"].max(),
        }
        dependences = list(_dependences(by_world, worlds))
        if dependences:
            rows += [common | {"verdict": "depends"} | dependence for dependence in dependences]
        else:
            is_clear_everywhere = _signs(by_world.values()) in ({1}, {-1})
            rows.append(common | {"verdict": verdict_if_clear if is_clear_everywhere else "unclear"})
    return table("verdicts", rows)


def stated_verdicts(results: Results) -> pd.DataFrame:
    """Return the verdicts that the run's evidence supports. Without enough, each is `withheld`."""
    verdicts = results.verdicts
    if not supports_verdicts(results):
        withheld = verdicts.drop_duplicates(["arm", "users", "metric"], ignore_index=True)
        return table("verdicts", withheld.assign(verdict="withheld", assumption=None, break_even=np.nan))
    if len(results.worlds) == 1:
        # A stored table may say `holds` of a single world.
        return verdicts.replace({"verdict": {"holds": "clear"}})
    return verdicts


def supports_verdicts(results: Results) -> bool:
    """Return whether the agents could be checked against enough users, and the loop's lists left something out."""
    return not has_too_few_users(results) and whole_list_share(results) <= MOST_WHOLE_LISTS


def has_too_few_users(results: Results, validation: bool = False) -> bool:
    """Return whether too few users have a test event, or a validation event, for anything to be claimed."""
    if not results.scenario.has_log:
        return False
    data = results.dataset
    count = data.get("validation_users") if validation else data.get("tested_users", {}).get("all")
    if count is None:
        # Where a folder does not count the users, they are at most as many as their events.
        count = data.get("split", {}).get("valid" if validation else "test", np.inf)
    return bool(count < LEAST_TESTED_USERS)


def whole_list_share(results: Results, offline_k: int | None = None) -> float:
    """Return the share of the lists that have room for every candidate: offline at that k, or else in the loop."""
    recorded = results.manifest.get("whole_lists", {}).get("loop" if offline_k is None else str(offline_k))
    if recorded is not None:
        return recorded
    k = results.scenario.served_k if offline_k is None else offline_k
    return float(k >= results.dataset.get("items", np.inf))


def _dependences(effects: Mapping[str, _Effect], worlds: Mapping[str, WorldRecord]) -> Iterator[dict[str, Any]]:
    """Yield each assumption on which an effect depends, with its break-even value. `effects` are given by world."""
    has_both_signs = {1, -1} <= _signs(effects.values())
    for assumption, by_value in _by_assumption(effects, worlds).items():
        signs_unlike_base = _signs(by_value.values()) - {0, effects[BASE_WORLD].sign}
        is_contradicted = any(one.contradicts(other) for one in by_value.values() for other in by_value.values())
        if (has_both_signs and signs_unlike_base) or is_contradicted:
            is_number = all(isinstance(value, int | float) and not isinstance(value, bool) for value in by_value)
            yield {"assumption": assumption, "break_even": _break_even(by_value) if is_number else np.nan}


def _by_assumption(effects: Mapping[str, _Effect], worlds: Mapping[str, WorldRecord]) -> dict[str, dict[Any, _Effect]]:
    """Return, for each assumption that was varied, the effect at each of its values, the base world's included."""
    by_assumption: dict[str, dict[Any, _Effect]] = {}
    for name, world in worlds.items():
        if variation := world.variation:
            by_value = by_assumption.setdefault(variation.key, {variation.base_value: effects[BASE_WORLD]})
            by_value[variation.value] = effects[name]
    return by_assumption


def _signs(effects: Iterable[_Effect]) -> set[int]:
    return {effect.sign for effect in effects}


def _break_even(by_value: Mapping[float, _Effect]) -> float:
    """Return the value at which a straight line between neighbouring worlds crosses 0, or NaN if none does."""
    points = sorted((value, effect.difference) for value, effect in by_value.items())
    for (left, at_left), (right, at_right) in pairwise(points):
        if at_left * at_right < 0:
            return left + (right - left) * at_left / (at_left - at_right)
    return np.nan
