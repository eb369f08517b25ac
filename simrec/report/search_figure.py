"""The figure of a search: each tried setting's gain toward the goal, against what it costs."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from simrec.metrics import Metric
from simrec.report.style import GREY, INK, Figure, short
from simrec.scenario import Goal

_KEEPS = "#0072B2"
_LABEL_ROOM = 0.03  # of an axis; a trial that is nearer to a numbered one gets no number


def draw_search(
    trials: pd.DataFrame, levels: pd.Series, goal: Goal, glossary: Mapping[str, Metric], title: str
) -> Figure:
    """Draw a point for each trial.

    Args:
        trials: A row for each, with `keeps_limits`, `chosen`, and its difference from the baseline in each metric.
        levels: The baseline's own value of each metric.
        goal: Its metric is one axis. The other is the first metric with a limit, or else plays or breadth.
        glossary: The metrics.
        title: The figure's title.
    """
    across, up, *_ = dict.fromkeys([*goal.metrics, "consumption", "titles_80"])
    values = trials[[across, up]] + levels[[across, up]]
    figure = Figure(figsize=(6.4, 4.4), layout="constrained")
    panel = figure.subplots()
    panel.plot(levels[across], levels[up], "s", color=INK, label="the baseline")
    for keeps, colour, label in ((True, _KEEPS, "keeps the limits"), (False, GREY, "breaks a limit")):
        panel.plot(*values[trials["keeps_limits"] == keeps].to_numpy().T, "o", color=colour, label=label)
    panel.plot(*values[trials["chosen"]].to_numpy().T, "o", label="chosen", color=INK, markersize=13, fillstyle="none")
    for limit in goal.limits(glossary, segments=()):
        edge = levels[limit.metric] - limit.good_sign * limit.slack(levels[limit.metric], 0)
        if limit.metric in (across, up):
            (panel.axvline if limit.metric == across else panel.axhline)(edge, color=INK, linestyle=":", label="limit")
    panel.autoscale_view()
    labelled = np.empty((0, 2))
    for row in trials.sort_values("chosen", ascending=False, kind="stable").itertuples():
        point = values.loc[row.Index].to_numpy()
        place = panel.transLimits.transform(point)
        if not (np.abs(labelled - place) < _LABEL_ROOM).all(axis=1).any():
            panel.annotate(str(row.trial), point, (0, 8), textcoords="offset points", fontsize=7, ha="center")
            labelled = np.vstack([labelled, place])
    panel.set(xlabel=short(glossary[across].label, 70), ylabel=short(glossary[up].label, 50))
    figure.legend(loc="outside lower center", ncols=5, fontsize=8)
    figure.suptitle(title, x=0.01, ha="left", fontsize=9.5, fontweight="bold")
    return figure
