"""The frontier: the policies that are worth choosing from, by their validation figures. Two sections draw one."""

import math
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes

from simrec.dynamics import ALL_METRICS
from simrec.report import evidence
from simrec.report.selections import policy_means
from simrec.report.style import INK, MARKERS, Figure, axis_label, finish, legend_below, policy_colours
from simrec.scenario import family_of
from simrec.store import Results

_MOST_LABELLED_POINTS = 12
_LEGEND_COLUMNS = 4


def has_frontier(results: Results) -> bool:
    """Return whether the validation events can call one policy better than another."""
    if results.offline_valid.empty or len(results.scenario.policies) == 1:
        return False
    return evidence.can_compare(results, results.scenario.offline.main_k, validation=True)


def undominated(means: pd.DataFrame, *metrics: str) -> list[str]:
    """Return the policies (rows) that no other equals on all of the metrics and beats on one."""
    signs = [ALL_METRICS[metric].good_sign for metric in metrics]
    merits = means[list(metrics)].dropna() * signs
    best = []
    for name, own in merits.iterrows():
        dominates = (merits >= own).all(axis=1) & (merits > own).any(axis=1)
        if not dominates.any():
            best.append(name)
    return best


def draw_frontier(results: Results, accuracy: str, exposures: tuple[str, str]) -> Figure:
    """Draw a metric of accuracy against each of two metrics of exposure, on validation events."""
    policies = results.scenario.policies
    means = policy_means(results.offline_valid, results.scenario.offline.main_k)
    # Random lists would squash the other points together.
    not_random = [name for name in means.index if not policies[name].model.is_random]
    shown = means.loc[not_random] if not_random else means
    colours = policy_colours(results)
    n_families = len(set(map(family_of, shown.index)))
    figure = Figure(figsize=(10, 4 + 0.2 * math.ceil(n_families / _LEGEND_COLUMNS)), layout="constrained")
    panels = figure.subplots(1, len(exposures), sharey=True)
    for panel, exposure in zip(panels, exposures, strict=True):
        for marker, (family, points) in zip(cycle(MARKERS), shown.groupby(family_of, sort=False)):
            _draw_family(panel, family, points[exposure], points[accuracy], colours, marker)
        best = shown.loc[undominated(shown, accuracy, exposure)]
        ring = {"facecolors": "none", "edgecolors": INK, "linewidths": 0.8, "label": "no policy is better on both"}
        panel.scatter(best[exposure], best[accuracy], 130, **ring)
        panel.set_xlabel(axis_label(ALL_METRICS[exposure]))
        panel.margins(0.08)
        panel.grid(True, axis="both")
    panels[0].set_ylabel(axis_label(ALL_METRICS[accuracy]))
    legend_below(figure, panels[0], columns=_LEGEND_COLUMNS)
    return finish(figure, results, "Accuracy against exposure, on validation events")


def _draw_family(panel: Axes, family: str, x: pd.Series, y: pd.Series, colours: dict[str, str], marker: str) -> None:
    """Draw one policy, or all those of one sweep. A sweep's points show its values, and its legend entry its keys."""
    settings = [_swept_settings(name, family) for name in x.index]
    keys = list(dict.fromkeys(key for chosen in settings for key in chosen))
    label = f"{family} ({', '.join(keys)})" if keys else family
    colour = colours[x.index[-1]]
    line = "-" if len(keys) == 1 else ""  # points have an order only if one key is swept
    panel.plot(x, y, marker + line, color=colour, label=label, markersize=5, linewidth=1)
    panel.scatter(x, y, 30, [colours[name] for name in x.index], marker=marker, zorder=3)
    if keys and len(settings) <= _MOST_LABELLED_POINTS:
        for chosen, point in zip(settings, zip(x, y, strict=True), strict=True):
            text = ", ".join(chosen.values())
            panel.annotate(text, point, (6, 4), textcoords="offset points", fontsize=7, color=colour)


def _swept_settings(policy: str, family: str) -> dict[str, str]:
    """Return the keys and values in the name of a sweep's policy, such as `fm dim=8`."""
    settings = {}
    for setting in policy.removeprefix(family).split():
        key, _, value = setting.partition("=")
        settings[key] = value
    return settings
