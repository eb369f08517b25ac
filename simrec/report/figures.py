"""The figures, as matplotlib objects."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from simrec.base.intervals import mean_intervals
from simrec.metrics import METRICS
from simrec.report.tables import CLUSTER_LABELS, baseline_levels, overall_effects
from simrec.scenario import SimulationSettings
from simrec.store import Results

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "text.parse_math": False,  # a name with dollar signs is text
    "svg.hashsalt": "simrec",  # the same results give the same files
}
"""Figures are made and saved under these settings."""

_COLOURS = ("#0072B2", "#E69F00", "#D55E00", "#009E73", "#CC79A7", "#56B4E9")  # Okabe and Ito
_BASELINE_COLOUR = "#222222"
_PERCENTAGES = ("agg_div", "top10_share", "list_share", "fallback_share")
_DIRECTIONS = {"higher": "higher is better", "lower": "lower is better", "neither": "neither way is better"}


def direction(metric: str) -> str:
    return _DIRECTIONS[METRICS[metric].better]


def trend(results: Results, simulation: SimulationSettings, metric: str, by_cluster: bool = False) -> Figure:
    """One metric over the rounds, with a line and a 95% band for each arm."""
    populations = CLUSTER_LABELS if by_cluster else {"all": ""}
    figure = Figure(figsize=(10, 2.9) if by_cluster else (4.7, 3.3), layout="constrained")
    panels = figure.subplots(1, len(populations), sharex=True, sharey=True, squeeze=False)[0]
    rows = results.rounds[results.rounds["metric"] == metric]
    for panel, (users, label) in zip(panels, populations.items(), strict=True):
        summary = mean_intervals(rows[rows["users"] == users], ["arm", "round"])
        # A t-interval knows no limits, but none of these metrics is negative and no share is above 1.
        summary[["low", "high"]] = summary[["low", "high"]].clip(0, 1 if metric in _PERCENTAGES else None)
        _draw_arms(panel, summary, simulation)
        panel.set_title(label)
        if metric in _PERCENTAGES:
            panel.yaxis.set_major_formatter(PercentFormatter(1))
    _finish(figure, results, f"{METRICS[metric].label}, {direction(metric)}")
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="outside lower center", ncols=7 if by_cluster else 4, fontsize=8, columnspacing=1
    )
    return figure


def data_quality(results: Results, simulation: SimulationSettings) -> Figure:
    """How much better or worse than the baseline's each arm's log trains the reference model."""
    effects = overall_effects(results, "data_quality")
    relative = effects.set_index("arm")[["difference", "low", "high"]] / baseline_levels(results)["data_quality"]
    figure = Figure(figsize=(6.5, 1.2 + 0.35 * len(relative)), layout="constrained")
    panel, styles = figure.subplots(), _arm_styles(simulation)
    for row, (arm, (difference, low, high)) in enumerate(relative.iterrows()):
        panel.plot([low, high], [row, row], color=styles[arm]["color"], linewidth=2)
        panel.plot(difference, row, "o", color=styles[arm]["color"])
    panel.axvline(0, color=_BASELINE_COLOUR, linewidth=1)
    panel.set_yticks(range(len(relative)), relative.index)
    panel.set_ylim(len(relative) - 0.5, -0.5)
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    panel.set_xlabel(f"Reference model's match to taste, against the log of {simulation.baseline}")
    _finish(figure, results, f"{METRICS['data_quality'].label}, {direction('data_quality')}")
    return figure


def _draw_arms(panel: Axes, summary: pd.DataFrame, simulation: SimulationSettings) -> None:
    for arm, style in _arm_styles(simulation).items():
        line = summary[summary["arm"] == arm]
        panel.fill_between(line["round"], line["low"], line["high"], color=style["color"], alpha=0.18, linewidth=0)
        panel.plot(line["round"], line["mean"], label=arm, marker="o" if len(line) == 1 else "", **style)
    switches = sorted({number for rounds in simulation.arms.values() for number in rounds} - {1})
    for number in switches:
        label = "switch" if number == switches[0] else None
        panel.axvline(number, color="#888888", linestyle=":", linewidth=1, label=label)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    panel.set_xlabel("Round")


def _arm_styles(simulation: SimulationSettings) -> dict[str, dict[str, Any]]:
    """The baseline is black and on top, since the other arms follow it until they switch."""
    others = cycle([{"color": c, "linestyle": dashes} for dashes in ("-", "--", ":") for c in _COLOURS])
    baseline = {"color": _BASELINE_COLOUR, "zorder": 3}
    return {arm: baseline if arm == simulation.baseline else next(others) for arm in simulation.arms}


def _finish(figure: Figure, results: Results, title: str) -> None:
    source = " (synthetic log)" if results.dataset["synthetic"] else ""
    figure.suptitle(title + source, x=0.01, ha="left", fontsize=9.5, fontweight="bold")
