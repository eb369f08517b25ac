"""Coming back to a run's results: loading, drawing and summarising them."""

from pathlib import Path

from matplotlib.figure import Figure

from simrec.report import draw_figures, terminal_summary, write_report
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
        The main tables and caveats, as plain text.
    """
    return terminal_summary(results)
