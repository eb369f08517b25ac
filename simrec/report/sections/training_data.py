"""The section "Each arm's log as training data": what models and offline metrics make of the logs that arms leave."""

import pandas as pd
from matplotlib.ticker import PercentFormatter

from simrec.dynamics import ALL_METRICS
from simrec.report import evidence
from simrec.report.gallery import ReportFigure
from simrec.report.section import Content, PageInput, Section
from simrec.report.selections import of_all_users
from simrec.report.style import INK, Figure, arm_styles, axis_label, finish
from simrec.report.tables import cell, grid
from simrec.store import BASE_WORLD, Results

_FURTHER_DASHBOARD_METRICS = ("ndcg", "arp", "agg_div", "eoe")


def _figures(results: Results) -> list[ReportFigure]:
    return [ReportFigure("data_quality", _draw_data_quality, results.scenario.has_log and not results.effects.empty)]


def _content(page: PageInput) -> Content | None:
    results = page.results
    if results.offline_after.empty:
        return None
    values = {
        "compares_arms": not results.effects.empty,
        "hit_rates": _dashboard_table(results, "hr"),
        "further": {ALL_METRICS[name].label: _dashboard_table(results, name) for name in _FURTHER_DASHBOARD_METRICS},
    }
    return Content("Each arm's log as training data", values)


def _dashboard_table(results: Results, metric: str) -> pd.DataFrame:
    """Return one offline metric of each policy (columns), measured on the log that each arm left (rows)."""
    rows = of_all_users(results.offline_after, metric)
    rows = rows[rows["k"] == results.scenario.offline.main_k]
    cells = grid(rows.assign(text=rows["value"].map(cell)), "arm", "policy")
    counts = results.manifest.get("tested_after", {})  # a folder of simrec 0.3.0 has none
    cells[""] = [
        evidence.users_in_words(counts[arm]) if arm in counts else "tested users not counted" for arm in cells.index
    ]
    return cells


def _draw_data_quality(results: Results) -> Figure:
    """Draw how much better or worse than the baseline's each arm's log trains the reference model."""
    effects = of_all_users(results.effects, "data_quality").set_index("arm")[["difference", "low", "high"]]
    level = results.levels[BASE_WORLD, "all", "data_quality"]
    relative = effects.clip(*ALL_METRICS["data_quality"].unit.change_bounds(level)) / level
    styles = arm_styles(results)
    figure = Figure(figsize=(6.5, 1.2 + 0.35 * len(relative)), layout="constrained")
    panel = figure.subplots()
    for row, (arm, (difference, low, high)) in enumerate(relative.iterrows()):
        panel.plot([low, high], [row, row], color=styles[arm]["color"], linewidth=2)
        panel.plot(difference, row, "o", color=styles[arm]["color"])
    panel.axvline(0, color=INK, linewidth=1)
    panel.set_yticks(range(len(relative)), relative.index)
    panel.set_ylim(len(relative) - 0.5, -0.5)
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    panel.set_xlabel(f"Reference model's match to taste, against the log of {results.simulation.baseline}")
    return finish(figure, results, axis_label(ALL_METRICS["data_quality"]))


SECTION = Section(anchor="as-data", template="training_data.html", content=_content, figures=_figures)
