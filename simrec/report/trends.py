"""Figures of a value over the rounds, with a line for each arm. Several sections have them."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from simrec.core.intervals import mean_intervals
from simrec.report.gallery import ReportFigure
from simrec.report.style import Figure, arm_styles, axis_label, finish, legend_below
from simrec.report.tables import CLUSTER_LABELS
from simrec.report.units import bounds_of, unit_of
from simrec.store import Results

BY_CLUSTER = "{}_by_cluster"
"""The name of a metric's figure that has a panel for each user cluster."""


class Plot(NamedTuple):
    """A figure on the page, and the metric that explains it."""

    figure: str
    metric: str


def has_rounds(results: Results) -> bool:
    """Return whether several rounds were simulated, so that there are trends to draw."""
    return bool(results.rounds["round"].nunique() > 1)


def trend_figures(
    results: Results, metrics: Iterable[str], name: str = "{}", even_if_empty: bool = False
) -> list[ReportFigure]:
    """Return a figure for each metric. It applies if the loop measured that metric, as it does no offline one.

    Args:
        results: The results of all worlds.
        metrics: The metrics' names.
        name: The figure's name, with braces for the metric's.
        even_if_empty: Whether to draw a metric that was measured but never had a value.
    """
    rows = results.rounds if even_if_empty else results.rounds.dropna(subset="value")
    measured = set(rows["metric"].unique()) if has_rounds(results) else set()
    return [
        ReportFigure(name.format(metric), partial(_trend, metric=metric, by_cluster=False), metric in measured)
        for metric in metrics
    ]


def cluster_trend_figures(results: Results, metrics: Iterable[str], even_if_empty: bool = False) -> list[ReportFigure]:
    """Return a figure for each metric, with a panel for each user cluster. See `trend_figures`."""
    rows = results.rounds if even_if_empty else results.rounds.dropna(subset="value")
    of_clusters = rows[rows["users"].isin(CLUSTER_LABELS)]
    can_apply = results.scenario.has_log and has_rounds(results)
    measured = set(of_clusters["metric"].unique()) if can_apply else set()
    return [
        ReportFigure(BY_CLUSTER.format(metric), partial(_trend, metric=metric, by_cluster=True), metric in measured)
        for metric in metrics
    ]


def plots(drawn: Collection[str], metrics: Iterable[str], name: str = "{}") -> list[Plot]:
    """Return those of the metrics' figures that were drawn. `name` is as in `trend_figures`."""
    return [Plot(name.format(metric), metric) for metric in metrics if name.format(metric) in drawn]


def _trend(results: Results, metric: str, by_cluster: bool) -> Figure:
    """Draw one metric over the rounds. One that is measured only at the end is a point for each arm."""
    populations = CLUSTER_LABELS if by_cluster else {"all": ""}
    figure = Figure(figsize=(10, 2.9) if by_cluster else (4.7, 3.3), layout="constrained")
    panels = figure.subplots(1, len(populations), sharex=True, sharey=True, squeeze=False)[0]
    rows = results.rounds[results.rounds["metric"] == metric]
    for panel, (users, label) in zip(panels, populations.items(), strict=True):
        draw_arms(panel, rows[rows["users"] == users], bounds_of(metric), results)
        panel.set_title(label)
        if unit_of(metric).change_in == "points":
            panel.yaxis.set_major_formatter(PercentFormatter(1))
    legend_of_arms(figure, panels[0], results)
    return finish(figure, results, axis_label(results.glossary[metric]))


def draw_arms(panel: Axes, rows: pd.DataFrame, bounds: tuple[float, float], results: Results) -> None:
    """Draw each arm's mean `value` over the rounds, with a 95% band that stays within the bounds."""
    simulation = results.simulation
    summary = mean_intervals(rows, ["arm", "round"])
    summary[["low", "high"]] = summary[["low", "high"]].clip(*bounds)
    for arm, style in arm_styles(results).items():
        line = summary[summary["arm"] == arm]
        panel.fill_between(line["round"], line["low"], line["high"], color=style["color"], alpha=0.18, linewidth=0)
        panel.plot(line["round"], line["mean"], label=arm, marker="o" if len(line) == 1 else "", **style)
    switches = sorted({number for schedule in simulation.arms.values() for number in schedule} - {1})
    for number in switches:
        label = "switch" if number == switches[0] else None
        panel.axvline(number, color="#888888", linestyle=":", linewidth=1, label=label)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    panel.set_xlabel(f"Round ({simulation.round_in_words} each)" if simulation.round else "Round")


def legend_of_arms(figure: Figure, panel: Axes, results: Results) -> None:
    """Add the panel's legend below the figure, in as many columns as the arms' names allow."""
    inches_each = 0.42 + 0.058 * max(map(len, results.simulation.arms))
    legend_below(figure, panel, columns=max(1, int(figure.get_figwidth() / inches_each)))
