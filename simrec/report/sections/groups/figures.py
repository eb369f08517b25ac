"""The figures of how each policy treats the item groups."""

import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from simrec.core.intervals import mean_intervals
from simrec.dynamics import ALL_METRICS
from simrec.report import style, trends
from simrec.report.sections.groups.tables import GROUP_METRICS, RATE_LABELS, offline_rates
from simrec.report.selections import of_all_users
from simrec.report.style import Figure
from simrec.report.units import bounds_of
from simrec.store import Results

_MOST_GROUPS = 8
_SCORE_ROWS = {"all": "By group: all pairs\noutside training", "test": "By group:\ntest pairs", "user": "By user"}


def draw_comparison(results: Results) -> Figure:
    """Draw the F1, RSP and REO of each policy at each k."""
    names = style.compared_policies(results, with_mostpop=True)
    all_colours = style.policy_colours(results)
    colours = {name: all_colours[name] for name in names}
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    for panel, metric in zip(figure.subplots(1, len(GROUP_METRICS)), GROUP_METRICS, strict=True):
        summary = _summary(of_all_users(results.offline, metric), ["policy", "k"], bounds_of(metric))
        bars = _draw_bars(panel, summary, results.scenario.offline.k, colours)
        panel.set_title(style.axis_label(ALL_METRICS[metric]), fontsize=9)
        panel.set_xlabel("Items in a list")
    _add_legend(figure, bars, names)
    return style.finish(figure, results, "Accuracy and the two gaps between groups")


def draw_rates(results: Results) -> Figure:
    """Draw both rates of each group under each policy. Where a policy's bars are level, its gap is 0."""
    names = style.compared_policies(results, with_mostpop=True)
    groups = _largest_groups(results)
    k = results.scenario.offline.longest_k
    figure = Figure(figsize=(10, 5), layout="constrained")
    for panel, (rate, label) in zip(figure.subplots(2, 1), RATE_LABELS.items(), strict=True):
        summary = _summary(offline_rates(results, rate, k), ["group", "policy"], (0, 1))
        bars = _draw_bars(panel, summary, names, style.group_colours(groups))
        panel.set_title(label, fontsize=9)
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    _add_legend(figure, bars, [style.short(group) for group in groups])
    return style.finish(figure, results, f"Each group's chances in lists of {k}; level bars are fair")


def draw_score_distributions(results: Results) -> Figure:
    """Draw each model's scores in a column, so that a model before debiasing stands beside those after it."""
    scores = results.scores
    colours = style.group_colours(_largest_groups(results))
    scored = list(scores["policy"].unique())
    names = [name for name in style.compared_policies(results) if name in scored] or scored[:1]
    figure, grid = style.policy_grid(len(_SCORE_ROWS), names, height=5.8, sharex="col")
    group_lines = {}
    for panels, (pairs, label) in zip(grid, _SCORE_ROWS.items(), strict=True):
        for panel, name in zip(panels, names, strict=True):
            curves = scores[(scores["policy"] == name) & (scores["pairs"] == pairs)].groupby("name")
            for curve, rows in curves:
                if pairs == "user":
                    smoothed = rows["density"].rolling(3, center=True).mean()  # one user has few scores
                    panel.plot(rows["score"], smoothed, color="#555555", linewidth=0.8)
                elif curve in colours:
                    group_lines[curve] = panel.plot(rows["score"], rows["density"], color=colours[curve])[0]
            panel.set_yticks([])
            panel.set_ylim(bottom=0)
        panels[0].set_ylabel(label)
    for panel in grid[-1]:
        panel.set_xlabel("Score")
    _add_legend(figure, group_lines.values(), [style.short(group) for group in group_lines])
    return style.finish(figure, results, "How each model's scores are distributed")


def draw_rate_trends(results: Results, rate: str) -> Figure:
    """Draw one of the rates behind RSP and REO over the rounds, with a panel for each group."""
    groups = _largest_groups(results)
    figure = Figure(figsize=(10, 3), layout="constrained")
    panels = figure.subplots(1, len(groups), sharex=True, sharey=True, squeeze=False)[0]
    rows = results.groups.dropna(subset="arm").rename(columns={rate: "value"})
    for panel, group in zip(panels, groups, strict=True):
        trends.draw_arms(panel, rows[rows["group"] == group], (0, 1), results)
        panel.set_title(style.short(group), fontsize=9)
    panels[0].set_ylim(bottom=0)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    trends.legend_of_arms(figure, panels[0], results)
    return style.finish(figure, results, f"{RATE_LABELS[rate]} of each group; level is fair")


def _largest_groups(results: Results) -> list[str]:
    """Return as many of the largest groups as a figure can hold, in their own order."""
    sizes = results.dataset["groups"]
    largest = sorted(sizes, key=lambda name: -sizes[name])[:_MOST_GROUPS]
    return [name for name in sizes if name in largest]


def _summary(rows: pd.DataFrame, keys: list[str], bounds: tuple[float, float]) -> pd.DataFrame:
    """Return the means indexed by the keys, with intervals that stay within the bounds."""
    summary = mean_intervals(rows, keys).set_index(keys)
    summary[["low", "high"]] = summary[["low", "high"]].clip(*bounds)
    return summary


def _draw_bars(panel: Axes, summary: pd.DataFrame, ticks: Sequence[int | str], colours: dict[str, str]) -> list[Any]:
    """Draw a bar of each series at each tick, with 95% intervals, and return the bars of each series.

    Args:
        panel: Where to draw.
        summary: Means and intervals, indexed by the series and then the tick.
        ticks: The values along the horizontal axis.
        colours: The series to draw, each with its colour.
    """
    width = 0.8 / len(colours)
    drawn = []
    for index, (name, colour) in enumerate(colours.items()):
        bars = summary.loc[name].reindex(list(ticks))
        centres = np.arange(len(ticks)) + (index - (len(colours) - 1) / 2) * width
        margins = bars[["low", "high"]].sub(bars["mean"], axis=0).abs().fillna(0).to_numpy().T
        drawn.append(panel.bar(centres, bars["mean"], width, yerr=margins, color=colour, error_kw={"linewidth": 0.7}))
    panel.set_xticks(range(len(ticks)), [textwrap.fill(str(tick), 22) for tick in ticks])
    panel.set_ylim(bottom=0)
    panel.set_axisbelow(True)
    return drawn


def _add_legend(figure: Figure, handles: Iterable[Any], labels: Collection[str]) -> None:
    """Add a legend below the figure, in as many columns as its labels allow."""
    characters_each = 8 + max(map(len, labels), default=0)
    figure.legend(handles, labels, loc="outside lower center", ncols=max(1, 130 // characters_each))
