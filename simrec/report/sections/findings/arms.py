"""Sentences on what each arm gains and costs."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from simrec.report.evidence import NO_TASTES, how_misjudged
from simrec.report.intervals import signed_range
from simrec.report.sections.findings.breadth import unbroadened
from simrec.report.sections.findings.changes import Change, changes_by_arm
from simrec.report.sections.findings.comparison import describe_arm, sorted_values, value_in_words
from simrec.report.units import gain_sign
from simrec.store import BASE_WORLD, Results, WorldRecord
from simrec.store.verdicts import misjudged_pair, supports_verdicts

_KINDS_OF_CLEAR = ("gains", "lists only", "changes", "costs")
"""What a clear effect can be. Wider lists alone are no gain, and a metric without a better side only changes."""
_KINDS_OF_DOUBT = ("depends", "unclear")


@dataclass(frozen=True)
class Finding:
    """What one arm gains and costs."""

    arm: str
    plan: str
    """The arm's schedule of policies, in words."""
    sentences: dict[str, list[str]]
    """By heading, such as `Holds: gains` or `Unclear`."""


def arm_findings(results: Results) -> list[Finding]:
    """Return what each arm gains and costs. The main metrics get a sentence each, and the other costs share one."""
    if results.effects.empty or not supports_verdicts(results):
        return []
    return [
        Finding(arm, describe_arm(results.simulation, arm), _sentences(results, arm, changes))
        for arm, changes in changes_by_arm(results).items()
        if not results.simulation.test_in(arm)  # its groups are what matters, and have a finding of their own
    ]


def _sentences(results: Results, arm: str, changes: dict[str, Change]) -> dict[str, list[str]]:
    """Return one arm's sentences by heading."""
    if pair := misjudged_pair(results, arm):
        return {"Withheld": [f"No effect gets a verdict, as {how_misjudged(results, *pair)}."]}
    glossary = results.scenario.glossary
    withheld = [glossary[name].label for name, change in changes.items() if change.verdict == "withheld"]
    changes = {name: change for name, change in changes.items() if change.verdict != "withheld"}
    by_kind: dict[str, list[str]] = {kind: [] for kind in _KINDS_OF_CLEAR + _KINDS_OF_DOUBT}
    main = _main_metrics(results, changes)
    for name in main:
        subject = glossary[name].headline or glossary[name].label
        kind, predicate = _judge(results, changes, name)
        by_kind[kind].append(f"{subject} {predicate}.")

    others = [change for name, change in changes.items() if name not in main]
    for verdict, costs in _other_costs(results, others).items():
        if verdict in _KINDS_OF_DOUBT:
            by_kind[verdict].append(f"Clear costs in some worlds only: {'; '.join(costs)}.")
        else:
            by_kind["costs"].append(f"{'; '.join(costs)}.")
    by_heading = {_heading(results, kind): sentences for kind, sentences in by_kind.items() if sentences}
    if withheld:
        by_heading["Withheld"] = [f"These get no verdict, as {NO_TASTES}: {'; '.join(withheld)}."]
    return by_heading


def _heading(results: Results, kind: str) -> str:
    if kind in _KINDS_OF_DOUBT:
        return kind.capitalize()
    return f"Holds: {kind}" if len(results.worlds) > 1 or results.has_forecast else f"Clear: {kind}"


def _main_metrics(results: Results, changes: dict[str, Change]) -> list[str]:
    """Return the metrics that have a `headline` or are in the goal, and that have a value in every world."""
    names = [name for name, metric in results.scenario.glossary.items() if metric.headline]
    if goal := results.simulation.goal:
        names += [goal.metric, *goal.max_loss]
    measured = [name for name in dict.fromkeys(names) if name in changes]
    return [name for name in measured if changes[name].by_world["difference"].notna().all()]


def _judge(results: Results, changes: dict[str, Change], metric: str) -> tuple[str, str]:
    """Return the kind of an arm's effect on one metric, and the predicate of the sentence about it."""
    change = changes[metric]
    if change.verdict == "depends":
        return "depends", _describe_dependence(change, results.worlds)
    if change.verdict == "unclear":
        return "unclear", _describe_unclear(change)
    predicate = _describe_clear(change)
    sign = change.signs[BASE_WORLD]
    good_sign = _good_sign(results, metric)
    if good_sign == 0:
        return "changes", predicate
    if sign != good_sign:
        return "costs", predicate
    objection = unbroadened(changes) if metric == "agg_div" and sign > 0 else None
    if objection:
        return "lists only", f"{predicate}, but {objection}"
    return "gains", predicate


def _good_sign(results: Results, metric: str) -> int:
    """Return 1 if a rise is a gain, -1 if a fall is, and 0 if neither. The scenario's goal has the last word."""
    goal = results.simulation.goal
    if goal and metric == goal.metric:
        return -1 if goal.lowest else 1
    return gain_sign(results.scenario.glossary[metric])


def _other_costs(results: Results, changes: list[Change]) -> dict[str, list[str]]:
    """Return a clause for each change that is a clear cost in some world, by its verdict."""
    costs: dict[str, list[str]] = {}
    for change in changes:
        is_cost = change.signs * _good_sign(results, change.metric) < 0
        if not is_cost.any():
            continue
        if is_cost.all():
            size = change.movement()
        else:
            worst = change.by_world["difference"][is_cost].abs().idxmax()
            where = "in the base world" if worst == BASE_WORLD else f"with {worst}"
            size = f"{change.size(worst)} {where}"
        label = results.scenario.glossary[change.metric].label
        costs.setdefault(change.verdict, []).append(f"{label} {size}")
    return costs


def _describe_dependence(change: Change, worlds: dict[str, WorldRecord]) -> str:
    """Name each assumption on which a change depends, with the change at each of its values."""
    if change.is_forecast:
        return _describe_forecasts_dependence(change, worlds)
    clauses = []
    for key, break_even in change.verdicts[["assumption", "break_even"]].itertuples(index=False):
        world_at = _worlds_along(key, worlds)
        steps = ", ".join(f"{change.size(world)} at {value}" for value, world in world_at)
        within_chance = [value for value, world in world_at if not change.signs[world]]
        if pd.notna(break_even):
            steps += f"; break-even near {break_even:.2g}"
        elif within_chance:
            steps += f"; within chance at {', '.join(within_chance)}"
        clauses.append(f"{key} ({steps})")
    return f"depends on {', and on '.join(clauses)}"


def _describe_forecasts_dependence(change: Change, worlds: dict[str, WorldRecord]) -> str:
    """Give a forecast, and name the assumptions on which its sign depends."""
    said = f"changes by {change.size()}{change.brackets()}"
    for key, break_even in change.verdicts[["assumption", "break_even"]].itertuples(index=False):
        others = [
            f"{change.size(world)} at {value}" for value, world in _worlds_along(key, worlds) if world != BASE_WORLD
        ]
        said += f". That depends on {key} ({', '.join(others)})" if others else f". That depends most on {key}"
        if pd.notna(break_even):
            said += f", and changes its sign near {break_even:.2g}"
    return said


def _worlds_along(key: str, worlds: dict[str, WorldRecord]) -> list[tuple[str, str]]:
    """Return each value of one assumption in words, with the name of the world that has it, in order."""
    world_at: dict[Any, str] = {}
    for name, world in worlds.items():
        if world.variation and world.variation.key == key:
            world_at.setdefault(world.variation.base_value, BASE_WORLD)
            world_at[world.variation.value] = name
    return [(value_in_words(value), world_at[value]) for value in sorted_values(world_at)]


def _describe_unclear(change: Change) -> str:
    """Give a change that may be chance. If it is clear in the base world, name the worlds in which it is not."""
    signs = change.signs
    if not change.by_world[["difference", "low", "high"]].any(axis=None):
        return "does not change"
    if change.is_forecast:
        return f"changes by {change.in_doubt()}"
    said = f"changes by {change.size()}{change.brackets()}, which may be chance"
    if signs[BASE_WORLD]:
        said += f" with {', '.join(signs.index[signs == 0])}"
    return said


def _describe_clear(change: Change) -> str:
    """Give a clear change, with its interval in the one world or else its range over the worlds."""
    if len(change.by_world) == 1 or change.is_forecast:
        return change.movement() + change.brackets()
    sizes = [change.interval(world).mean for world in change.by_world.index]
    return f"{change.movement()} [{signed_range(min(sizes), max(sizes), change.decimals, change.unit)} over the worlds]"
