"""The figures of the simulation."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from simrec.base.intervals import mean_intervals
from simrec.metrics import METRICS
from simrec.report.group_figures import largest_groups
from simrec.report.style import INK, Figure, arm_styles, axis_label, finish, legend_below, short
from simrec.report.tables import CLUSTER_LABELS, RATE_LABELS, baseline_levels, overall_effects
from simrec.scenario import SimulationSettings
from simrec.store import Results

_PERCENTAGES = ("agg_div", "top10_share", "list_share", "fallback_share")


def trend(results: Results, metric: str, by_cluster: bool = False) -> Figure:
    """One metric over the rounds, with a line and a 95% band for each arm."""
    simulation = results.simulation
    populations = CLUSTER_LABELS if by_cluster else {"all": ""}
    figure = Figure(figsize=(10, 2.9) if by_cluster else (4.7, 3.3), layout="constrained")
    panels = figure.subplots(1, len(populations), sharex=True, sharey=True, squeeze=False)[0]
    rows = results.rounds[results.rounds["metric"] == metric]
    for panel, (users, label) in zip(panels, populations.items(), strict=True):
        summary = mean_intervals(rows[rows["users"] == users], ["arm", "round"])
        # A t-interval knows no limits, but no built-in metric is negative and no share is above 1.
        if metric in METRICS:
            summary[["low", "high"]] = summary[["low", "high"]].clip(0, 1 if metric in _PERCENTAGES else None)
        _draw_arms(panel, summary, results)
        panel.set_title(label)
        if metric in _PERCENTAGES:
            panel.yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(figure, panels[0], columns=_legend_columns(figure, simulation))
    return finish(figure, results, axis_label(results.scenario.glossary[metric]))


def group_trends(results: Results, rate: str) -> Figure:
    """A rate behind RSP or REO over the rounds, with a panel for each group."""
    simulation, groups = results.simulation, largest_groups(results)
    figure = Figure(figsize=(10, 3), layout="constrained")
    panels = figure.subplots(1, len(groups), sharex=True, sharey=True, squeeze=False)[0]
    rows = results.groups.dropna(subset="arm").rename(columns={rate: "value"})
    for panel, group in zip(panels, groups, strict=True):
        summary = mean_intervals(rows[rows["group"] == group], ["arm", "round"])
        summary[["low", "high"]] = summary[["low", "high"]].clip(0, 1)
        _draw_arms(panel, summary, results)
        panel.set_title(short(group), fontsize=9)
    panels[0].set_ylim(bottom=0)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(figure, panels[0], columns=_legend_columns(figure, simulation))
    return finish(figure, results, f"{RATE_LABELS[rate]} of each group; level is fair")


def data_quality(results: Results) -> Figure:
    """How much better or worse than the baseline's each arm's log trains the reference model."""
    simulation, effects = results.simulation, overall_effects(results, "data_quality")
    relative = effects.set_index("arm")[["difference", "low", "high"]] / baseline_levels(results)["data_quality"]
    figure = Figure(figsize=(6.5, 1.2 + 0.35 * len(relative)), layout="constrained")
    panel, styles = figure.subplots(), arm_styles(results)
    for row, (arm, (difference, low, high)) in enumerate(relative.iterrows()):
        panel.plot([low, high], [row, row], color=styles[arm]["color"], linewidth=2)
        panel.plot(difference, row, "o", color=styles[arm]["color"])
    panel.axvline(0, color=INK, linewidth=1)
    panel.set_yticks(range(len(relative)), relative.index)
    panel.set_ylim(len(relative) - 0.5, -0.5)
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    panel.set_xlabel(f"Reference model's match to taste, against the log of {simulation.baseline}")
    return finish(figure, results, axis_label(METRICS["data_quality"]))


def _legend_columns(figure: Figure, simulation: SimulationSettings) -> int:
    inches_each = 0.42 + 0.058 * max(map(len, simulation.arms))
    return max(1, int(figure.get_figwidth() / inches_each))


def _draw_arms(panel: Axes, summary: pd.DataFrame, results: Results) -> None:
    simulation = results.simulation
    for arm, style in arm_styles(results).items():
        line = summary[summary["arm"] == arm]
        panel.fill_between(line["round"], line["low"], line["high"], color=style["color"], alpha=0.18, linewidth=0)
        panel.plot(line["round"], line["mean"], label=arm, marker="o" if len(line) == 1 else "", **style)
    switches = sorted({number for rounds in simulation.arms.values() for number in rounds} - {1})
    for number in switches:
        label = "switch" if number == switches[0] else None
        panel.axvline(number, color="#888888", linestyle=":", linewidth=1, label=label)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    panel.set_xlabel(f"Round ({simulation.round_in_words} each)" if simulation.round else "Round")
