"""Coming back to a run's results: loading, drawing, summarising, comparing and exporting them."""

from pathlib import Path

from matplotlib.figure import Figure

from simrec.core.errors import InputError
from simrec.report import draw_figures, terminal_summary, write_report
from simrec.report.comparison import Comparison, compare_runs
from simrec.report.paper import write_for_paper
from simrec.store import Results, load_results


def load(folder: str | Path) -> Results:
    """Read the results that a run left in its folder. No plug-in is imported.

    Args:
        folder: The run's folder.

    Returns:
        The run's tables, as `run` returned them.

    Raises:
        InputError: If the folder holds no run, or its files are damaged or of a format that this version cannot read.
    """
    return load_results(Path(folder))


def redraw(folder: str | Path) -> Path:
    """Draw a run's report again from its stored results, as `simrec report` does.

    Args:
        folder: The run's folder. Its report and figures are replaced.

    Returns:
        The path of the report's page.

    Raises:
        InputError: If the folder's results cannot be read.
    """
    return write_report(load(folder), Path(folder))


def figures(results: Results, *names: str) -> dict[str, Figure]:
    """Draw figures of the report, without writing any file.

    Args:
        results: What `run`, `validate` or `load` returned.
        *names: The figures to draw, named like their files in a run's folder `figures/`, such as `"eoe"`. By default,
            all that this run has are drawn.

    Returns:
        The matplotlib figures, by name.

    Raises:
        InputError: If this run has no figure of one of the names.
    """
    return draw_figures(results, names)


def summary(results: Results) -> str:
    """Summarise a run as the command line does.

    Args:
        results: What `run`, `validate` or `load` returned.

    Returns:
        The first page's answer and table, and the most urgent notes, as at most 25 lines of plain text.
    """
    return terminal_summary(results)


def compare(first: Results | str | Path, second: Results | str | Path) -> Comparison:
    """Say what differs between two runs, as `simrec compare` does.

    Args:
        first: The earlier run's folder, or its results.
        second: The same of the later run.

    Returns:
        The settings, data, offline figures and effects that differ.

    Raises:
        InputError: If a folder's results cannot be read.
    """
    return compare_runs(_loaded(first), _loaded(second))


def export(run: Results | str | Path, out: str | Path | None = None) -> Path:
    """Write a run's main tables as LaTeX and Markdown, and its figures as PDF, as `simrec export` does.

    Args:
        run: A run's folder, or its results.
        out: A new or empty folder to write to. By default it is `paper` in the run's folder, whose files are replaced.

    Returns:
        The folder that was written to.

    Raises:
        InputError: If the results cannot be read, or the folder cannot be used.
    """
    results = _loaded(run)
    if out is not None:
        folder = Path(out)
        if folder.is_dir() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty. Choose a new or empty folder with --out.")
    elif results.folder:
        folder = results.folder / "paper"
    else:
        raise InputError("These results have no folder, so give one in out.")
    write_for_paper(results, folder)
    return folder


def _loaded(run: Results | str | Path) -> Results:
    return run if isinstance(run, Results) else load(run)
