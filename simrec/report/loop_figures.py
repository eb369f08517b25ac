"""The figures of the simulation."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from simrec.core.intervals import mean_intervals
from simrec.dynamics import ALL_METRICS
from simrec.report.group_figures import largest_groups
from simrec.report.intervals import change_bounds
from simrec.report.style import INK, MARKERS, Figure, arm_styles, axis_label, finish, legend_below, short
from simrec.report.tables import CLUSTER_LABELS, RATE_LABELS, baseline_levels, overall_effects
from simrec.report.units import bounds_of, unit_of
from simrec.scenario import SimulationSettings
from simrec.store import Results
from simrec.store.verdicts import stated_verdicts

_BY_WORLD = ("consumption", "taste_ndcg", "agg_div", "top10_share", "eoe", "eoe_taste")


def trend(results: Results, metric: str, by_cluster: bool = False) -> Figure:
    """One metric over the rounds, with a line and a 95% band for each arm."""
    simulation = results.simulation
    populations = CLUSTER_LABELS if by_cluster else {"all": ""}
    figure = Figure(figsize=(10, 2.9) if by_cluster else (4.7, 3.3), layout="constrained")
    panels = figure.subplots(1, len(populations), sharex=True, sharey=True, squeeze=False)[0]
    rows = results.rounds[results.rounds["metric"] == metric]
    for panel, (users, label) in zip(panels, populations.items(), strict=True):
        summary = mean_intervals(rows[rows["users"] == users], ["arm", "round"])
        summary[["low", "high"]] = summary[["low", "high"]].clip(*bounds_of(metric))
        _draw_arms(panel, summary, results)
        panel.set_title(label)
        if unit_of(metric).change_in == "points":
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
    level = baseline_levels(results)["data_quality"]
    relative = (
        effects.set_index("arm")[["difference", "low", "high"]].clip(*change_bounds("data_quality", level)) / level
    )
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
    return finish(figure, results, axis_label(ALL_METRICS["data_quality"]))


def effects_by_world(results: Results) -> Figure:
    """A panel for each main metric, a band for each arm with its verdict, and a point for each world."""
    worlds, styles = list(results.worlds), arm_styles(results)
    arms, metrics = results.arms[1:], _BY_WORLD
    verdicts = stated_verdicts(results).query("users == 'all'").groupby(["metric", "arm"])["verdict"].first()
    levels = {world: baseline_levels(results.in_world(world)) for world in worlds}
    band = 0.25 + 0.07 * len(worlds)
    figure = Figure(figsize=(10, 1.6 + 2 * band * len(arms) + 0.06 * len(worlds)), layout="constrained")
    offsets, markers = np.linspace(-0.35, 0.35, len(worlds) + 2)[1:-1], dict(zip(worlds, cycle(MARKERS)))
    for panel, metric in zip(figure.subplots(2, 3, sharey=True).flat, metrics, strict=True):
        for effect in overall_effects(results, metric).itertuples():
            row, colour = arms.index(effect.arm) + offsets[worlds.index(effect.world)], styles[effect.arm]["color"]
            face = colour if effect.world == worlds[0] else "white"
            ends = np.clip([effect.low, effect.high], *change_bounds(metric, levels[effect.world][metric]))
            panel.plot(ends, [row, row], color=colour, linewidth=1)
            panel.plot(
                effect.difference, row, markers[effect.world], color=colour, markerfacecolor=face, markersize=4.5
            )
        for row, arm in enumerate(arms):
            weight = "bold" if verdicts[metric, arm] == "depends" else "normal"
            place = {"transform": panel.get_yaxis_transform(), "va": "center"}
            panel.text(1.02, row, verdicts[metric, arm], fontsize=8, fontweight=weight, **place)
        panel.axvline(0, color=INK, linewidth=0.8)
        panel.set(ylim=(len(arms) - 0.5, -0.5), yticks=range(len(arms)), yticklabels=arms)
        panel.set_title(axis_label(ALL_METRICS[metric]).replace(", ", ",\n"), fontsize=9)
        panel.xaxis.set_major_locator(MaxNLocator(4))
    faces = [INK] + ["white"] * (len(worlds) - 1)
    keys = [Line2D([], [], color=INK, marker=m, mfc=f, ls="") for m, f in zip(markers.values(), faces, strict=True)]
    figure.legend(keys, worlds, loc="outside lower center", ncols=4, fontsize=8)
    return finish(figure, results, f"Each arm's difference from {results.simulation.baseline}, in each world")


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
