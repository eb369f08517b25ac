"""The command line. Results go to standard output; progress and errors to standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from simrec.base.errors import InputError

app = typer.Typer(
    help="See what a recommender does to a catalogue and its audience once it learns from its own output.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@contextmanager
def _mistakes_as_messages() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


@app.command()
def run(
    scenario: Annotated[Path, typer.Argument(help="A scenario's YAML file.")],
    data: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="A log, a folder or a built-in name; replaces data.source."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where the results go. By default a folder under runs/."),
    ] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a key of the scenario.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Worker processes. By default one for each core.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace another run's results in --out.")] = False,
) -> None:
    """Compute the offline table, simulate every arm, and write the report."""
    from simrec import api
    from simrec.report import terminal_summary

    with _mistakes_as_messages():
        results = api.run(scenario, data=data, overrides=overrides or (), out=out, overwrite=overwrite, jobs=jobs)
    typer.echo(terminal_summary(results))


@app.command()
def report(folder: Annotated[Path, typer.Argument(metavar="RUN_DIR", help="A run's folder.")]) -> None:
    """Draw the report again from a run's stored results."""
    from simrec import api

    with _mistakes_as_messages():
        typer.echo(f"Report: {api.redraw(folder)}")
