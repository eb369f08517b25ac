"""The figures of Zhu, Wang and Caverlee: how each policy treats the item groups offline."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from simrec.core.intervals import mean_intervals
from simrec.dynamics import ALL_METRICS
from simrec.report.group_tables import offline_rates
from simrec.report.style import Figure, axis_label, compared_policies, finish, group_colours, policy_colours, short
from simrec.report.tables import RATE_LABELS
from simrec.report.units import bounds_of
from simrec.store import Results

_MOST_GROUPS = 8
_SCORE_ROWS = {"all": "By group: all pairs\noutside training", "test": "By group:\ntest pairs", "user": "By user"}


def largest_groups(results: Results) -> list[str]:
    """As many as a figure can hold, in their own order."""
    sizes = results.dataset["groups"]
    largest = sorted(sizes, key=lambda name: -sizes[name])[:_MOST_GROUPS]
    return [name for name in sizes if name in largest]


def comparison(results: Results) -> Figure:
    """F1, RSP and REO of each policy at each k."""
    names, offline = compared_policies(results, with_mostpop=True), results.offline
    colours = {name: policy_colours(results)[name] for name in names}
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    for panel, metric in zip(figure.subplots(1, 3), ("f1", "rsp", "reo"), strict=True):
        rows = offline[(offline["users"] == "all") & (offline["metric"] == metric)]
        _draw_bars(panel, rows, "k", list(results.scenario.offline.k), "policy", colours, bounds_of(metric))
        panel.set_title(axis_label(ALL_METRICS[metric]), fontsize=9)
        panel.set_xlabel("Items in a list")
    figure.legend(panel.containers[1::2], names, loc="outside lower center", ncols=_columns(names))
    return finish(figure, results, "Accuracy and the two gaps between groups")


def rates(results: Results) -> Figure:
    """Within each policy, level bars mean that its gap is 0."""
    names, groups, k = (
        compared_policies(results, with_mostpop=True),
        largest_groups(results),
        results.scenario.offline.longest_k,
    )
    figure = Figure(figsize=(10, 5), layout="constrained")
    for panel, (rate, label) in zip(figure.subplots(2, 1), RATE_LABELS.items(), strict=True):
        _draw_bars(panel, offline_rates(results, rate, k), "policy", names, "group", group_colours(groups), (0, 1))
        panel.set_title(label, fontsize=9)
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    labels = [short(group) for group in groups]
    figure.legend(panel.containers[1::2], labels, loc="outside lower center", ncols=_columns(labels))
    return finish(figure, results, f"Each group's chances in lists of {k}; level bars are fair")


def score_distributions(results: Results) -> Figure:
    """A column for each model, so that one before debiasing stands beside those after it."""
    scores, groups = results.scores, group_colours(largest_groups(results))
    models = list(scores["policy"].unique())
    names = [name for name in compared_policies(results) if name in models] or models[:1]
    figure = Figure(figsize=(max(6, 1 + 1.9 * len(names)), 5.8), layout="constrained")
    grid = figure.subplots(len(_SCORE_ROWS), len(names), sharex="col", squeeze=False)
    lines = {}
    for panels, (pairs, label) in zip(grid, _SCORE_ROWS.items(), strict=True):
        for panel, name in zip(panels, names, strict=True):
            for curve, rows in scores[(scores["policy"] == name) & (scores["pairs"] == pairs)].groupby("name"):
                if pairs == "user":
                    smoothed = rows["density"].rolling(3, center=True).mean()  # one user has few scores
                    panel.plot(rows["score"], smoothed, color="#555555", linewidth=0.8)
                elif curve in groups:
                    (lines[curve],) = panel.plot(rows["score"], rows["density"], color=groups[curve])
            panel.set_yticks([])
            panel.set_ylim(bottom=0)
        panels[0].set_ylabel(label)
    for top, bottom, name in zip(grid[0], grid[-1], names, strict=True):
        top.set_title(textwrap.fill(name, 22), fontsize=9)
        bottom.set_xlabel("Score")
    labels = [short(group) for group in lines]
    figure.legend(lines.values(), labels, loc="outside lower center", ncols=_columns(labels))
    return finish(figure, results, "How each model's scores are distributed")


def _draw_bars(
    panel: Axes,
    rows: pd.DataFrame,
    along: str,
    places: list[int] | list[str],
    within: str,
    series: dict[str, str],
    bounds: tuple[float, float],
) -> None:
    """A cluster of bars at each place, with 95% intervals. The panel's containers are intervals and bars by turns."""
    summary, width = mean_intervals(rows, [within, along]).set_index([within, along]), 0.8 / len(series)
    for index, (name, colour) in enumerate(series.items()):
        bars = summary.loc[name].reindex(places)
        centres = np.arange(len(places)) + (index - (len(series) - 1) / 2) * width
        margins = bars[["low", "high"]].clip(*bounds).sub(bars["mean"], axis=0).abs()
        panel.bar(
            centres, bars["mean"], width, yerr=margins.fillna(0).to_numpy().T, color=colour, error_kw={"linewidth": 0.7}
        )
    panel.set_xticks(range(len(places)), [textwrap.fill(str(place), 22) for place in places])
    panel.set_ylim(bottom=0)
    panel.set_axisbelow(True)


def _columns(labels: list[str]) -> int:
    return max(1, 130 // (8 + max(map(len, labels), default=0)))
