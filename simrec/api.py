"""What simrec offers to Python programs. The command line is a thin layer over it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from joblib import cpu_count

from simrec.data import load_dataset
from simrec.experiment import fingerprint, run_study
from simrec.report import write_report
from simrec.scenario import load_scenario
from simrec.store import Results, check_folder, default_folder, load_results, save_results


def run(
    scenario: str | Path | Mapping[str, Any],
    *,
    data: str | Path | None = None,
    overrides: Sequence[str] = (),
    out: str | Path | None = None,
    save: bool = True,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: bool = True,
) -> Results:
    """Run a scenario, and write its results and report to a folder.

    Args:
        scenario: A YAML file, or the same keys as a dictionary.
        data: Replaces `data.source`.
        overrides: Strings such as `simulation.rounds=6`.
        out: The run's folder; by default one under `runs/` that holds no other results.
        save: If false, nothing is written, and the results are only returned.
        overwrite: Whether `out` may hold the results of another run, which are then replaced.
        jobs: Worker processes; by default one for each core. The results do not depend on it.
        progress: Whether to show progress on standard error.

    Raises:
        InputError: For a mistake in the scenario, the data or the folder.
    """
    settings = load_scenario(scenario, data, overrides)
    dataset = load_dataset(
        settings.data,
        keep_repeats=settings.world.repeats,
        split_rule=settings.split,
        user_features=settings.feature_columns("user"),
        item_features=settings.feature_columns("item"),
    )
    if not save:
        return run_study(settings, dataset, jobs or cpu_count(), progress)[0]

    identity = fingerprint(settings, dataset)
    name = "scenario" if isinstance(scenario, Mapping) else Path(scenario).stem
    folder = default_folder(name, identity) if out is None else Path(out)
    check_folder(folder, identity, overwrite)
    results, events = run_study(settings, dataset, jobs or cpu_count(), progress)
    folder = save_results(results, events, folder, overwrite)
    write_report(results, folder)
    return replace(results, folder=folder)


def load(folder: str | Path) -> Results:
    """The results that a run left in its folder."""
    return load_results(Path(folder))


def redraw(folder: str | Path) -> Path:
    """Draw a run's report again from its stored results, and return the page's path."""
    return write_report(load(folder), Path(folder))
