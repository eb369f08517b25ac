"""Narrowing the beliefs to the worlds that reproduce a service's past A/B tests.

Each test is simulated in some draws. A regression then says what it would show at any other point, and points are kept
in proportion to the likelihood of the real result. That is done twice, as the first draws may lie far from the answer.
"""

import copy
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from simrec.core.arrays import Floats
from simrec.core.errors import InputError
from simrec.core.streams import Streams
from simrec.execution import TaskRunner
from simrec.experiment.forecast.beliefs import Beliefs
from simrec.experiment.forecast.draws import Draws, draw_worlds
from simrec.experiment.forecast.regression import Regression
from simrec.experiment.worlds import CalibratedWorld, ReplicateStart, WorldBuilder
from simrec.policy import PolicySettings
from simrec.scenario import PastTest
from simrec.simulation import advance

_PASSES = 2
_ROUNDS = 3
_INTERVAL_WIDTH = 3.92  # in standard errors
_MOST_STANDARD_ERRORS = 3


class Narrowed(NamedTuple):
    """The beliefs after the tests, and what the tests showed in the simulation."""

    beliefs: Beliefs
    simulated: list[Floats]
    """For each pass, draws x tests: the relative change."""


def narrowed_by_tests(
    beliefs: Beliefs, n_draws: int, base: CalibratedWorld, builder: WorldBuilder, task_runner: TaskRunner
) -> Narrowed:
    """Return the beliefs that agree with the scenario's past tests.

    Raises:
        InputError: If no world reproduces their results.
    """
    tests = base.scenario.evidence.ab_tests
    narrowed = beliefs
    values: list[Floats] = []
    simulated = []
    for _ in range(_PASSES):
        draws = draw_worlds(narrowed, n_draws, base, builder)
        values += map(draws.values_in, draws.worlds.values())
        simulated.append(_simulated_changes(draws, base, task_runner))
        if narrowed is beliefs:
            beliefs = draws.beliefs
        misses = _misses(Regression(np.array(values), np.vstack(simulated)), beliefs.values(beliefs.points), tests)
        narrowed = beliefs.thinned(-0.5 * np.square(misses).sum(axis=1), Streams(base.scenario.seed).get("past tests"))
        if len(narrowed.points) < n_draws:
            break
    _require_reproduced(tests, np.vstack(simulated), misses)
    return Narrowed(narrowed, simulated)


def _simulated_changes(draws: Draws, base: CalibratedWorld, task_runner: TaskRunner) -> Floats:
    """Return draws x tests: the relative change that each test shows in each world."""
    scenario = base.scenario
    tests = scenario.evidence.ab_tests
    starts = {world: each.starts[1] for world, each in draws.worlds.items()}
    policies = {name: scenario.policies[name] for test in tests for name in (test.control, test.treatment)}
    tasks = {(world, name): partial(_levels, starts[world], policies[name]) for world in starts for name in policies}
    levels = task_runner.run("Past tests", tasks, lambda key: [starts[key[0]].checkpoint_key, policies[key[1]]])

    def change(world: str, test: PastTest) -> float:
        control, treatment = (levels[world, name][test.metric] for name in (test.control, test.treatment))
        if not (control > 0 and np.isfinite(treatment)):
            raise InputError(
                f"evidence.ab_tests: {test.metric} has no relative change, as under {test.control} it is {control:g}."
            )
        return treatment / control - 1

    return np.array([[change(world, test) for test in tests] for world in starts])


def _levels(start: ReplicateStart, policy: PolicySettings) -> dict[str, float]:
    """Serve a policy to all agents for the first few rounds, and return the mean of each metric."""
    rounds = advance(
        copy.deepcopy(start.state), start.replicate, {1: policy}, min(_ROUNDS, start.replicate.context.n_rounds)
    )
    by_round = [each.measurements["all"] for each in rounds]
    return {metric: float(np.mean([each[metric] for each in by_round])) for metric in by_round[0]}


def _misses(regression: Regression, values: Floats, tests: Sequence[PastTest]) -> Floats:
    """Return points x tests: by how many standard errors the expected result misses the real one."""
    change, low, high = regression.scaled(np.array([[test.change, test.low, test.high] for test in tests]).T)
    return (regression.means(values) - change) / np.hypot((high - low) / _INTERVAL_WIDTH, regression.noise)


def _require_reproduced(tests: Sequence[PastTest], simulated: Floats, misses: Floats) -> None:
    """Refuse a result that lies beyond all simulated ones, and results that no one world comes near to together."""
    advice = (
        "So there is no forecast. Check the result and the policies. Or widen those ranges of simulation.uncertain "
        "that no random exposure has fixed."
    )
    for test, changes in zip(tests, simulated.T, strict=True):
        if changes.max() < test.low or changes.min() > test.high:
            raise InputError(
                f"evidence.ab_tests: no world reproduces that {test.treatment} changed {test.metric} by "
                f"{test.change:+.1%} against {test.control}. The simulated tests give {changes.min():+.1%} to "
                f"{changes.max():+.1%}. {advice}"
            )
    if np.abs(misses).max(axis=1).min() > _MOST_STANDARD_ERRORS:
        raise InputError(f"evidence.ab_tests: no world reproduces all of these results together. {advice}")
