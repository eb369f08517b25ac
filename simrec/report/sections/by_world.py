"""The figure of each arm's main effects in each world."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from simrec.dynamics import ALL_METRICS
from simrec.report.selections import of_all_users
from simrec.report.style import INK, MARKERS, Figure, arm_styles, axis_label, finish
from simrec.store import BASE_WORLD, Results
from simrec.store.verdicts import stated_verdicts

_METRICS = ("consumption", "taste_ndcg", "agg_div", "top10_share", "eoe", "eoe_taste")


def draw_effects(results: Results) -> Figure:
    """Draw a panel for each of six metrics, with a row for each arm and a point for each world."""
    worlds = list(results.worlds)
    arms = results.arms[1:]
    markers = dict(zip(worlds, cycle(MARKERS)))
    row_height = 0.25 + 0.07 * len(worlds)
    figure = Figure(figsize=(10, 1.6 + 2 * row_height * len(arms) + 0.06 * len(worlds)), layout="constrained")
    for metric, panel in _panels(figure, results).items():
        _draw_points(panel, results, metric, markers)
    keys = [Line2D([], [], color=INK, marker=markers[world], mfc=_face(world, INK), ls="") for world in worlds]
    figure.legend(keys, worlds, loc="outside lower center", ncols=4, fontsize=8)
    return finish(figure, results, f"Each arm's difference from {results.simulation.baseline}, in each world")


def _panels(figure: Figure, results: Results) -> dict[str, Axes]:
    """Return an empty panel for each of six metrics, with a row and a verdict for each arm."""
    arms = results.arms[1:]
    verdicts = stated_verdicts(results)
    panels = dict(zip(_METRICS, figure.subplots(2, 3, sharey=True).flat, strict=True))
    for metric, panel in panels.items():
        _write_verdicts(panel, arms, of_all_users(verdicts, metric))
        panel.axvline(0, color=INK, linewidth=0.8)
        panel.set(ylim=(len(arms) - 0.5, -0.5), yticks=range(len(arms)), yticklabels=arms)
        panel.set_title(axis_label(ALL_METRICS[metric]).replace(", ", ",\n"), fontsize=9)
        panel.xaxis.set_major_locator(MaxNLocator(4))
    return panels


def _draw_points(panel: Axes, results: Results, metric: str, markers: dict[str, str]) -> None:
    """Draw each effect on one metric with its interval. The markers are by world."""
    arms = results.arms[1:]
    styles = arm_styles(results)
    offsets = dict(zip(markers, np.linspace(-0.35, 0.35, len(markers) + 2)[1:-1], strict=True))
    for effect in of_all_users(results.effects[results.effects["world"].isin(list(markers))], metric).itertuples():
        row = arms.index(effect.arm) + offsets[effect.world]
        colour = styles[effect.arm]["color"]
        face = _face(effect.world, colour)
        ends = np.clip(
            [effect.low, effect.high],
            *ALL_METRICS[metric].unit.change_bounds(results.levels[effect.world, "all", metric]),
        )
        panel.plot(ends, [row, row], color=colour, linewidth=1)
        panel.plot(effect.difference, row, markers[effect.world], color=colour, markerfacecolor=face, markersize=4.5)


def _face(world: str, colour: str) -> str:
    """Return the colour inside a world's marker. Only the base world's is filled."""
    return colour if world == BASE_WORLD else "white"


def _write_verdicts(panel: Axes, arms: list[str], verdicts: pd.DataFrame) -> None:
    """Write each arm's verdict to the right of its row."""
    by_arm = verdicts.groupby("arm")["verdict"].first()
    for row, arm in enumerate(arms):
        weight = "bold" if by_arm[arm] == "depends" else "normal"
        transform = panel.get_yaxis_transform()
        panel.text(1.02, row, by_arm[arm], fontsize=8, fontweight=weight, transform=transform, va="center")
