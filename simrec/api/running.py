"""Running a scenario, and coming back to its results."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from loky import cpu_count
from matplotlib.figure import Figure

from simrec.api.inputs import Data, read_scenario
from simrec.core import plugins
from simrec.core.errors import InputError
from simrec.data import Frames
from simrec.execution import Executor, TaskRunner, check_memory, executor_for
from simrec.experiment import Study, audience_builder, basis_of, contents_of
from simrec.report import draw_figures, terminal_summary, write_report
from simrec.scenario import Scenario, SimulationSettings, with_measurements
from simrec.store import CheckpointStore, Results, RunFolder, load_results


class ArmsFailedError(InputError):
    """Some arms failed. `results` are those of the others, and have a `folder` if they were written."""

    def __init__(self, results: Results) -> None:
        self.results, failed = results, results.failed_arms
        causes = " ".join(dict.fromkeys(failed.values()))
        kept = " The other arms have their results." * bool(results.arms and results.folder)
        super().__init__(f"{causes} Failed: {', '.join(failed)}.{kept}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.results,)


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
    scheduler: str | None = None,
    progress: bool = True,
) -> Results:
    """Run a scenario, and write its results and report to a folder. A run that was stopped is continued.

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
        scheduler: The address of a Dask scheduler, whose workers then run the tasks.
        progress: Whether to show progress on standard error.

    Raises:
        InputError: For a mistake in the scenario, the data, a plug-in or the folder.
        ArmsFailedError: If some arms failed. It holds the results of the others.
    """
    settings, frames = read_scenario(scenario, overrides, source=data, items=items, users=users)
    options = _Options(_stem(scenario), out, save, overwrite, jobs, scheduler, progress)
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
    scheduler: str | None = None,
    progress: bool = True,
) -> Results:
    """Check a scenario's agents against its log, backtest included, without running its arms.

    The arguments are those of `run`. The checks are in the result's `validation`.
    """
    settings, frames = read_scenario(scenario, overrides, source=data, items=items, users=users)
    if not settings.has_log:
        raise InputError("world.audience is supplied, so there is no log to check it against.")
    given = settings.simulation
    starting = given.starting_policy if given else settings.world.logged_under or next(iter(settings.policies))
    one_round = {"rounds": 1, "replicates": 2, "arms": {given.baseline if given else "start": starting}}
    simulation = (
        (given.model_dump() if given else {})
        | one_round
        | {"sensitivity": {}, "goal": None, "tests": {}, "estimate": ()}
    )
    if starting not in settings.policies:
        raise InputError(f"world.logged_under: unknown policy '{starting}'.")
    changes = {
        "simulation": SimulationSettings.model_validate(simulation),
        "offline": settings.offline.model_copy(update={"replicates": 1}),
    }
    options = _Options(f"{_stem(scenario)}-validation", out, save, overwrite, jobs, scheduler, progress)
    return _carry_out(settings.model_copy(update=changes), frames, options, with_backtest=True)


class _Options(NamedTuple):
    name: str
    out: str | Path | None
    save: bool
    overwrite: bool
    jobs: int | None
    scheduler: str | None
    progress: bool


def _stem(scenario: str | Path | Mapping[str, Any]) -> str:
    return "scenario" if isinstance(scenario, Mapping) else Path(scenario).stem


def _carry_out(settings: Scenario, frames: Frames, options: _Options, with_backtest: bool) -> Results:
    settings.check_limits()
    audiences = audience_builder(settings, frames)
    jobs = options.jobs or cpu_count()
    with ExitStack() as stack:
        code = stack.enter_context(plugins.loaded(settings.plugins, [Path(settings.plugin_folder or "."), Path.cwd()]))
        executor = stack.enter_context(executor_for(jobs, options.scheduler, code))
        dataset = audiences.load(settings, settings.world.repeats)
        if settings.has_log:
            dataset.require_holdout()
        settings = with_measurements(settings, dataset)
        check_memory(settings, dataset, 0 if options.scheduler else jobs)
        basis, saved, folder = basis_of(settings, dataset), CheckpointStore(), None
        contents = contents_of(settings, dataset, basis, with_backtest)
        if options.save:
            out = options.out
            folder = RunFolder.by_default(options.name, contents) if out is None else RunFolder(Path(out), contents)
            stack.enter_context(folder.claimed(options.overwrite))
            models = [policy.model for policy in settings.policies.values()]
            saved = CheckpointStore(folder.work, basis, models, code.digest, folder.mark_unfinished)
        study = Study(settings, dataset, TaskRunner(executor, options.progress, saved))
        results, parts, failures = study.run(audiences, with_backtest)
        results.manifest.update(contents=contents, has_plugins=bool(settings.plugins))
        # An arm that fails in a further replicate must not take its earlier results with it.
        if folder and (options.overwrite or not folder.holds_any_of(failures)):
            folder.publish(results, parts)
            results = replace(results, folder=folder.path)
            # matplotlib's settings are global, and a Dask worker may have several threads.
            drawers = TaskRunner(Executor() if options.scheduler else executor, options.progress)
            write_report(results, folder.path, lambda figures: drawers.run("Figures", figures, str))
            if not failures:
                saved.tidy(keep=not settings.plugins)
                folder.mark_finished()
    if failures:
        raise ArmsFailedError(results) from next(iter(failures.values()))
    return results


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
