"""Running arms x replicates. Rounds that several arms have in common are computed once."""

import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from simrec.experiment.workers import Workers
from simrec.policy import PolicySettings
from simrec.scenario import Scenario, SimulationSettings
from simrec.simulation import Measurements, RoundResult, State, World, advance, data_quality

Schedules = dict[str, list[PolicySettings]]
"""For each arm, its policy in each round."""


@dataclass(frozen=True)
class Branch:
    """Arms of one replicate that have been served by the same policies so far."""

    world: str
    replicate: int
    arms: tuple[str, ...]
    state: State
    rounds: tuple[RoundResult, ...] = ()
    data_quality: Measurements | None = None
    """Known once the last round is done."""


Branches = dict[tuple[str, str, int], Branch]
"""Finished ones, by world, arm and replicate."""


def run_arms(
    scenario: Scenario,
    simulation: SimulationSettings,
    starts: dict[tuple[str, int], tuple[World, State]],
    workers: Workers,
) -> Branches:
    """`starts` is by world and replicate."""
    numbers = range(1, simulation.rounds + 1)
    schedules = {arm: [scenario.policies[simulation.policy_in(arm, n)] for n in numbers] for arm in simulation.arms}
    growing = [Branch(*key, tuple(schedules), state) for key, (_, state) in starts.items()]
    finished: Branches = {}
    while growing:
        forks = [fork for branch in growing for fork in _forks(branch, schedules)]
        tasks = {
            n: partial(_grow, fork, starts[fork.world, fork.replicate][0], schedules) for n, fork in enumerate(forks)
        }
        label = f"Arms from round {min(fork.state.rounds_done for fork in forks) + 1}"
        grown = workers.run(label, tasks).values()
        growing = [branch for branch in grown if branch.data_quality is None]
        finished |= {(b.world, arm, b.replicate): b for b in grown if b.data_quality is not None for arm in b.arms}
    worlds, replicates = (dict.fromkeys(column) for column in zip(*starts, strict=True))
    return {key: finished[key] for key in product(worlds, schedules, replicates)}


def _forks(branch: Branch, schedules: Schedules) -> list[Branch]:
    by_policy: dict[PolicySettings, list[str]] = {}
    for arm in branch.arms:
        by_policy.setdefault(schedules[arm][branch.state.rounds_done], []).append(arm)
    return [replace(branch, arms=tuple(arms)) for arms in by_policy.values()]


def _grow(branch: Branch, world: World, schedules: Schedules) -> Branch:
    """Advance until the arms part or the run ends."""
    schedule = schedules[branch.arms[0]]
    differences = (
        index for index, policy in enumerate(schedule) if any(schedules[arm][index] != policy for arm in branch.arms)
    )
    until = next(differences, len(schedule))
    state = copy.deepcopy(branch.state)  # its siblings start from the same one
    switches = {n + 1: policy for n, policy in enumerate(schedule) if n == 0 or policy != schedule[n - 1]}
    rounds = branch.rounds + tuple(advance(state, world, switches, until))
    if until < len(schedule):
        return replace(branch, state=state, rounds=rounds)
    state.service.learner = None  # large, and of no further use
    return replace(branch, state=state, rounds=rounds, data_quality=data_quality(state, world))
