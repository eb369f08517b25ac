"""The figures of new items, of the co-consumption graph, and of A/B tests."""

import networkx as nx
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from simrec.dynamics import ALL_METRICS
from simrec.dynamics.new_items import followed_items, horizon_of
from simrec.report.experiments import change_in_test
from simrec.report.style import GREY, INK, Figure, arm_styles, finish, group_colours, legend_below, short
from simrec.store import Results

_MOST_GRAPHS = 8
_LONGER_BETWEEN = 2.5  # links between communities are drawn that much longer


def waits(results: Results) -> Figure:
    n_rounds = results.simulation.rounds
    items, ages = followed_items(results.new_items, n_rounds), np.arange(horizon_of(n_rounds))
    figure = Figure(figsize=(9, 3.3), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, is_good in zip(panels, (True, False), strict=True):
        for arm, style in arm_styles(results).items():
            if len(own := items[(items["arm"] == arm) & (items["is_good"] == is_good)]):
                found = [(own["wait"] <= age).groupby(own["replicate"]).mean().mean() for age in ages]
                panel.plot(ages, found, marker="o", markersize=3, clip_on=False, label=arm, **style)
        panel.set(title=f"{'More' if is_good else 'Less'} appeal than the average item", xlabel="Rounds since arriving")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panels[0].set_ylim(0, max(panels[0].get_ylim()[1], 0.1))
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(figure, max(panels, key=lambda panel: len(panel.lines)), columns=5)
    return finish(figure, results, "New items that have found an audience")


def network(results: Results) -> Figure:
    links, rounds = results.network.fillna({"arm": ""}), results.rounds
    arms = links["arm"].unique()[:_MOST_GRAPHS]
    modularity = rounds.query("metric == 'modularity' and replicate == 1").set_index("arm")["value"].to_dict()
    modularity[""] = results.manifest["network_before"].get("modularity")
    n_rows = 1 + (len(arms) > 5)
    figure = Figure(figsize=(10, 0.5 + 2.7 * n_rows), layout="constrained")
    panels = figure.subplots(n_rows, -(-len(arms) // n_rows), squeeze=False).ravel()
    for panel in panels:
        panel.set_axis_off()
    for panel, arm in zip(panels, arms, strict=False):
        own = links[links["arm"] == arm]
        graph, communities = nx.from_pandas_edgelist(own, "item", "other"), own.groupby("item")["community"].first()
        for first, second, link in graph.edges(data=True):
            link["weight"] = 1 if communities[first] == communities[second] else _LONGER_BETWEEN
        places, colours = nx.kamada_kawai_layout(graph), group_colours(map(str, sorted(communities.unique())))
        lines = [(places[first], places[second]) for first, second in graph.edges]
        panel.add_collection(LineCollection(lines, colors=GREY, linewidths=0.3, alpha=0.6, zorder=1))
        points = np.array([places[item] for item in communities.index])
        panel.scatter(*points.T, s=12, c=[colours[str(number)] for number in communities], zorder=2)
        about = f"{len(colours)} communities, modularity {modularity[arm]:.2f}"
        panel.set_title(f"{short(f'After {arm}') if arm else 'Before'}\n{about}", fontsize=8)
    return finish(figure, results, "Top items, each joined to those with the most similar audience")


def tests(results: Results) -> Figure:
    rows, styles = results.tests.set_index(["metric", "arm", "quantity"]).sort_index(), arm_styles(results)
    arms, metrics = list(results.tests["arm"].unique()), ("consumption", "taste_ndcg", "arp")
    figure = Figure(figsize=(10, 1.6 + 0.5 * len(arms)), layout="constrained")
    for panel, metric in zip(figure.subplots(1, len(metrics), sharey=True), metrics, strict=True):
        for row, arm in enumerate(arms):
            level, colour = rows["value"][metric, arm, "level"] or np.nan, styles[arm]["color"]
            for quantity, offset, face in (("measured", -0.15, "white"), ("true", 0.15, colour)):
                change = change_in_test(rows.loc[metric, arm], metric, quantity).scaled(1 / level)
                panel.plot([change.low, change.high], [row + offset] * 2, color=colour, linewidth=1.2)
                panel.plot(change.mean, row + offset, "o", color=colour, markerfacecolor=face)
        panel.axvline(0, color=INK, linewidth=0.8)
        panel.set(
            title=ALL_METRICS[metric].label, ylim=(len(arms) - 0.5, -0.5), yticks=range(len(arms)), yticklabels=arms
        )
        panel.xaxis.set_major_locator(MaxNLocator(5))
        panel.xaxis.set_major_formatter(PercentFormatter(1))
    keys = [Line2D([], [], color=INK, marker="o", mfc=face, ls="") for face in ("white", INK)]
    figure.legend(keys, ["what the test measures", "what a roll-out gives"], loc="outside lower center", ncols=2)
    return finish(figure, results, "The treatment against the control")
