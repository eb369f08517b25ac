"""Running a scenario, or only checking its agents against its log."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from loky import cpu_count
from tqdm import tqdm

from simrec.api.inputs import Data, plugins_of, read_scenario
from simrec.core.errors import InputError
from simrec.core.plugins import PluginCode
from simrec.data import Dataset, Frames
from simrec.data.random_exposure import RandomExposure, read_random_exposure
from simrec.data.sources.reading import file_or_frame
from simrec.execution import Executor, TaskRunner, check_memory, executor_for
from simrec.experiment import Study, audience_builder, basis_of, contents_of
from simrec.experiment.audience_builders import AudienceBuilder
from simrec.experiment.preview import Preview, is_worth_previewing
from simrec.report import write_report
from simrec.report.provisional import render_provisional
from simrec.scenario import Scenario, SimulationSettings, with_measurements
from simrec.store import CheckpointStore, Results, RunFolder
from simrec.store.provisional import Provisional


class ArmsFailedError(InputError):
    """Some arms of a simulation failed. The message names them, and says why.

    Attributes:
        results: The results of the other arms. They have a `folder` if they were written to one.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        causes = " ".join(dict.fromkeys(results.failed_arms.values()))
        message = f"{causes} Failed: {', '.join(results.failed_arms)}."
        if results.arms and results.folder:
            message += " The other arms have their results."
        super().__init__(message)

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
        data: The log, which replaces `data.source`. It is a built-in name, a file or folder, a data frame, or a split
            as a dictionary of data frames under `train`, `test` and optionally `valid`.
        items: The item table, which replaces `data.items`.
        users: The user table, which replaces `data.users`.
        overrides: Changes to the scenario, as strings such as `simulation.rounds=6`.
        out: The run's folder. By default it is one under `runs/` that holds no other results.
        save: Whether to write anything. If not, the results are only returned.
        overwrite: Whether `out` may hold the results of another run, which are then replaced.
        jobs: The number of worker processes, by default one for each core. The results do not depend on it.
        scheduler: The address of a Dask scheduler, whose workers then run the tasks.
        progress: Whether to show progress on standard error.

    Returns:
        The run's tables as data frames. Their `folder` is where they were written.

    Raises:
        InputError: For a mistake in the scenario, the data, a plug-in or the folder, or if the run cannot fit in
            memory.
        ArmsFailedError: If some arms failed. It holds the results of the others.
    """
    settings, frames = read_scenario(scenario, overrides, source=data, items=items, users=users)
    options = RunOptions(stem_of(scenario), out, save, overwrite, jobs, scheduler, progress)
    return carry_out(settings, frames, options, with_backtest=False)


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

    The backtest compares agents that were fitted to the log's earlier events with what happened later.

    Args:
        scenario: A YAML file, the name of a shipped scenario, or the same keys as a dictionary.
        data: The log, which replaces `data.source`, in any form that `run` takes.
        items: The item table, which replaces `data.items`.
        users: The user table, which replaces `data.users`.
        overrides: Changes to the scenario, as strings such as `world.taste_dim=32`.
        out: The folder for the results and report. By default it is one under `runs/` that holds no other results.
        save: Whether to write anything. If not, the results are only returned.
        overwrite: Whether `out` may hold the results of another run, which are then replaced.
        jobs: The number of worker processes, by default one for each core. The results do not depend on it.
        scheduler: The address of a Dask scheduler, whose workers then run the tasks.
        progress: Whether to show progress on standard error.

    Returns:
        The results of one round under the starting policy. Their table `validation` holds the checks.

    Raises:
        InputError: For a mistake in the scenario, the data, a plug-in or the folder, or if the audience is supplied, so
            that there is no log.
    """
    settings, frames = read_scenario(scenario, overrides, source=data, items=items, users=users)
    if not settings.has_log:
        raise InputError("world.audience is supplied, so there is no log to check it against.")
    options = RunOptions(f"{stem_of(scenario)}-validation", out, save, overwrite, jobs, scheduler, progress)
    return carry_out(_cut_down_to_validation(settings), frames, options, with_backtest=True)


def _cut_down_to_validation(scenario: Scenario) -> Scenario:
    """Return the scenario with only what the checks need, which is one round of the starting policy in one world."""
    if scenario.simulation:
        given = scenario.simulation.model_dump()
        arm = scenario.simulation.baseline
        policy = scenario.simulation.starting_policy
    else:
        given = {}
        arm = "start"
        policy = scenario.world.logged_under or next(iter(scenario.policies))
    if policy not in scenario.policies:
        raise InputError(f"world.logged_under: unknown policy '{policy}'.")
    one_round = {"rounds": 1, "replicates": 2, "arms": {arm: policy}}
    nothing_else: dict[str, Any] = {"uncertain": {}, "sensitivity": {}, "goal": None, "tests": {}, "estimate": ()}
    simulation = SimulationSettings.model_validate(given | one_round | nothing_else)
    offline = scenario.offline.model_copy(update={"replicates": 1})
    evidence = scenario.evidence.model_copy(update={"ab_tests": ()})
    return scenario.model_copy(update={"simulation": simulation, "offline": offline, "evidence": evidence})


class RunOptions(NamedTuple):
    """The arguments of `run` that say how a scenario is run, and change no result."""

    name: str
    """What a folder under `runs/` is named after."""
    out: str | Path | None
    save: bool
    overwrite: bool
    jobs: int | None
    scheduler: str | None
    progress: bool


def stem_of(scenario: str | Path | Mapping[str, Any]) -> str:
    return "scenario" if isinstance(scenario, Mapping) else Path(scenario).stem


class Inputs(NamedTuple):
    """What a simulation starts from."""

    scenario: Scenario
    """With the settings that its log decides."""
    dataset: Dataset
    shown: RandomExposure | None
    audiences: AudienceBuilder
    executor: Executor
    code: PluginCode


@contextmanager
def opened(scenario: Scenario, frames: Frames, options: RunOptions) -> Iterator[Inputs]:
    """Load the plug-ins, start the workers and read the data."""
    scenario.check_limits()
    audiences = audience_builder(scenario, frames)
    jobs = options.jobs or cpu_count()
    with plugins_of(scenario) as code, executor_for(jobs, options.scheduler, code) as executor:
        dataset = audiences.load(scenario, scenario.world.repeats)
        scenario = _settled_by_log(scenario, dataset, local_jobs=0 if options.scheduler else jobs)
        yield Inputs(scenario, dataset, _random_exposure(scenario, dataset, frames), audiences, executor, code)


def carry_out(scenario: Scenario, frames: Frames, options: RunOptions, with_backtest: bool) -> Results:
    """Run the study, and write its results unless `options.save` is off."""
    with ExitStack() as stack:
        scenario, dataset, shown, audiences, executor, code = stack.enter_context(opened(scenario, frames, options))

        # These two identify the run, so that saved work is reused, and results are replaced, only by the same run.
        basis = basis_of(scenario, dataset)
        contents = contents_of(scenario, dataset, basis, shown, with_backtest)
        folder = _folder_for(options, contents)
        checkpoints = CheckpointStore()
        if folder:
            stack.enter_context(folder.claimed(options.overwrite))
            checkpoints = CheckpointStore(folder.work, basis, scenario.models, code.digest, folder.mark_unfinished)

        study = Study(scenario, dataset, shown, TaskRunner(executor, options.progress, checkpoints))
        with _preview(scenario, dataset, folder, options.progress) as preview:
            results, log_files, failures = study.run(audiences, with_backtest, preview)
        results.manifest.update(contents=contents, has_plugins=bool(scenario.plugins))

        # An arm that fails in a further replicate must not take its earlier results with it.
        if folder and (options.overwrite or not folder.holds_any_of(failures)):
            folder.publish(results, log_files)
            results = replace(results, folder=folder.path)
            _draw_report(results, folder.path, executor, options)
            if not failures:
                checkpoints.tidy(keep=not scenario.plugins)
                folder.mark_finished()
    if failures:
        raise ArmsFailedError(results) from next(iter(failures.values()))
    return results


@contextmanager
def _preview(
    scenario: Scenario, dataset: Dataset, folder: RunFolder | None, progress: bool
) -> Iterator[Preview | None]:
    """Give what writes the provisional report of a long run. The report of an earlier run is never replaced by one."""
    if folder is None or folder.has_results or not is_worth_previewing(scenario, dataset):
        yield None
        return
    summary = dataset.summary()
    must_announce = progress

    def show(found: Provisional) -> None:
        nonlocal must_announce
        write(render_provisional(scenario, summary, found))
        if must_announce:
            must_announce = False
            tqdm.write(f"Provisional report, which grows as the run goes on: {folder.report}", file=sys.stderr)

    with folder.provisional_report() as write:
        yield Preview(scenario, show)


def _settled_by_log(scenario: Scenario, dataset: Dataset, local_jobs: int) -> Scenario:
    """Return the scenario with the settings that its log decides, after checking that it can run on this machine."""
    if scenario.has_log:
        dataset.require_holdout()
    scenario = with_measurements(scenario, dataset)
    check_memory(scenario, dataset, local_jobs)
    return scenario


def _random_exposure(scenario: Scenario, dataset: Dataset, frames: Frames) -> RandomExposure | None:
    """Read the log of random exposure, if the scenario has one and a simulation that it can inform."""
    path = scenario.evidence.random_exposure
    if path is None or scenario.simulation is None:
        return None
    return read_random_exposure(file_or_frame(path, "random_exposure", frames), dataset, scenario.data)


def _folder_for(options: RunOptions, contents: list[str]) -> RunFolder | None:
    if not options.save:
        return None
    if options.out is None:
        return RunFolder.by_default(options.name, contents)
    return RunFolder(Path(options.out), contents)


def _draw_report(results: Results, folder: Path, executor: Executor, options: RunOptions) -> None:
    """Write the report, whose figures are drawn by the local workers if there are any."""
    if options.scheduler:
        executor = Executor()  # matplotlib's settings are global, and a Dask worker may have several threads
    runner = TaskRunner(executor, options.progress)
    write_report(results, folder, lambda figures: runner.run("Figures", figures, str))
