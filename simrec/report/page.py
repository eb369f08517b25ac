"""report.html: one page that needs no other file."""

from importlib.resources import files
from pathlib import Path

import jinja2

from simrec.core.errors import InputError
from simrec.core.files import written_atomically
from simrec.data import FRAME
from simrec.report import (
    assumptions,
    checks,
    data_tables,
    evidence,
    experiments,
    findings,
    gallery,
    group_tables,
    item_tables,
    living,
    style,
    tables,
)
from simrec.report.caveats import caveats
from simrec.report.goal import goal_finding
from simrec.store import Results


def write_report(results: Results, folder: Path, run_all: gallery.RunAll = gallery.one_by_one) -> Path:
    """`run_all` may draw the figures side by side."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    source, supplied = results.scenario.data.source, results.scenario.world.audience
    page = folder / "report.html"
    try:
        templates.globals.update(
            images=gallery.save_figures(results, folder / "figures", run_all),
            css=files(__package__).joinpath("templates/page.css").read_text("utf-8"),
            results=results.in_world(),
            all_worlds=results,
            scenario=results.scenario,
            simulation=results.scenario.simulation,
            data=results.dataset,
            source=supplied.name if supplied else "your log" if source == FRAME else Path(source).name,
            metrics=results.scenario.glossary,
            trends=gallery.TRENDS,
            main_trends=gallery.MAIN_TRENDS,
            style=style,
            assumptions=assumptions,
            findings=findings,
            tables=tables,
            data_tables=data_tables,
            group_tables=group_tables,
            movers=item_tables.movers(results.in_world()),
            checks=checks,
            evidence=evidence,
            experiments=experiments,
            tests=experiments.findings_of_tests(results),
            living=living,
            living_trends=gallery.LIVING_TRENDS,
            caveats=caveats(results),
            goal=goal_finding(results),
        )
        with written_atomically(page, folder / ".simrec-report") as stream:
            stream.write(templates.get_template("page.html").render().encode())
    except OSError as error:
        raise InputError(f"Cannot write the report to {folder}: {error.strerror}.") from None
    return page
