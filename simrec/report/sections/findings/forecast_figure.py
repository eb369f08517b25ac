"""The figure of the forecast: each arm's main effects, with their ranges and the worlds that were drawn."""

from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from simrec.report.intervals import change_bounds
from simrec.report.sections.findings.by_world import effect_panels
from simrec.report.selections import drawn_effects, of_all_users
from simrec.report.style import INK, Figure, arm_styles, finish
from simrec.store import Results

_DRAW: dict[str, Any] = {"marker": "|", "linestyle": "", "markersize": 5, "alpha": 0.6}
_RANGE: dict[str, Any] = {"linewidth": 2.5, "solid_capstyle": "butt"}
_MEDIAN: dict[str, Any] = {"marker": "o", "linestyle": "", "markersize": 5.5}


def draw_forecast(results: Results) -> Figure:
    """Draw a panel for each of six metrics, with a row for each arm."""
    arms = results.arms[1:]
    styles = arm_styles(results)
    drawn = drawn_effects(results)
    figure = Figure(figsize=(10, 1.9 + 0.8 * len(arms)), layout="constrained")
    for metric, panel in effect_panels(figure, results).items():
        for effect in of_all_users(results.forecast, metric).itertuples():
            row = arms.index(effect.arm)
            colour = styles[effect.arm]["color"]
            differences = of_all_users(drawn[drawn["arm"] == effect.arm], metric)["difference"]
            median, *ends = np.clip([effect.median, effect.low, effect.high], *change_bounds(metric, np.nan))
            panel.plot(differences, np.full(len(differences), row + 0.25), color=colour, **_DRAW)
            panel.plot(ends, [row, row], color=colour, **_RANGE)
            panel.plot(median, row, color=colour, **_MEDIAN)
    keys = [Line2D([], [], color=INK, **style) for style in (_MEDIAN, _RANGE, _DRAW)]
    figure.legend(keys, ["median", "90% range", "one drawn world"], loc="outside lower center", ncols=3, fontsize=8)
    return finish(figure, results, f"The forecast of each arm's difference from {results.simulation.baseline}")
