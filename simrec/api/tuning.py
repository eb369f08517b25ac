"""Finding the settings of a policy that meet a scenario's goal."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

from simrec.api.inputs import Data, read_scenario
from simrec.api.running import RunOptions, carry_out, opened, stem_of
from simrec.api.writing import write_unless_different
from simrec.core.errors import InputError
from simrec.data import Frames
from simrec.execution import TaskRunner
from simrec.experiment.forecast import plan_worlds
from simrec.experiment.search import SEARCH_REPLICATES, Search, search
from simrec.experiment.search_space import SearchSpace
from simrec.report import gallery
from simrec.report.first_page import first_page
from simrec.report.search_figure import draw_search
from simrec.report.terminal import paragraphs
from simrec.scenario import Scenario
from simrec.store import BASE_WORLD, Results
from simrec.store.decision import decide
from simrec.store.files import csv_text
from simrec.store.folder import default_paths

# This is added to the scenario's seed, so that a run of the scenario shares no random number with the search.
_SEARCH_SEED = 1_000_003
_LEAST_CONFIRMING = 4  # replicates
_SEARCH_FILE = "search.csv"


@dataclass(frozen=True)
class Tuned:
    """What `simrec.tune` found.

    Attributes:
        settings: The chosen values, by keys such as `ranker.pool`. They are None unless they met the goal again on
            fresh replicates.
        file: The scenario with those values, `tuned.yaml`, or None if there are none.
        trials: A row for each tried setting, as in `search.csv`.
        confirmation: The run of the best trial's settings on fresh replicates.
        text: What the command line prints.
    """

    settings: dict[str, Any] | None
    file: Path | None
    trials: pd.DataFrame = field(repr=False)
    confirmation: Results = field(repr=False)
    text: str = field(repr=False)


def tune(
    scenario: str | Path | Mapping[str, Any],
    *,
    data: Data | None = None,
    items: str | Path | pd.DataFrame | None = None,
    users: str | Path | pd.DataFrame | None = None,
    overrides: Sequence[str] = (),
    out: str | Path | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Tuned:
    """Search a policy's settings for those that meet the goal best, and confirm them on fresh replicates.

    Args:
        scenario: One with a goal, in any form that `run` takes. Its section `tune` says what to search.
        data: The log, which replaces `data.source`, in any form that `run` takes.
        items: The item table, which replaces `data.items`.
        users: The user table, which replaces `data.users`.
        overrides: Changes to the scenario, as strings such as `tune.policy=fm-sr`.
        out: The folder for the results. By default it is a new one under `runs/`.
        overwrite: Whether `out` may hold an earlier search, which is then replaced.
        jobs: The number of worker processes, by default one for each core. The results do not depend on it.
        scheduler: The address of a Dask scheduler, whose workers then run the tasks.
        progress: Whether to show progress on standard error.

    Returns:
        The chosen settings, the trials and the confirming run.

    Raises:
        InputError: For a mistake in the scenario, the data, a plug-in or the folder.
    """
    settings, frames = read_scenario(scenario, overrides, source=data, items=items, users=users)
    space = SearchSpace.of(settings)
    folder = _folder(out, f"{stem_of(scenario)}-tuned", overwrite)
    file = folder / "tuned.yaml"
    if isinstance(scenario, str | Path) and Path(scenario).resolve() == file.resolve():
        raise InputError(f"A search in {folder} would replace its own scenario. Choose another folder with --out.")
    options = RunOptions("", folder / "confirmation", True, overwrite, jobs, scheduler, progress)
    found = _search(space, frames, options)
    choice = found.choices[found.best]
    trials = _trial_table(found)
    file.unlink(missing_ok=True)
    write_unless_different(folder / _SEARCH_FILE, csv_text(trials, user_text=list(space.ranges)), refusal=None)

    tuned = space.scenario_with(choice)
    assert tuned.simulation is not None
    confirming = _in_base_world(tuned, space.arm, max(tuned.simulation.replicates, _LEAST_CONFIRMING))
    confirmation = carry_out(confirming, frames, options, with_backtest=False)
    _save_figure(space, found, trials, confirmation, folder)

    decision = decide(confirmation)
    values = ", ".join(f"{key} {value}" for key, value in choice.items())
    said = [f"Of {len(trials)} settings of {space.policy}, the search chose {values}. On fresh replicates:"]
    page = first_page(confirmation)
    said.append(" ".join([*page.answer, page.goal]))
    if decision is None or decision.outcome not in ("sure", "likely"):
        said.append(f"So nothing was found that meets the goal. The trials are in {folder}.")
        return Tuned(None, None, trials, confirmation, paragraphs(said))
    write_unless_different(file, _as_yaml(space.document_with(choice), " ".join(said)), refusal=None)
    text = f"{paragraphs(said)}\nFor the forecast over other assumptions, run the tuned scenario: {file}"
    return Tuned(choice, file, trials, confirmation, text)


def _folder(out: str | Path | None, name: str, overwrite: bool) -> Path:
    """Return the folder for the results, after checking that nothing in it would be lost."""
    if out is None:
        return next(path for path in default_paths(name) if not path.exists())
    folder = Path(out)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        if not (folder / _SEARCH_FILE).is_file():
            raise InputError(f"{folder} already exists and is not a search. Choose a new or empty folder with --out.")
        if not overwrite:
            raise InputError(f"{folder} holds an earlier search. Choose another with --out, or use --overwrite.")
    return folder


def _in_base_world(scenario: Scenario, arm: str, n_replicates: int) -> Scenario:
    """Return the scenario with only the baseline, one arm and their policies, and with no world but its own."""
    simulation = scenario.simulation
    assert simulation is not None
    tests = scenario.evidence.ab_tests
    kept = [simulation.baseline, arm]
    arms = {name: simulation.arms[name] for name in kept}
    served = {policy for each in arms.values() for name in each.values() for policy in simulation.policies_of(name)}
    served |= {scenario.offline_baseline, *(name for test in tests for name in (test.control, test.treatment))}
    # Past tests settle the base world through the forecast's draws, so they keep those.
    uncertain = simulation.uncertain if tests else {}
    changes = {"arms": arms, "replicates": n_replicates, "uncertain": uncertain, "sensitivity": {}, "estimate": ()}
    changes["k"] = scenario.served_k  # which a page among the other policies may have set
    changes["tests"] = {
        name: test for name, test in simulation.tests.items() if {test.control, test.treatment} <= served
    }
    return scenario.model_copy(
        update={
            "simulation": simulation.model_copy(update=changes),
            "policies": {name: policy for name, policy in scenario.policies.items() if name in served},
            "offline": scenario.offline.model_copy(update={"replicates": 1}),
        }
    )


def _search(space: SearchSpace, frames: Frames, options: RunOptions) -> Search:
    scenario = _in_base_world(space.scenario, space.arm, SEARCH_REPLICATES)
    with opened(scenario.model_copy(update={"seed": scenario.seed + _SEARCH_SEED}), frames, options) as inputs:
        task_runner = TaskRunner(inputs.executor, options.progress)
        plan = plan_worlds(inputs.scenario, inputs.dataset, inputs.shown, inputs.audiences, task_runner)
        return search(plan.worlds[BASE_WORLD], space.arm, space.ranges, space.scenario_with, task_runner)


def _trial_table(found: Search) -> pd.DataFrame:
    """Return a row for each trial: its settings, and its differences from the baseline for all agents."""
    trials = pd.concat([pd.DataFrame(found.choices), found.differences["all"]], axis=1)
    trials.insert(0, "trial", trials.index + 1)
    return trials.assign(keeps_limits=found.keeps_limits, chosen=trials.index == found.best)


def _save_figure(space: SearchSpace, found: Search, trials: pd.DataFrame, confirmation: Results, folder: Path) -> None:
    goal = confirmation.simulation.goal
    assert goal is not None
    title = f"The settings of {space.policy} that were tried" + " (synthetic log)" * confirmation.dataset["synthetic"]
    drawer = partial(draw_search, trials, found.levels["all"], goal, confirmation.glossary, title)
    gallery.save_one(drawer, confirmation, folder / "trade_off")


def _as_yaml(document: Mapping[str, Any], comment: str) -> str:
    stream = io.StringIO()
    YAML().dump(document, stream)
    return textwrap.fill(comment, 118, initial_indent="# ", subsequent_indent="# ") + "\n" + stream.getvalue()
