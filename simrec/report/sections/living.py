"""The section "A living world": new items, the other dynamics, and providers."""

import math

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator, PercentFormatter

from simrec.dynamics import ALL_METRICS
from simrec.dynamics.new_items import followed_items, horizon_of
from simrec.metrics import METRICS
from simrec.report import trends
from simrec.report.gallery import ReportFigure
from simrec.report.section import Content, PageInput, Section
from simrec.report.sections.new_items import new_item_answer
from simrec.report.style import GREY, Figure, arm_styles, finish, group_colours, legend_below, short
from simrec.report.tables import cell, grid
from simrec.store import Results

_MOST_PROVIDERS = 12
_MOST_GRAPHS = 8
_MOST_GRAPHS_IN_ONE_ROW = 5
_LONGER_BETWEEN = 2.5  # links between communities are drawn that much longer


def _drawn_metrics() -> list[str]:
    """Return the metrics of providers and of dynamics that ask for a figure."""
    with_figure = [metric for metric in ALL_METRICS.values() if metric.figure]
    return [metric.name for metric in with_figure if metric.needs == "providers" or metric.name not in METRICS]


def _drawn_by_cluster() -> list[str]:
    return [name for name in _drawn_metrics() if ALL_METRICS[name].figure == "trend by cluster"]


def _figures(results: Results) -> list[ReportFigure]:
    return [
        ReportFigure("new_items", _draw_new_items, not results.in_world().new_items.empty),
        *trends.trend_figures(results, _drawn_metrics()),
        *trends.cluster_trend_figures(results, _drawn_by_cluster()),
        ReportFigure("network", _draw_networks, not results.network.empty),
    ]


def _content(page: PageInput) -> Content | None:
    results = page.results
    scenario = results.scenario
    if not scenario.simulation or not (scenario.dynamics or scenario.data.providers):
        return None
    values = {
        "new_item_answer": new_item_answer(page.all_worlds),
        "trends": trends.plots(page.drawn, _drawn_metrics()),
        "cluster_trends": trends.plots(page.drawn, _drawn_by_cluster(), trends.BY_CLUSTER),
        "providers": None if results.providers.empty else _provider_table(results),
        "first_effect_round": scenario.simulation.first_effect_round,
    }
    return Content("A living world", values)


def _provider_table(results: Results) -> pd.DataFrame:
    """Return the biggest providers' shares of list slots under each arm, and in brackets those of consumption."""
    rows = results.providers.groupby(["provider", "arm"], sort=False)[["catalogue", "exposure", "consumption"]].mean()
    text = [f"{cell(row.exposure, '.1%')} ({cell(row.consumption, '.1%')})" for row in rows.itertuples()]
    cells = grid(rows.assign(text=text).reset_index(), "provider", "arm")
    by_provider = rows.groupby("provider").mean()
    cells.insert(0, "Share of items", by_provider["catalogue"].map("{:.1%}".format), allow_duplicates=True)
    biggest = by_provider["consumption"].sort_values(ascending=False, kind="stable").index[:_MOST_PROVIDERS]
    return cells.loc[biggest]


def _draw_new_items(results: Results) -> Figure:
    """Draw the share of new items that have found an audience by their age, for more and less appealing ones."""
    n_rounds = results.simulation.rounds
    items = followed_items(results.new_items, n_rounds)
    ages = np.arange(horizon_of(n_rounds))
    figure = Figure(figsize=(9, 3.3), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, is_good in zip(panels, (True, False), strict=True):
        for arm, style in arm_styles(results).items():
            own = items[(items["arm"] == arm) & (items["is_good"] == is_good)]
            if not own.empty:
                found = [(own["wait"] <= age).groupby(own["replicate"]).mean().mean() for age in ages]
                panel.plot(ages, found, marker="o", markersize=3, clip_on=False, label=arm, **style)
        panel.set(title=f"{'More' if is_good else 'Less'} appeal than the average item", xlabel="Rounds since arriving")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panels[0].set_ylim(0, max(panels[0].get_ylim()[1], 0.1))
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    fullest = max(panels, key=lambda panel: len(panel.lines))
    legend_below(figure, fullest, columns=5)
    return finish(figure, results, "New items that have found an audience")


def _draw_networks(results: Results) -> Figure:
    """Draw the co-consumption graph before the first round, and after each arm's last."""
    links = results.network.fillna({"arm": ""})  # the graph before the first round has no arm
    arms = links["arm"].unique()[:_MOST_GRAPHS]
    modularity = results.rounds.query("metric == 'modularity' and replicate == 1").set_index("arm")["value"].to_dict()
    modularity[""] = results.manifest["network_before"].get("modularity")
    n_rows = 1 if len(arms) <= _MOST_GRAPHS_IN_ONE_ROW else 2
    figure = Figure(figsize=(10, 0.5 + 2.7 * n_rows), layout="constrained")
    panels = figure.subplots(n_rows, math.ceil(len(arms) / n_rows), squeeze=False).ravel()
    for panel in panels:
        panel.set_axis_off()
    for panel, arm in zip(panels, arms, strict=False):
        own = links[links["arm"] == arm]
        communities = own.groupby("item")["community"].first()
        _draw_graph(panel, own, communities)
        when = short(f"After {arm}") if arm else "Before"
        panel.set_title(f"{when}\n{communities.nunique()} communities, modularity {modularity[arm]:.2f}", fontsize=8)
    return finish(figure, results, "Top items, each joined to those with the most similar audience")


def _draw_graph(panel: Axes, links: pd.DataFrame, communities: pd.Series) -> None:
    """Draw one graph, with each item in the colour of its community."""
    graph = nx.from_pandas_edgelist(links, "item", "other")
    for first, second, link in graph.edges(data=True):
        link["weight"] = 1 if communities[first] == communities[second] else _LONGER_BETWEEN
    positions = nx.kamada_kawai_layout(graph)
    lines = [(positions[first], positions[second]) for first, second in graph.edges]
    panel.add_collection(LineCollection(lines, colors=GREY, linewidths=0.3, alpha=0.6, zorder=1))
    colours = group_colours(map(str, sorted(communities.unique())))
    x, y = np.array([positions[item] for item in communities.index]).T
    panel.scatter(x, y, s=12, c=[colours[str(number)] for number in communities], zorder=2)


SECTION = Section(anchor="living", template="living.html", content=_content, figures=_figures)
