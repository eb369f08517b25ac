"""Putting the sections together as report.html, one page that needs no other file."""

import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from simrec.core.errors import InputError
from simrec.core.files import written_atomically
from simrec.data import FRAME
from simrec.report import first_page, gallery, style, tables
from simrec.report.section import PageInput
from simrec.report.sections import SECTIONS
from simrec.report.sections.data import describe_size
from simrec.scenario import Scenario
from simrec.store import Results

_ARROWS = {"higher": "↑", "lower": "↓", "neither": ""}


def write_report(results: Results, folder: Path, run_all: gallery.RunAll = gallery.one_by_one) -> Path:
    """Write the page and its figures, and return the page's path.

    Args:
        results: The results of all worlds.
        folder: Where `report.html` and the folder `figures` are written.
        run_all: Runs the tasks that draw the figures, perhaps side by side.
    """
    page = folder / "report.html"
    try:
        images = gallery.save(all_figures(results), results, folder / "figures", run_all)
        with written_atomically(page, folder / ".simrec-report") as stream:
            stream.write(render(results, images).encode())
    except OSError as error:
        raise InputError(f"Cannot write the report to {folder}: {error.strerror}.") from None
    return page


def draw_figures(results: Results, names: Sequence[str]) -> dict[str, Figure]:
    """Return the named figures by name, or all that the run has if none is named."""
    return gallery.draw(all_figures(results), results, names)


def all_figures(results: Results) -> list[gallery.ReportFigure]:
    """Return the figures of every section, including those that do not apply to this run."""
    return first_page.figures(results) + [figure for section in SECTIONS for figure in section.figures(results)]


def render(results: Results, images: dict[str, str]) -> str:
    """Return the page's HTML. `images` has the data URL of each figure."""
    templates = _templates(results, images)
    page_input = PageInput(results.in_world(), results, images.keys())
    sections = []
    for section in SECTIONS:
        if content := section.content(page_input):
            html = templates.get_template(section.template).render(content.values)
            sections.append(
                {"anchor": section.anchor, "title": content.title, "is_open": content.is_open, "html": html}
            )
    heading = heading_of(results.scenario, results.dataset)
    return templates.get_template("page.html").render(**heading, page=first_page.first_page(results), sections=sections)


def heading_of(scenario: Scenario, dataset: dict[str, Any]) -> dict[str, Any]:
    """Return the variables of base.html. `dataset` is the data set's summary."""
    return {
        "css": files(__package__).joinpath("templates/page.css").read_text("utf-8"),
        "source": _source_name(scenario),
        "is_synthetic": dataset["synthetic"],
        "synthetic_tag": "synthetic log" if scenario.has_log else "synthetic",
        "size": describe_size(dataset),
    }


def page_templates() -> jinja2.Environment:
    """Return the templates, in which all text is escaped."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )


def _templates(results: Results, images: dict[str, str]) -> jinja2.Environment:
    """Return the templates, with the variables that the macros use."""
    templates = page_templates()
    templates.filters["unbroken"] = _with_unbroken_ranges
    templates.globals.update(
        images=images,
        metrics=results.glossary,
        arrows=_ARROWS,
        arm_styles=style.arm_styles(results) if results.scenario.simulation else {},
        lay_out=tables.lay_out,
    )
    return templates


def _with_unbroken_ranges(text: str) -> str:
    """Keep each range, such as `[-1 to +2]`, on one line."""
    return re.sub(r"(\[[-+\d.,]+) to ", "\\1\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}", text)


def _source_name(scenario: Scenario) -> str:
    """Return the name of the log, or of the plug-in that supplies the audience."""
    if plugin := scenario.world.audience:
        return plugin.name
    if scenario.data.source == FRAME:
        return "your log"
    return Path(scenario.data.source).name
