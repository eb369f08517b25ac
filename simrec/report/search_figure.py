"""The figure of a search: each tried setting's gain toward the goal, against what it costs."""

from collections.abc import Mapping

import pandas as pd

from simrec.metrics import Metric
from simrec.report.style import GREY, INK, Figure, short
from simrec.scenario import Goal

_KEEPS = "#0072B2"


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
    for number, (x, y) in zip(trials["trial"], values.to_numpy(), strict=True):
        panel.annotate(str(number), (x, y), (5, 4), textcoords="offset points", fontsize=7)
    panel.set(xlabel=short(glossary[across].label, 70), ylabel=short(glossary[up].label, 50))
    figure.legend(loc="outside lower center", ncols=5, fontsize=8)
    figure.suptitle(title, x=0.01, ha="left", fontsize=9.5, fontweight="bold")
    return figure
