"""The verdict on each effect, and whether a run has the evidence to give verdicts at all."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simrec.data import USER_CLUSTERS
from simrec.ranking import LEAST_TESTED_USERS
from simrec.store.checks import CHECKS, Outcome
from simrec.store.results import Results, table
from simrec.store.worlds import BASE_WORLD, WorldRecord

MOST_WHOLE_LISTS = 0.5
"""Where more than this share of the lists leave no candidate out, nothing is claimed from the lists."""
_MOST_CHANCE = 0.5  # of the variance of an effect that depends on assumptions
EFFECT_KEYS = ["arm", "users", "metric"]
"""The columns that name one effect."""
_OF_LISTS = ("heldout_hr", "policy_rank_tau", "policy_level_error")
_OF_TESTED_USERS = ("heldout_loglik", "backtest_loglik", "user_clusters", *_OF_LISTS)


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
    for (arm, users, metric), found in effects.groupby(EFFECT_KEYS, sort=False):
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


def with_forecast(verdicts: pd.DataFrame, forecast: pd.DataFrame) -> pd.DataFrame:
    """Return the forecast's verdicts. An effect that depends on a key of the sensitivity analysis keeps that verdict.

    An effect holds if its range is on one side of 0. Otherwise it depends if assumptions explain most of that range.
    """
    holds = forecast["low"] * forecast["high"] > 0
    depends = ~holds & (forecast["chance_share"] < _MOST_CHANCE)
    of_forecast = forecast.assign(
        verdict=np.select([holds, depends], ["holds", "depends"], "unclear"),
        assumption=forecast["assumption"].where(depends),
        break_even=forecast["break_even"].where(depends),
        lowest=forecast["low"],
        highest=forecast["high"],
    ).set_index(EFFECT_KEYS)
    dependences = verdicts[verdicts["verdict"] == "depends"].set_index(EFFECT_KEYS)
    is_overruled = of_forecast.index.isin(dependences.index) & ~depends.to_numpy()
    rows = pd.concat([of_forecast[~is_overruled], dependences]).reset_index()
    return table("verdicts", forecast[EFFECT_KEYS].merge(rows.drop_duplicates([*EFFECT_KEYS, "assumption"])))


def judged_effects(results: Results) -> pd.DataFrame:
    """Return the effects on which verdicts rest, with the baseline's `level`.

    A forecast, with its range, stands in the place of the base world.
    """
    effects = results.effects[results.effects["world"].isin(list(results.worlds))]
    if results.has_forecast:
        forecast = results.forecast.rename(columns={"median": "difference"}).assign(world=BASE_WORLD)
        effects = table("effects", pd.concat([forecast, effects[effects["world"] != BASE_WORLD]], ignore_index=True))
    return effects.join(results.levels, on=results.levels.index.names)


def drawn_effects(results: Results) -> pd.DataFrame:
    """Return the effects in the worlds that were drawn for a forecast, with the baseline's `level` in each."""
    effects = results.effects[results.effects["world"].isin(list(results.manifest.get("draws", ())))]
    return effects.join(results.levels, on=results.levels.index.names)


def stated_verdicts(results: Results) -> pd.DataFrame:
    """Return the verdicts that the run's evidence supports. The others are `withheld`."""
    verdicts = results.verdicts
    if len(results.worlds) == 1 and not results.has_forecast:
        verdicts = verdicts.replace({"verdict": {"holds": "clear"}})  # a stored table may say `holds` of a single world
    is_withheld = _is_undermined(results) if supports_verdicts(results) else pd.Series(True, verdicts.index)
    withheld = (
        verdicts[is_withheld]
        .drop_duplicates(EFFECT_KEYS)
        .assign(verdict="withheld", assumption=None, break_even=np.nan)
    )
    return table("verdicts", pd.concat([verdicts[~is_withheld], withheld]).sort_index().reset_index(drop=True))


def _is_undermined(results: Results) -> pd.Series:
    """Return, for each row of the verdicts, whether it rests on something that the agents get wrong."""
    verdicts = results.verdicts
    misjudged_arms = [arm for arm in verdicts["arm"].unique() if misjudged_pair(results, arm)]
    is_undermined = verdicts["arm"].isin(misjudged_arms) | verdicts["metric"].isin(unsupported_metrics(results))
    if check_flags(results).get("user_clusters") == "poor":
        is_undermined |= verdicts["users"].isin(USER_CLUSTERS)
    return is_undermined


def misjudged_pair(results: Results, arm: str) -> tuple[str, str] | None:
    """Return two policies that an arm's effects compare, and that the agents compare wrongly, or None."""
    compared = results.simulation.policies_compared(arm)
    return next(((one, other) for one, other in misjudged_pairs(results) if {one, other} in compared), None)


def misjudged_pairs(results: Results) -> list[list[str]]:
    """Return every pair of policies whose recalls the agents compare wrongly."""
    return results.manifest.get("misjudged", [])


def unsupported_metrics(results: Results) -> list[str]:
    """Return the metrics that rest on the agents' tastes if those fail their check, and otherwise none."""
    if check_flags(results).get("heldout_loglik") != "poor":
        return []
    return [name for name, metric in results.glossary.items() if metric.rests_on_tastes]


def failed_checks(results: Results) -> list[str]:
    """Return the checks that the agents fail, and without which no arm can be recommended."""
    return [name for name, flag in check_flags(results).items() if flag == "poor" and CHECKS[name].failure]


def check_flags(results: Results) -> dict[str, str]:
    """Return, for each check of the agents that was made, `poor`, `not judged`, or nothing if they pass it."""
    # With world.agents, the checks see only a sample of the log's tested users.
    too_few = has_too_few_users(results) or results.manifest.get("checked_users", np.inf) < LEAST_TESTED_USERS
    has_whole_lists = whole_list_share(results, results.scenario.offline.main_k) > MOST_WHOLE_LISTS
    flags = {}
    for name, *numbers in results.validation.itertuples(index=False):
        outcome = Outcome(*numbers)
        if (name in _OF_TESTED_USERS and too_few) or (name in _OF_LISTS and has_whole_lists):
            flags[name] = "not judged"
        elif CHECKS[name].is_poor(outcome):
            flags[name] = "poor"
        else:
            flags[name] = "not judged" if outcome.noise > CHECKS[name].most_noise else ""
    return flags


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
