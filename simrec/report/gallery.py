"""Drawing the figures that the sections list, and saving each as PNG and SVG."""

import base64
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from itertools import product
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from simrec.core.errors import InputError, suggestion
from simrec.metrics import METRICS
from simrec.report import fonts
from simrec.report.style import style_for
from simrec.store import Results

TRENDS = tuple(name for name, metric in METRICS.items() if metric.figure and metric.needs != "providers")
"""The metrics that are drawn over the rounds. Those of providers and of dynamics are in the section `living`."""
MAIN_TRENDS = tuple(name for name in TRENDS if METRICS[name].figure == "trend by cluster")
"""Those that are also drawn for each user cluster."""
PLUGIN_PREFIX = "own_metric_"
"""How the name of the figure of a plug-in metric begins."""
_DPI = 150
_FORMATS: dict[str, dict[str, Any]] = {
    "png": {"dpi": _DPI, "pil_kwargs": {"compress_level": 3}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
_USUAL_FORMATS = ("png", "svg")

Pictures = Sequence[bytes]
"""A figure in each of some formats, which are usually PNG and SVG."""
RunAll = Callable[[Mapping[str, Callable[[], Pictures]]], Mapping[str, Pictures]]
"""A function that runs named tasks, perhaps side by side, and returns their results by name."""


@dataclass(frozen=True)
class ReportFigure:
    """A figure that a section can have."""

    name: str
    """The name of its files, without the suffix."""
    draw: Callable[[Results], Figure]
    applies: bool
    """Whether this run has what the figure shows."""
    of_all_worlds: bool = False
    """Whether `draw` gets the results of all worlds, and not only those of the base world."""


def draw(figures: Sequence[ReportFigure], results: Results, names: Sequence[str]) -> dict[str, Figure]:
    """Draw the named figures, or all that apply if none is named."""
    drawers = _drawers(figures, results)
    for name in names:
        if name not in drawers:
            raise InputError(f"This run has no figure '{name}'. {suggestion(name, drawers)}")
    for note in fonts.notes(results):
        logging.getLogger("simrec").warning(note)
    with matplotlib.rc_context(style_for(fonts.letters_of(results))):
        return {name: drawers[name]() for name in names or drawers}


def one_by_one(tasks: Mapping[str, Callable[[], Pictures]]) -> Mapping[str, Pictures]:
    """Run the tasks in this process."""
    return {name: task() for name, task in tasks.items()}


def save(figures: Sequence[ReportFigure], results: Results, folder: Path, run_all: RunAll) -> dict[str, str]:
    """Save the figures that apply, in place of an earlier run's, and return each one's SVG as a data URL."""
    letters = fonts.letters_of(results)
    tasks = {name: partial(_pictures, drawer, letters) for name, drawer in _drawers(figures, results).items()}
    pictures = run_all(tasks)
    folder.mkdir(exist_ok=True)
    _remove_earlier(figures, folder)
    urls = {}
    for name, (png, svg) in pictures.items():
        (folder / f"{name}.png").write_bytes(png)
        (folder / f"{name}.svg").write_bytes(svg)
        urls[name] = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return urls


def save_one(drawer: Callable[[], Figure], results: Results, stem: Path) -> None:
    """Save a figure that is not on the page, as PNG and as SVG."""
    for suffix, picture in zip(_USUAL_FORMATS, _pictures(drawer, fonts.letters_of(results)), strict=True):
        stem.with_suffix(f".{suffix}").write_bytes(picture)


def save_as_pdf(figures: Sequence[ReportFigure], results: Results, folder: Path) -> None:
    """Save the figures that apply as PDF files."""
    for name, drawer in _drawers(figures, results).items():
        (folder / f"{name}.pdf").write_bytes(*_pictures(drawer, fonts.letters_of(results), ["pdf"]))


def _drawers(figures: Sequence[ReportFigure], results: Results) -> dict[str, Callable[[], Figure]]:
    """Return a function without arguments for each figure that applies."""
    base_world = results.in_world()
    return {
        figure.name: partial(figure.draw, results if figure.of_all_worlds else base_world)
        for figure in figures
        if figure.applies
    }


def _remove_earlier(figures: Sequence[ReportFigure], folder: Path) -> None:
    """Remove the files that a report may have written, and leave the user's own."""
    patterns = [figure.name for figure in figures] + [f"{PLUGIN_PREFIX}*"]
    for pattern, suffix in product(patterns, _USUAL_FORMATS):
        for earlier in folder.glob(f"{pattern}.{suffix}"):
            earlier.unlink()


def _pictures(drawer: Callable[[], Figure], letters: str, formats: Sequence[str] = _USUAL_FORMATS) -> Pictures:
    """Draw one figure with fonts for these letters, and return it in each format."""
    streams = {name: BytesIO() for name in formats}
    with matplotlib.rc_context(), fonts.quietly():
        matplotlib.rc_file_defaults()  # a notebook's style would reach only the figures that its own process draws
        matplotlib.rcParams.update(style_for(letters))  # here, since each process has its own list of fonts
        figure = drawer()
        figure.set_dpi(_DPI)
        if layout := figure.get_layout_engine():  # while it has one, each saving draws the figure twice
            layout.execute(figure)
            figure.set_layout_engine(None)
        for name, stream in streams.items():
            figure.savefig(stream, format=name, **_FORMATS[name])
    return [stream.getvalue() for stream in streams.values()]
