"""Running a scenario, and coming back to its results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd
from joblib import cpu_count
from matplotlib.figure import Figure

from simrec.api.inputs import Data, read_scenario
from simrec.base import plugins
from simrec.data import load_dataset
from simrec.experiment import Workers, fingerprint, run_study
from simrec.report import draw_figures, terminal_summary, write_report
from simrec.scenario import with_measurements
from simrec.store import Results, check_folder, default_folder, load_results, save_results


def run(
    scenario: str | Path | Mapping[str, Any],
    *,
    data: Data | None = None,
    items: str | Path | pd.DataFrame | None = None,
    users: str | Path | pd.DataFrame | None = None,
    overrides: Sequence[str] = (),
    out: str | Path | None = None,
    save: bool = True,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: bool = True,
) -> Results:
    """Run a scenario, and write its results and report to a folder.

    Args:
        scenario: A YAML file, the name of a shipped scenario, or the same keys as a dictionary.
        data: Replaces `data.source`: a path, a data frame, or frames under `train`, `valid` and `test`.
        items: Replaces `data.items`, the item table.
        users: Replaces `data.users`, the user table.
        overrides: Strings such as `simulation.rounds=6`.
        out: The run's folder; by default one under `runs/` that holds no other results.
        save: If false, nothing is written, and the results are only returned.
        overwrite: Whether `out` may hold the results of another run, which are then replaced.
        jobs: Worker processes; by default one for each core. The results do not depend on it.
        progress: Whether to show progress on standard error.

    Raises:
        InputError: For a mistake in the scenario, the data, a plug-in or the folder.
    """
    settings, frames = read_scenario(scenario, overrides, source=data, items=items, users=users)
    with plugins.loaded(settings.plugins, [Path(settings.plugin_folder or "."), Path.cwd()]):
        dataset = load_dataset(
            settings.data,
            keep_repeats=settings.world.repeats,
            split_rule=settings.split,
            user_features=settings.feature_columns("user"),
            item_features=settings.feature_columns("item"),
            frames=frames,
        )
        dataset.require_holdout()
        settings = with_measurements(settings, dataset)
        workers = Workers(jobs or cpu_count(), progress, generation=uuid4().hex if settings.plugins else "")
        if not save:
            return run_study(settings, dataset, workers)[0]

        # What a plug-in does cannot be told from its settings, so no earlier run counts as the same.
        identity = None if settings.plugins else fingerprint(settings, dataset)
        name = "scenario" if isinstance(scenario, Mapping) else Path(scenario).stem
        folder = default_folder(name, identity) if out is None else Path(out)
        check_folder(folder, identity, overwrite)
        results, events = run_study(settings, dataset, workers)
    folder = save_results(results, events, folder, identity, overwrite)
    write_report(results, folder)
    return replace(results, folder=folder)


def load(folder: str | Path) -> Results:
    """The results that a run left in its folder. No plug-in is imported."""
    return load_results(Path(folder))


def redraw(folder: str | Path) -> Path:
    """Draw a run's report again from its stored results, and return the page's path."""
    return write_report(load(folder), Path(folder))


def figures(results: Results, *names: str) -> dict[str, Figure]:
    """The report's figures by name, as in its folder `figures/`: those named, or else all that this run has."""
    return draw_figures(results, names)


def summary(results: Results) -> str:
    """The main tables and caveats, as the command line prints them."""
    return terminal_summary(results)
