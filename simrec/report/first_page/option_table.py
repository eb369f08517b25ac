"""The first page's table, which has a row for each option."""

import math

import pandas as pd

from simrec.report.changes import Changes, about_ranges
from simrec.report.first_page.words import capitalised, level_in_words, listed
from simrec.report.tables import EMPTY
from simrec.store import BASE_WORLD, Results
from simrec.store.decision import breadth_metric, decide, judged_options, options
from simrec.store.verdicts import judged_effects

_MOST_OPTIONS = 6
_HEADINGS = {"consumption": "Plays per 1,000 visits", "titles_80": "Titles that make up 80% of plays"}


def shown_options(results: Results) -> list[str]:
    """Return the options that the page has room for. Of many, the chosen one and the best by the goal come first."""
    arms = judged_options(results) or options(results)
    decision = decide(results)
    if len(arms) <= _MOST_OPTIONS or decision is None:
        return arms
    goal = results.simulation.goal
    metric, sign = (goal.metric, goal.good_sign) if goal else ("consumption", 1)
    effects = judged_effects(results)
    rows = effects[(effects["world"] == BASE_WORLD) & (effects["users"] == "all") & (effects["metric"] == metric)]
    gains = sign * rows.set_index("arm")["difference"][arms]
    chosen = list(dict.fromkeys([decision.arm, *gains.sort_values(ascending=False).index]))[:_MOST_OPTIONS]
    return [arm for arm in arms if arm in chosen]


def table(results: Results, changes: Changes) -> pd.DataFrame:
    """Return the baseline's and each option's own values. Only the plays have their range, as the picture has more."""
    metrics = ["consumption", breadth_metric(results), "top10_share"]
    if goal := results.simulation.goal:
        metrics += [name for name in goal.metrics if name not in metrics][:1]
    arms = shown_options(results)
    columns = {}
    for name in metrics:
        level = results.levels.get((BASE_WORLD, "all", name), math.nan)
        cells = [_value(results, name, level)]
        for arm in arms:
            change = changes.of(arm, name)
            if change and name == "consumption":
                cells.append(change.new_level().scaled(1000).text(0))
            else:
                cells.append(_value(results, name, change.new_level().mean if change else math.nan))
        columns[_HEADINGS.get(name) or capitalised(results.glossary[name].in_plain_words)] = cells
    return pd.DataFrame(columns, index=[results.simulation.baseline, *arms])


def _value(results: Results, metric: str, value: float) -> str:
    if math.isnan(value):
        return EMPTY
    if metric in _HEADINGS:
        return f"{1000 * value if metric == 'consumption' else value:,.0f}"
    return level_in_words(results.glossary[metric], value)


def about_table(results: Results) -> str:
    """Say when the values are measured, what their ranges are, and which arms are missing."""
    simulation = results.simulation
    said = [f"Figures are for {simulation.length_in_words(1)}, late in a simulation of {simulation.length_in_words()}."]
    said.append(about_ranges(results))
    judged = judged_options(results)
    if not judged:
        said.append("Do not rely on these figures.")
    elif misjudged := [arm for arm in options(results) if arm not in judged]:
        said.append(f"Left out, as the simulated viewers misjudge them: {listed(misjudged)}.")
    if n_more := len(judged or options(results)) - len(shown_options(results)):
        said.append(f"{n_more} more options are under “Every effect”.")
    if results.failed_arms:
        said.append(f"Failed: {listed(list(results.failed_arms))}.")
    return " ".join(said)


def only_lists(results: Results, changes: Changes) -> str:
    """Name the options under which more titles are clearly listed, but not clearly watched."""
    coverage = {arm: changes.of(arm, "agg_div") for arm in shown_options(results)}
    arms = [arm for arm, change in coverage.items() if change and change.sign > 0 and not changes.broadens(arm)]
    return f"With {listed(arms)}, the lists broaden, but viewing does not clearly." if arms else ""
