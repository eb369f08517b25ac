"""report.html: one page that needs no other file, with each figure also saved as PNG and SVG."""

import base64
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure

from simrec.base.errors import InputError
from simrec.metrics import METRICS
from simrec.report import assumptions, figures, findings, tables
from simrec.store import Results

_MAIN_TRENDS = ("arp", "eoe", "agg_div", "top10_share", "consumption", "taste_ndcg", "rsp", "reo")
_TRENDS = (*_MAIN_TRENDS, "eoe_taste", "fallback_share")
_FIGURE_NAMES = (*_TRENDS, *(f"{metric}_by_cluster" for metric in _MAIN_TRENDS), "data_quality")
_FORMATS = ("png", "svg")


def write_report(results: Results, folder: Path) -> Path:
    templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    assets = files(__package__)
    page = folder / "report.html"
    try:
        html = templates.from_string(assets.joinpath("page.html").read_text("utf-8")).render(
            images=_save_figures(results, folder / "figures"),
            style=assets.joinpath("page.css").read_text("utf-8"),
            results=results,
            source=Path(results.scenario.data.source).name,
            metrics=METRICS,
            trends=_TRENDS,
            main_trends=_MAIN_TRENDS,
            direction=figures.direction,
            assumptions=assumptions,
            findings=findings,
            tables=tables,
        )
        page.write_text(html, "utf-8")
    except OSError as error:
        raise InputError(f"Cannot write the report to {folder}: {error.strerror}.") from None
    return page


def _save_figures(results: Results, folder: Path) -> dict[str, str]:
    """Each figure's SVG as a data address, by name."""
    for stale in (folder / f"{name}.{kind}" for name in _FIGURE_NAMES for kind in _FORMATS):
        stale.unlink(missing_ok=True)
    images = {}
    with matplotlib.rc_context(figures.STYLE):
        for name, figure in _figures(results):
            folder.mkdir(exist_ok=True)
            figure.savefig(folder / f"{name}.png", dpi=150)
            figure.set_layout_engine("none")  # laying out is most of the work, and has been done
            figure.savefig(folder / f"{name}.svg", metadata={"Date": None})
            svg = (folder / f"{name}.svg").read_bytes()
            images[name] = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return images


def _figures(results: Results) -> Iterator[tuple[str, Figure]]:
    simulation = results.scenario.simulation
    if simulation is None:
        return
    for metric in _TRENDS:
        yield metric, figures.trend(results, simulation, metric)
    for metric in _MAIN_TRENDS:
        yield f"{metric}_by_cluster", figures.trend(results, simulation, metric, by_cluster=True)
    if not results.effects.empty:
        yield "data_quality", figures.data_quality(results, simulation)
