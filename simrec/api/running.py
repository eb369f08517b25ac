"""Running a scenario, and coming back to its results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple
from uuid import uuid4

import pandas as pd
from joblib import cpu_count
from matplotlib.figure import Figure

from simrec.api.inputs import Data, read_scenario
from simrec.base import plugins
from simrec.base.errors import InputError
from simrec.data import Dataset, Frames, load_dataset
from simrec.experiment import Workers, fingerprint, run_study
from simrec.report import draw_figures, terminal_summary, write_report
from simrec.scenario import Scenario, SimulationSettings, with_measurements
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
    options = _Options(_stem(scenario), out, save, overwrite, jobs, progress)
    return _carry_out(settings, frames, options, with_backtest=False)


def validate(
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
    """Check a scenario's agents against its log, backtest included, without running its arms.

    The arguments are those of `run`. The checks are in the result's `validation`.
    """
    settings, frames = read_scenario(scenario, overrides, source=data, items=items, users=users)
    given = settings.simulation
    starting = given.starting_policy if given else settings.world.logged_under or next(iter(settings.policies))
    one_round = {"rounds": 1, "replicates": 2, "arms": {given.baseline if given else "start": starting}}
    simulation = (given.model_dump() if given else {}) | one_round | {"sensitivity": {}, "goal": None}
    if starting not in settings.policies:
        raise InputError(f"world.logged_under: unknown policy '{starting}'.")
    changes = {
        "simulation": SimulationSettings.model_validate(simulation),
        "offline": settings.offline.model_copy(update={"replicates": 1}),
    }
    options = _Options(f"{_stem(scenario)}-validation", out, save, overwrite, jobs, progress)
    return _carry_out(settings.model_copy(update=changes), frames, options, with_backtest=True)


class _Options(NamedTuple):
    name: str
    out: str | Path | None
    save: bool
    overwrite: bool
    jobs: int | None
    progress: bool


def _stem(scenario: str | Path | Mapping[str, Any]) -> str:
    return "scenario" if isinstance(scenario, Mapping) else Path(scenario).stem


def _carry_out(settings: Scenario, frames: Frames, options: _Options, with_backtest: bool) -> Results:
    columns = settings.feature_columns("user"), settings.feature_columns("item")

    def with_repeats(repeats: bool | Literal["auto"]) -> Dataset:
        return load_dataset(settings.data, repeats, settings.split, *columns, frames)

    with plugins.loaded(settings.plugins, [Path(settings.plugin_folder or "."), Path.cwd()]):
        dataset = with_repeats(settings.world.repeats)
        dataset.require_holdout()
        settings = with_measurements(settings, dataset)
        workers = Workers(options.jobs or cpu_count(), options.progress, uuid4().hex if settings.plugins else "")
        if not options.save:
            return run_study(settings, dataset, with_repeats, workers, with_backtest)[0]

        # What a plug-in does cannot be told from its settings, so no earlier run counts as the same.
        identity = None if settings.plugins else fingerprint(settings, dataset, with_backtest)
        folder = default_folder(options.name, identity) if options.out is None else Path(options.out)
        check_folder(folder, identity, options.overwrite)
        results, events = run_study(settings, dataset, with_repeats, workers, with_backtest)
    folder = save_results(results, events, folder, identity, options.overwrite)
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
