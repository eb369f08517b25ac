"""The command line. Results go to standard output; progress and errors to standard error.

Nothing heavy is imported at the top of this file, so that `--help` answers at once.
"""

import codecs
import io
import json
import re
import shlex
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import simrec
from simrec.core.imports import import_for_good

app = typer.Typer(
    help="""See what a recommender does to a catalogue and its audience once it learns from its own output.

    \b
    On a synthetic log:  simrec run psm_mostpop_to_sr
    On your own log:     simrec init views.csv && simrec run views.yaml
    """,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

Log = Annotated[
    str, typer.Argument(metavar="LOG", help="A CSV, Parquet or xlsx file, a folder, or a built-in name such as ml-1m.")
]
DataOverrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="How to read the log, such as data.columns.user=viewer."),
]
ScenarioName = Annotated[
    Path, typer.Argument(help="A YAML file, or a name from 'simrec scenarios'. Its plug-ins are code, and run.")
]
OtherData = Annotated[
    str | None, typer.Option(metavar="PATH", help="A log, a folder or a built-in name; replaces data.source.")
]
RunFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where the results go. By default a folder under runs/.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a key, such as simulation.rounds=6. Repeatable."),
]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Worker processes. By default one for each core.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Send the work to a Dask cluster, such as tcp://head:8786.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace another run's results in --out.")]


@contextmanager
def _mistakes_as_messages() -> Iterator[None]:
    """Turn an `InputError` in the block into one message and the exit status 2."""
    try:
        yield
    except simrec.InputError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


def _run_and_summarise(action: "Callable[..., simrec.Results]", scenario: Path, **options: Any) -> None:
    """Call `simrec.run` or `simrec.validate`, and print the summary, even if some arms failed."""
    with _mistakes_as_messages():
        try:
            results = action(scenario, **options)
        except simrec.ArmsFailedError as error:
            typer.echo(simrec.summary(error.results))
            raise
        except KeyboardInterrupt:
            typer.echo("\nStopped. The same command continues from what has been saved.", err=True)
            raise typer.Exit(130) from None
    typer.echo(simrec.summary(results))


def _allow_any_text_in_output() -> None:
    """Keep a name that the terminal's encoding lacks from ending a command whose work is done."""
    for stream in (sys.stdout, sys.stderr):
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if codecs.lookup(stream.encoding).name == "ascii":  # no locale is set, and file names keep their own bytes
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
        elif stream.errors == "strict":
            stream.reconfigure(errors="backslashreplace")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"simrec {simrec.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    _allow_any_text_in_output()


@app.command()
def inspect(
    log: Log,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write dataset.json there.")] = None,
    overrides: DataOverrides = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace another dataset.json in --out.")] = False,
) -> None:
    """Say what is read from a log, and what is dropped."""
    with _mistakes_as_messages():
        inspection = simrec.inspect(log, overrides=overrides or ())
        if out:
            inspection.save(out, overwrite)
    typer.echo(inspection.text)


@app.command()
def init(
    log: Log,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="By default the log's name with .yaml.")
    ] = None,
    overrides: DataOverrides = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a file of that name.")] = False,
) -> None:
    """Write a commented scenario for a log."""
    from simrec.api.run_time import slowness

    with _mistakes_as_messages():
        path = simrec.init(log, out, overwrite=overwrite, overrides=overrides or ())
    typer.echo(f"Wrote {path}. Answer the two questions at its top, then: simrec run {shlex.quote(str(path))}")
    typer.echo(re.findall(r"As it stands.*? cores\.", path.read_text("utf-8"))[0])
    # This stays out of the file, which is the same on every machine.
    if (factor := round(slowness())) > 1:
        typer.echo(f"This machine's cores are slow, so expect about {factor} times that.")


@app.command()
def run(
    scenario: ScenarioName,
    data: OtherData = None,
    out: RunFolder = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Run a scenario, and write its tables and report. A stopped run is continued."""
    import_for_good("simrec.api.running")
    _run_and_summarise(
        simrec.run,
        scenario,
        data=data,
        overrides=overrides or (),
        out=out,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
    )


@app.command()
def validate(
    scenario: ScenarioName,
    data: OtherData = None,
    out: RunFolder = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Check how well a scenario's agents match its log."""
    import_for_good("simrec.api.running")
    _run_and_summarise(
        simrec.validate,
        scenario,
        data=data,
        overrides=overrides or (),
        out=out,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
    )


@app.command()
def tune(
    scenario: ScenarioName,
    policy: Annotated[
        str | None, typer.Option(metavar="NAME", help="The policy to tune; replaces tune.policy.")
    ] = None,
    data: OtherData = None,
    out: RunFolder = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Search for the settings that meet a scenario's goal, and write them to tuned.yaml."""
    import_for_good("simrec.api.tuning")
    settings = [*(overrides or ()), *([f"tune.policy={json.dumps(policy, ensure_ascii=False)}"] if policy else ())]
    with _mistakes_as_messages():
        tuned = simrec.tune(
            scenario, data=data, overrides=settings, out=out, overwrite=overwrite, jobs=jobs, scheduler=scheduler
        )
    typer.echo(tuned.text)


@app.command()
def recommend(
    scenario: ScenarioName,
    policy: Annotated[str, typer.Option(metavar="NAME", help="One of the scenario's policies.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .parquet file for the lists.")],
    k: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="A list's length. By default the scenario's.")
    ] = None,
    data: OtherData = None,
    overrides: Overrides = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a file of that name.")] = False,
) -> None:
    """Train a policy on the whole log, and write every user's list."""
    from simrec.store.files import looks_like_formula

    with _mistakes_as_messages(), warnings.catch_warnings(record=True) as notes:
        lists = simrec.recommend(
            scenario, policy, k=k, data=data, overrides=overrides or (), out=out, overwrite=overwrite
        )
    typer.echo(f"Wrote the lists of {lists['user'].nunique():,} users to {out}.")
    for note in notes:
        typer.echo(f"Note: {note.message}")
    if out.suffix.lower() == ".csv" and any(looks_like_formula(lists[role]).any() for role in ("user", "item")):
        typer.echo(
            "Ids that a spreadsheet would run have an apostrophe before them. A .parquet file has them as they are."
        )


@app.command()
def compare(
    first: Annotated[Path, typer.Argument(metavar="EARLIER_RUN", help="A run's folder.")],
    second: Annotated[Path, typer.Argument(metavar="LATER_RUN", help="Another run's folder.")],
) -> None:
    """Say which settings, data and effects differ between two runs."""
    with _mistakes_as_messages():
        typer.echo(simrec.compare(first, second).text)


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="RUN_DIR", help="A run's folder.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default the folder paper in RUN_DIR.")] = None,
) -> None:
    """Write a run's tables as LaTeX and Markdown, and its figures as PDF."""
    with _mistakes_as_messages():
        typer.echo(f"Tables and figures: {simrec.export(folder, out)}")


@app.command()
def report(folder: Annotated[Path, typer.Argument(metavar="RUN_DIR", help="A run's folder.")]) -> None:
    """Draw the report again from a run's stored results."""
    with _mistakes_as_messages():
        typer.echo(f"Report: {simrec.redraw(folder)}")


@app.command()
def scenarios(
    name: Annotated[str | None, typer.Argument(help="One to print, as a start for your own.")] = None,
) -> None:
    """List the shipped scenarios, or print one."""
    from simrec.core.shipped import locate, purpose, shipped

    with _mistakes_as_messages():
        if name:
            typer.echo(locate(Path(name).name).read_bytes(), nl=False)
        else:
            paths = shipped()
            width = max(map(len, paths))
            for each, path in paths.items():
                typer.echo(f"{each:{width}}  {purpose(path)}")


@app.command()
def schema() -> None:
    """Print the JSON Schema of scenario files, for your editor."""
    from simrec.scenario.json_schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))
