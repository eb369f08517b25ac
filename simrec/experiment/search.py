"""Searching a policy's settings in the loop, for those that meet a goal best."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import optuna
import pandas as pd
from optuna.distributions import BaseDistribution

from simrec.core.arrays import Floats
from simrec.execution import TaskRunner
from simrec.experiment.schedules import schedules_of
from simrec.experiment.worlds import CalibratedWorld, ReplicateStart
from simrec.scenario import Goal, Limit, Plan, Scenario
from simrec.simulation import advance, final_result
from simrec.store.decision import large_segments

Choice = dict[str, Any]
"""A value for each searched setting, by a key such as `ranker.pool`."""
Outcome = tuple[str, str]
"""The users and the metric of one number."""

SEARCH_REPLICATES = 2
_BATCH = 2  # trials at once. It is fixed, so that the result does not depend on the number of cores
_MARGIN = 2.0  # standard deviations of one replicate, by which a choice should keep a limit to keep it again


@dataclass(frozen=True)
class Search:
    """What a search found."""

    choices: list[Choice]
    differences: pd.DataFrame
    """Trials x outcomes: the mean difference from the baseline."""
    levels: pd.Series
    """The baseline's own outcomes."""
    keeps_limits: list[bool]
    best: int
    """The index of the best trial."""


def search(
    base: CalibratedWorld,
    arm: str,
    ranges: Mapping[str, BaseDistribution],
    scenario_with: Callable[[Choice], Scenario],
    task_runner: TaskRunner,
) -> Search:
    """Run an arm with the settings that Optuna proposes, against the baseline in the same replicates.

    Args:
        base: The calibrated world.
        arm: The arm that serves the policy.
        ranges: The values that each setting may have.
        scenario_with: From some settings to the scenario in which the policy has them.
        task_runner: For the arms.
    """
    scenario = base.scenario
    simulation = scenario.simulation
    assert simulation is not None and simulation.goal is not None
    goal = simulation.goal
    dataset = base.data.whole
    glossary = scenario.glossary_with(dataset.share_groups.names)
    limits = goal.limits(glossary, large_segments(dataset.summary(), scenario.world.agents, base.record.turnover))
    of_everyone = [("all", name) for name in (*goal.metrics, "consumption", "titles_80")]
    outcomes = list(dict.fromkeys([*of_everyone, *((limit.users, limit.metric) for limit in limits)]))
    needs_end = any("end" in glossary[name].stages for name in goal.metrics)

    def simulated(arms: Sequence[Mapping[int, Plan]]) -> Floats:
        """Return arms x replicates x outcomes."""
        measure = partial(_outcomes, outcomes=outcomes, first=simulation.first_effect_round, needs_end=needs_end)
        tasks = {
            (index, number): partial(measure, start, switches)
            for index, switches in enumerate(arms)
            for number, start in base.starts.items()
        }
        return np.reshape(list(task_runner.run("", tasks, str).values()), (len(arms), len(base.starts), -1))

    (baseline,) = simulated([schedules_of(scenario, simulation)[simulation.baseline].switches])
    levels = pd.Series(baseline.mean(axis=0), pd.MultiIndex.from_tuples(outcomes))
    choices: list[Choice] = []
    differences = np.zeros((0, *baseline.shape))
    merits: Floats = np.zeros(0)
    with task_runner.bar("Search", scenario.tune.trials, "trial") as bar:
        while n_left := scenario.tune.trials - len(choices):
            proposed = _proposals(ranges, choices, merits, min(_BATCH, n_left), scenario.seed)
            arms = [schedules_of(scenario_with(choice), simulation)[arm].switches for choice in proposed]
            differences = np.concatenate([differences, simulated(arms) - baseline])
            choices += proposed
            merits, keeps = merits_of(differences, levels, goal, limits)
            bar.update(len(proposed))
    means = pd.DataFrame(differences.mean(axis=1), columns=levels.index)
    return Search(choices, means, levels, keeps.tolist(), int(merits.argmax()))


def merits_of(differences: Floats, levels: pd.Series, goal: Goal, limits: Sequence[Limit]) -> tuple[Floats, Any]:
    """Return each trial's rank from the worst to the best, and whether it keeps the limits.

    The trials that keep every limit with a margin for chance are ranked by their gain. The others come below them, by
    how far they are from that. `differences` is trials x replicates x outcomes, and `levels` names the outcomes.
    """
    means = differences.mean(axis=1)
    noise = np.sqrt(differences.var(axis=1, ddof=1).mean(axis=0))
    shortfalls = np.zeros(len(means))
    keeps = np.ones(len(means), bool)
    for limit in limits:
        column = levels.index.get_loc((limit.users, limit.metric))
        level = levels.iloc[column]
        slack = limit.slack(level, means[:, column])
        keeps &= ~(slack < 0)  # a segment without agents has no value, and breaks nothing
        shortfalls += np.nan_to_num(np.maximum(_MARGIN * noise[column] - slack, 0) / (abs(level) or 1))
    gains = np.nan_to_num(goal.good_sign * means[:, levels.index.get_loc(("all", goal.metric))], nan=-np.inf)
    return np.lexsort((gains, -shortfalls, keeps)).argsort().astype(float), keeps


def _proposals(
    ranges: Mapping[str, BaseDistribution], choices: Sequence[Choice], merits: Floats, n: int, seed: int
) -> list[Choice]:
    """Return further settings to try. The study is made anew, as each trial can change the merits of the others."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=2 + 2 * len(ranges), seed=(seed + len(choices)) % 2**32)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for choice, merit in zip(choices, merits, strict=True):
        study.add_trial(optuna.trial.create_trial(params=choice, distributions=dict(ranges), value=merit))
    return [
        {key: _rounded(value, ranges[key]) for key, value in study.ask(dict(ranges)).params.items()} for _ in range(n)
    ]


def _rounded(value: Any, within: BaseDistribution) -> Any:
    """Return a number with three digits, so that a reader can type it."""
    if not isinstance(within, optuna.distributions.FloatDistribution):
        return value
    return min(max(float(f"{value:.3g}"), within.low), within.high)


def _outcomes(
    start: ReplicateStart, switches: Mapping[int, Plan], outcomes: Sequence[Outcome], first: int, needs_end: bool
) -> list[float]:
    """Run one replicate of an arm, and return each outcome's mean from round `first` on."""
    state = copy.deepcopy(start.state)
    rounds = advance(state, start.replicate, switches, start.replicate.context.n_rounds)
    measured = [each.measurements for each in rounds[first - 1 :]]
    if needs_end:
        measured.append(final_result(state, start.replicate, keeps_log=False).measurements)
    return [
        pd.Series([each.get(users, {}).get(name) for each in measured], dtype=float).mean() for users, name in outcomes
    ]
