"""The section "Every effect": each arm's difference from the baseline, with its range and its verdict."""

import math
from collections.abc import Sequence

import pandas as pd

from simrec.metrics import PLAY_SHARE, group_of
from simrec.report import evidence
from simrec.report.changes import Change, Changes, about_ranges
from simrec.report.first_page.words import level_in_words
from simrec.report.gallery import ReportFigure
from simrec.report.section import Content, PageInput, Section
from simrec.report.sections.by_world import draw_effects
from simrec.report.tables import EMPTY
from simrec.scenario import SimulationSettings
from simrec.store import BASE_WORLD, Results
from simrec.store.verdicts import misjudged_pair, supports_verdicts, unsupported_metrics


def _figures(results: Results) -> list[ReportFigure]:
    compares_worlds = len(results.worlds) > 1 and not results.effects.empty
    return [ReportFigure("effects_by_world", draw_effects, compares_worlds, of_all_worlds=True)]


def _content(page: PageInput) -> Content | None:
    results = page.all_worlds
    if results.effects.empty:
        return None
    changes = Changes(results)
    measured = [name for name in results.glossary if (BASE_WORLD, "all", name) in results.levels.index]
    main = main_metrics(results)
    rest = [name for name in measured if name not in main]
    folded = {
        "The groups' shares of plays": [name for name in rest if name.startswith(PLAY_SHARE)],
        "Their shares of list slots": [name for name in rest if group_of(name) and not name.startswith(PLAY_SHARE)],
        "The other metrics": [name for name in rest if not group_of(name)],
    }
    values = {
        "plans": {arm: describe_arm(results.simulation, arm) for arm in results.arms},
        "introduction": introduction(results),
        "withheld": why_withheld(results),
        "main": effects_table(results, changes, main),
        "folded": {heading: effects_table(results, changes, names) for heading, names in folded.items() if names},
    }
    return Content("Every effect", values)


def main_metrics(results: Results) -> list[str]:
    """Return the metrics of the goal, and the main ones among those that the loop measured."""
    of_goal = results.simulation.goal.metrics if results.simulation.goal else []
    names = [name for name, metric in results.glossary.items() if metric.is_main or name in of_goal]
    return [name for name in names if (BASE_WORLD, "all", name) in results.levels.index]


def effects_table(results: Results, changes: Changes, metrics: Sequence[str], users: str = "all") -> pd.DataFrame:
    """Return a row for each metric, with the baseline's own level and then each other arm's change and verdict."""
    rows = {}
    for name in metrics:
        level = results.levels.get((BASE_WORLD, users, name), math.nan)
        row = {results.arms[0]: EMPTY if math.isnan(level) else level_in_words(results.glossary[name], level)}
        for arm in results.arms[1:]:
            change = changes.of(arm, name, users)
            row[arm] = EMPTY
            if change:
                size = change.text(between="\n")
                row[arm] = f"{size}\n{_verdict(results, changes, arm, change, users)}"
        rows[name] = row
    return pd.DataFrame.from_dict(rows, orient="index")


def _verdict(results: Results, changes: Changes, arm: str, change: Change, users: str) -> str:
    """Return the verdict, with whether the effect is a gain or a cost, or else what it depends on."""
    if change.depends_on:
        keys = [key if math.isnan(value) else f"{key}\n(0 near {value:.2g})" for key, value in change.depends_on]
        return "depends on\n" + ",\n".join(keys)
    goal = results.simulation.goal
    good_sign = goal.good_sign if goal and goal.metric == change.metric.name else change.metric.good_sign
    if not change.sign or not good_sign:
        return change.verdict
    if change.sign != good_sign:
        return f"{change.verdict}: COST"
    is_lists_only = change.metric.name == "agg_div" and change.sign > 0 and not changes.broadens(arm, users)
    return f"{change.verdict}: {'lists only' if is_lists_only else 'gain'}"


def introduction(results: Results) -> str:
    """Say how the arms are compared."""
    simulation = results.simulation
    first, last = simulation.first_effect_round, simulation.rounds
    window = f"averaged over rounds {first} to {last}" if first < last else f"in round {last}"
    said = f"The first column is the baseline's level, and the others are differences from it, {window}."
    said += f" {about_ranges(results)}"
    if simulation.replicates == 2 and not results.has_forecast:
        said += " Two replicates are too few to show any but the steadiest effects; run four or more."
    return said


def why_withheld(results: Results) -> list[str]:
    """Return a sentence for each reason why effects have no verdict."""
    if not supports_verdicts(results):
        return [f"No effect gets a verdict, as {evidence.why_no_verdicts(results)}."]
    pairs = {arm: misjudged_pair(results, arm) for arm in results.arms}
    said = [
        f"{arm} gets no verdict, as {evidence.how_misjudged(results, *pair)}." for arm, pair in pairs.items() if pair
    ]
    if unsupported_metrics(results):
        said.append(f"Metrics that rest on tastes get no verdict, as {evidence.NO_TASTES}.")
    return said


def describe_arm(simulation: SimulationSettings, arm: str) -> str:
    """Return an arm's schedule in words, such as `mostpop, then fm from round 2`."""
    (_, first), *switches = sorted(simulation.arms[arm].items())
    if not switches:
        return f"{first} throughout"
    return first + "".join(f", then {policy} from round {number}" for number, policy in switches)


SECTION = Section(anchor="effects", template="effects.html", content=_content, figures=_figures)
