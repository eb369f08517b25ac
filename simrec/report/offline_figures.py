"""The figures of the offline study: those of Gómez Duran et al., and the frontier."""

import textwrap
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from simrec.dynamics import ALL_METRICS
from simrec.report.frontier import undominated
from simrec.report.style import (
    GREY,
    INK,
    MARKERS,
    Figure,
    axis_label,
    compared_policies,
    finish,
    group_colours,
    legend_below,
    policy_colours,
)
from simrec.report.tables import CLUSTER_LABELS, ITEM_CLUSTER_LABELS, policy_means
from simrec.scenario import family_of
from simrec.store import Results

_RADAR_AXES = {"hr": "Hit rate", "agg_div": "Coverage", "novelty": "Novelty", "arp": "Low ARP", "eoe": "Low EoE"}
_CLUSTER_COLOURS = group_colours(ITEM_CLUSTER_LABELS)
_MOST_LABELLED_POINTS = 12
_BINS = 30


def activity(results: Results) -> Figure:
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    for panel, (role, rows) in zip(figure.subplots(1, 2), results.activity.groupby("of", sort=False), strict=True):
        events = rows["events"].to_numpy(int)
        # Whole-numbered edges, or the narrow bins on the left would be empty by turns.
        edges = np.unique(np.geomspace(events.min(), events.max() + 1, _BINS).round())
        panel.hist(events, edges.tolist(), weights=rows["count"].to_numpy(int), color=GREY, edgecolor="white")
        panel.set(xscale="log", yscale="log", ylabel=str(role).capitalize(), xlabel="Events")
        panel.set_ylim(bottom=0.7)
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
            axis.set_minor_formatter(NullFormatter())
        if events.max() < 10 * events.min():  # there may be no power of ten to label
            panel.set_xticks(edges[:: 1 + len(edges) // 8])
    return finish(figure, results, "Users and items by their number of events, on logarithmic scales")


def radar(results: Results) -> Figure:
    """Each axis runs from the worst of the policies shown to the best."""
    names = compared_policies(results)
    means = policy_means(results.offline, results.scenario.offline.main_k).loc[names, list(_RADAR_AXES)]
    signs = pd.Series({metric: 1 if ALL_METRICS[metric].better == "higher" else -1 for metric in _RADAR_AXES})
    worst, best = (means * signs).min() * signs, (means * signs).max() * signs
    scaled = ((means - worst) / (best - worst)).fillna(1).where(means.notna())

    figure = Figure(figsize=(5.4, 4.9), layout="constrained")
    panel = figure.add_subplot(projection="polar", theta_offset=np.pi / 2, theta_direction=-1)
    angles = np.linspace(0, 2 * np.pi, len(_RADAR_AXES) + 1)
    colours = policy_colours(results)
    for name in names:
        colour = colours[name]
        ring = np.resize(scaled.loc[name].to_numpy(), len(angles))
        panel.plot(angles, ring, color=colour, label=name, marker="o", markersize=3)
        panel.fill(angles, ring, color=colour, alpha=0.07)
    labels = [f"{label}\n{worst[metric]:.3g} to {best[metric]:.3g}" for metric, label in _RADAR_AXES.items()]
    panel.set_xticks(angles[:-1], labels)
    panel.set_yticks([0, 0.5, 1], [""] * 3)
    panel.set_ylim(-0.2, 1.05)
    panel.tick_params(axis="x", pad=26)
    panel.grid(True, axis="both", color="#eeeeee")
    panel.spines["polar"].set_visible(False)
    legend_below(figure, panel, columns=3 if max(map(len, names)) < 20 else 1)
    return finish(figure, results, "From the worst of these policies to the best")


def rankings(results: Results) -> Figure:
    """A row for each cluster's user and a column for each policy, with a line from MostPop's rank to the policy's."""
    names, k = compared_policies(results), results.scenario.offline.main_k
    by_user = dict(list(results.rankings.groupby("users", sort=False)))
    figure = Figure(figsize=(max(6, 1 + 1.9 * len(names)), 1 + 2.3 * len(by_user)), layout="constrained")
    grid = figure.subplots(len(by_user), len(names), squeeze=False)
    for panels, (users, rows) in zip(grid, by_user.items(), strict=True):
        shares = policy_means(results.offline, k, users)
        for panel, name in zip(panels, names, strict=True):
            _draw_ranking(panel, rows[rows["policy"] == name], results.dataset["items"], k)
            of_hits = [shares.loc[name, f"{cluster}_hits"] for cluster in ITEM_CLUSTER_LABELS]
            text = "no hits" if np.isnan(of_hits[0]) else "hits " + " / ".join(f"{s:.0%}" for s in of_hits)
            panel.set_xlabel(text, fontsize=8)
            panel.tick_params(labelleft=panel is panels[0])
        panels[0].set_ylabel(f"A {CLUSTER_LABELS[users]} user\nRank")
    for panel, name in zip(grid[0], names, strict=True):
        panel.set_title(textwrap.fill(name, 22), fontsize=9)
    handles = [Line2D([], [], color=colour) for colour in _CLUSTER_COLOURS.values()]
    figure.legend(handles, ITEM_CLUSTER_LABELS.values(), loc="outside lower center", ncols=3)
    return finish(figure, results, "Where each policy's top items (right) stand in MostPop's ranking (left)")


def _draw_ranking(panel: Axes, rows: pd.DataFrame, n_items: int, k: int) -> None:
    """Both sides have one logarithmic scale, so a level line is an item that keeps its place."""
    ranks = rows[["mostpop_rank", "rank"]].to_numpy(float)
    listed = ranks[:, 1] <= k
    panel.add_collection(
        LineCollection(
            [[(0, left), (1, right)] for left, right in ranks],
            colors=to_rgba_array(rows["item_cluster"].map(_CLUSTER_COLOURS).tolist(), np.where(listed, 1, 0.35)),
            linewidths=np.where(listed, 1.5, 0.5),
        )
    )
    panel.set(xlim=(0, 1), xticks=[], yscale="log", ylim=(1.1 * n_items, 0.9))
    panel.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    panel.minorticks_off()
    panel.grid(False)
    panel.spines[["right"]].set_visible(True)
    panel.spines[["bottom"]].set_visible(False)


def frontier(results: Results, accuracy: str, exposures: tuple[str, str]) -> Figure:
    """Accuracy against each measure of exposure, on validation events. Random lists would squash the rest."""
    policies = results.scenario.policies
    means = policy_means(results.offline_valid, results.scenario.offline.main_k)
    drawn = means.loc[[name for name in means.index if policies[name].model.name != "random"] or means.index]
    families, colours = set(map(family_of, drawn.index)), policy_colours(results)
    figure = Figure(figsize=(10, 4 + 0.2 * -(-len(families) // 4)), layout="constrained")
    panels = figure.subplots(1, len(exposures), sharey=True)
    for panel, exposure in zip(panels, exposures, strict=True):
        for marker, (family, points) in zip(cycle(MARKERS), drawn.groupby(family_of, sort=False)):
            _draw_family(panel, family, points[exposure], points[accuracy], colours, marker)
        best = drawn.loc[undominated(drawn, accuracy, exposure)]
        ring = {"facecolors": "none", "edgecolors": INK, "linewidths": 0.8, "label": "no policy is better on both"}
        panel.scatter(best[exposure], best[accuracy], 130, **ring)
        panel.set_xlabel(axis_label(ALL_METRICS[exposure]))
        panel.margins(0.08)
        panel.grid(True, axis="both")
    panels[0].set_ylabel(axis_label(ALL_METRICS[accuracy]))
    legend_below(figure, panels[0], columns=4)
    return finish(figure, results, "Accuracy against exposure, on validation events")


def _draw_family(panel: Axes, family: str, x: pd.Series, y: pd.Series, colours: dict[str, str], marker: str) -> None:
    """A sweep's points carry their values, and its legend entry the keys."""
    settings = [dict(part.partition("=")[::2] for part in name.removeprefix(family).split()) for name in x.index]
    keys = list(dict.fromkeys(key for chosen in settings for key in chosen))
    label = f"{family} ({', '.join(keys)})" if keys else family
    colour, line = colours[x.index[-1]], "-" * (len(keys) == 1)
    panel.plot(x, y, marker + line, color=colour, label=label, markersize=5, linewidth=1)
    panel.scatter(x, y, 30, [colours[name] for name in x.index], marker=marker, zorder=3)
    if keys and len(settings) <= _MOST_LABELLED_POINTS:
        for chosen, place in zip(settings, zip(x, y, strict=True), strict=True):
            text = ", ".join(chosen.values())
            panel.annotate(text, place, (6, 4), textcoords="offset points", fontsize=7, color=colour)
