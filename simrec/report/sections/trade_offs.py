"""The section "Trade-offs, offline": the frontier, and the radar chart and rankings of Gómez Duran et al."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.ticker import StrMethodFormatter

from simrec.dynamics import ALL_METRICS
from simrec.report import evidence, style
from simrec.report.frontier import draw_frontier, has_frontier
from simrec.report.gallery import ReportFigure
from simrec.report.section import Content, PageInput, Section
from simrec.report.sections.offline import offline_table
from simrec.report.selections import policy_means
from simrec.report.tables import CLUSTER_LABELS, ITEM_CLUSTER_LABELS
from simrec.store import Results

_RADAR_AXES = {"hr": "Hit rate", "agg_div": "Coverage", "novelty": "Novelty", "arp": "Low ARP", "eoe": "Low EoE"}
_CLUSTER_COLOURS = style.group_colours(ITEM_CLUSTER_LABELS)


def _figures(results: Results) -> list[ReportFigure]:
    has_several = not results.offline.empty and len(results.scenario.policies) > 1
    # The radar calls some policies better than others.
    has_radar = has_several and evidence.can_compare(results, results.scenario.offline.main_k)
    frontier = partial(draw_frontier, accuracy="hr", exposures=("eoe", "agg_div"))
    return [
        ReportFigure("frontier", frontier, has_frontier(results)),
        ReportFigure("radar", _draw_radar, has_radar),
        ReportFigure("rankings", _draw_rankings, not results.rankings.empty),
    ]


def _content(page: PageInput) -> Content | None:
    if "radar" not in page.drawn and "rankings" not in page.drawn:
        return None
    results = page.results
    scenario = results.scenario
    k = scenario.offline.main_k
    n_shown = len(style.compared_policies(results))
    closer_look = "A closer look"
    if n_shown < len(scenario.policies):
        closer_look += f", at {n_shown} of the {len(scenario.policies)} policies"
    values = {
        "k": k,
        "n_fits": scenario.offline.replicates,
        "has_sweep": scenario.has_sweep,
        "validation_table": offline_table(results, k, validation=True) if "frontier" in page.drawn else None,
        "tested": evidence.tested(results, k, validation=True),
        "closer_look": closer_look,
    }
    return Content("Trade-offs, offline", values)


def _draw_radar(results: Results) -> style.Figure:
    """Draw a ring for each policy. Each axis runs from the worst of the policies shown to the best."""
    names = style.compared_policies(results)
    means = policy_means(results.offline, results.scenario.offline.main_k).loc[names, list(_RADAR_AXES)]
    signs = pd.Series({metric: ALL_METRICS[metric].good_sign for metric in _RADAR_AXES})
    worst = (means * signs).min() * signs
    best = (means * signs).max() * signs
    # Where all policies are equal, each is the best.
    scaled = ((means - worst) / (best - worst)).fillna(1).where(means.notna())

    figure = style.Figure(figsize=(5.4, 4.9), layout="constrained")
    panel = figure.add_subplot(projection="polar", theta_offset=np.pi / 2, theta_direction=-1)
    angles = np.linspace(0, 2 * np.pi, len(_RADAR_AXES) + 1)
    colours = style.policy_colours(results)
    for name in names:
        ring = np.resize(scaled.loc[name].to_numpy(), len(angles))  # repeats the first value, to close the ring
        panel.plot(angles, ring, color=colours[name], label=name, marker="o", markersize=3)
        panel.fill(angles, ring, color=colours[name], alpha=0.07)
    labels = [f"{label}\n{worst[metric]:.3g} to {best[metric]:.3g}" for metric, label in _RADAR_AXES.items()]
    panel.set_xticks(angles[:-1], labels)
    panel.set_yticks([0, 0.5, 1], [""] * 3)
    panel.set_ylim(-0.2, 1.05)
    panel.tick_params(axis="x", pad=26)
    panel.grid(True, axis="both", color="#eeeeee")
    panel.spines["polar"].set_visible(False)
    style.legend_below(figure, panel, columns=3 if max(map(len, names)) < 20 else 1)
    return style.finish(figure, results, "From the worst of these policies to the best")


def _draw_rankings(results: Results) -> style.Figure:
    """Draw a row of panels for one user of each cluster, and a column for each policy."""
    names = style.compared_policies(results)
    k = results.scenario.offline.main_k
    by_cluster = results.rankings.groupby("users", sort=False)
    figure, grid = style.policy_grid(by_cluster.ngroups, names, height=1 + 2.3 * by_cluster.ngroups)
    for panels, (users, rows) in zip(grid, by_cluster, strict=True):
        means = policy_means(results.offline, k, users)
        for panel, name in zip(panels, names, strict=True):
            _draw_ranking(panel, rows[rows["policy"] == name], results.dataset["items"], k)
            panel.set_xlabel(_hit_shares(means.loc[name]), fontsize=8)
            panel.tick_params(labelleft=panel is panels[0])
        panels[0].set_ylabel(f"A {CLUSTER_LABELS[users]} user\nRank")
    handles = [Line2D([], [], color=colour) for colour in _CLUSTER_COLOURS.values()]
    figure.legend(handles, ITEM_CLUSTER_LABELS.values(), loc="outside lower center", ncols=3)
    return style.finish(figure, results, "Where each policy's top items (right) stand in MostPop's ranking (left)")


def _hit_shares(means: pd.Series) -> str:
    """Return each item cluster's share of one policy's hits, as text."""
    shares = [means[f"{cluster}_hits"] for cluster in ITEM_CLUSTER_LABELS]
    if np.isnan(shares[0]):
        return "no hits"
    return "hits " + " / ".join(f"{share:.0%}" for share in shares)


def _draw_ranking(panel: Axes, rows: pd.DataFrame, n_items: int, k: int) -> None:
    """Draw a line for each item, from its rank under MostPop to its rank under the policy."""
    ranks = rows[["mostpop_rank", "rank"]].to_numpy(float)
    is_listed = ranks[:, 1] <= k
    lines = [[(0, left), (1, right)] for left, right in ranks]
    colours = to_rgba_array(rows["item_cluster"].map(_CLUSTER_COLOURS).tolist(), np.where(is_listed, 1, 0.35))
    panel.add_collection(LineCollection(lines, colors=colours, linewidths=np.where(is_listed, 1.5, 0.5)))
    # Both sides have one scale, so a level line is an item that keeps its place.
    panel.set(xlim=(0, 1), xticks=[], yscale="log", ylim=(1.1 * n_items, 0.9))
    panel.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    panel.minorticks_off()
    panel.grid(False)
    panel.spines[["right"]].set_visible(True)
    panel.spines[["bottom"]].set_visible(False)


SECTION = Section(anchor="trade-offs", template="trade_offs.html", content=_content, figures=_figures)
