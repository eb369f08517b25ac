"""Which figures a run gets, and saving each as PNG and SVG."""

import base64
import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from io import BytesIO
from itertools import product
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from simrec.core.errors import InputError, suggestion
from simrec.dynamics import ALL_METRICS
from simrec.metrics import METRICS
from simrec.report import evidence, fonts, group_figures, living_figures, loop_figures, offline_figures
from simrec.report.style import style_for
from simrec.report.tables import RATE_LABELS
from simrec.store import Results

_ALWAYS_MEASURED = [name for name, metric in METRICS.items() if metric.needs is None]
TRENDS = tuple(name for name in _ALWAYS_MEASURED if METRICS[name].figure)
MAIN_TRENDS = tuple(name for name in TRENDS if METRICS[name].figure == "trend by cluster")
LIVING_TRENDS = tuple(name for name, metric in ALL_METRICS.items() if metric.figure and name not in _ALWAYS_MEASURED)
_DPI = 150

Pictures = tuple[bytes, bytes]
"""A figure as PNG and as SVG."""
RunAll = Callable[[Mapping[str, Callable[[], Pictures]]], Mapping[str, Pictures]]


def draw_figures(results: Results, names: Sequence[str]) -> dict[str, Figure]:
    """Those named, or else all that the run has."""
    drawers = {name: draw for name, (applies, draw) in _figures(results).items() if applies}
    if unknown := [name for name in names if name not in drawers]:
        raise InputError(f"This run has no figure '{unknown[0]}'. {suggestion(unknown[0], drawers)}")
    for note in fonts.notes(results):
        logging.getLogger("simrec").warning(note)
    with matplotlib.rc_context(style_for(fonts.letters_of(results))):
        return {name: drawers[name]() for name in names or drawers}


def one_by_one(tasks: Mapping[str, Callable[[], Pictures]]) -> Mapping[str, Pictures]:
    return {name: task() for name, task in tasks.items()}


def save_figures(results: Results, folder: Path, run_all: RunAll) -> dict[str, str]:
    """Each figure's SVG as a data address, by name. Figures that an earlier run left are removed."""
    figures = _figures(results)
    letters = fonts.letters_of(results)
    tasks = {name: partial(_pictures, draw, letters) for name, (applies, draw) in figures.items() if applies}
    pictures = run_all(tasks)
    folder.mkdir(exist_ok=True)
    for name, kind in product((*figures, "own_metric_*"), ("png", "svg")):
        for earlier in folder.glob(f"{name}.{kind}"):
            earlier.unlink()
    for name, (png, svg) in pictures.items():
        (folder / f"{name}.png").write_bytes(png)
        (folder / f"{name}.svg").write_bytes(svg)
    return {name: f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}" for name, (_, svg) in pictures.items()}


def _pictures(draw: Callable[[], Figure], letters: str) -> Pictures:
    png, svg = BytesIO(), BytesIO()
    with matplotlib.rc_context(), fonts.quietly():
        matplotlib.rc_file_defaults()  # a notebook's style would reach only the figures that its own process draws
        matplotlib.rcParams.update(style_for(letters))  # here, since each process has its own list of fonts
        figure = draw()
        figure.set_dpi(_DPI)
        if layout := figure.get_layout_engine():  # while it has one, each saving draws the figure twice
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(png, format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return png.getvalue(), svg.getvalue()


def _figures(results: Results) -> dict[str, tuple[bool, Callable[[], Figure]]]:
    """Every figure that there is, and whether this run has what it shows."""
    scenario = results.scenario
    logged, measured = scenario.has_log, set(results.rounds.dropna(subset="value")["metric"])
    several, simulated = logged and len(scenario.policies) > 1, results.rounds["round"].nunique() > 1
    # The radar and the frontiers call some policies better than others.
    k = scenario.offline.main_k
    validated = several and not results.offline_valid.empty and evidence.can_compare(results, k, validation=True)
    grouped = logged and scenario.compares_groups and not results.groups.empty
    figures: dict[str, tuple[bool, Callable[[Results], Figure]]] = {
        "activity": (not results.activity.empty, offline_figures.activity),
        "radar": (several and evidence.can_compare(results, k), offline_figures.radar),
        "rankings": (not results.rankings.empty, offline_figures.rankings),
        "frontier": (validated, partial(offline_figures.frontier, accuracy="hr", exposures=("eoe", "agg_div"))),
        "group_frontier": (
            validated and grouped,
            partial(offline_figures.frontier, accuracy="f1", exposures=("rsp", "reo")),
        ),
        "group_comparison": (grouped, group_figures.comparison),
        "group_rates": (grouped, group_figures.rates),
        "score_distributions": (not results.scores.empty, group_figures.score_distributions),
        "data_quality": (logged and not results.effects.empty, loop_figures.data_quality),
        "new_items": (not results.in_world().new_items.empty, living_figures.waits),
        "network": (not results.network.empty, living_figures.network),
        "tests": (not results.tests.empty, living_figures.tests),
    }
    for metric in TRENDS:
        figures[metric] = simulated and (logged or metric in measured), partial(loop_figures.trend, metric=metric)
    for metric in LIVING_TRENDS:
        figures[metric] = simulated and metric in measured, partial(loop_figures.trend, metric=metric)
    for metric in scenario.metrics:
        figures[f"own_metric_{metric}"] = simulated, partial(loop_figures.trend, metric=metric)
    for metric in (*MAIN_TRENDS, *(name for name in LIVING_TRENDS if ALL_METRICS[name].figure == "trend by cluster")):
        applies = simulated and logged and (metric in MAIN_TRENDS or metric in measured)
        figures[f"{metric}_by_cluster"] = applies, partial(loop_figures.trend, metric=metric, by_cluster=True)
    for rate in RATE_LABELS:
        figures[f"{rate}_by_round"] = simulated and grouped, partial(loop_figures.group_trends, rate=rate)
    in_base = results.in_world()
    by_world = len(results.worlds) > 1 and not results.effects.empty
    return {name: (applies, partial(draw, in_base)) for name, (applies, draw) in figures.items()} | {
        "effects_by_world": (by_world, partial(loop_figures.effects_by_world, results))
    }
