"""Running arms x replicates, a stint at a time. Rounds that several arms have in common are computed once."""

import copy
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from simrec.core.errors import StoppedError
from simrec.execution.executors import Task
from simrec.execution.tasks import TaskRunner, WorkerDiedError
from simrec.experiment.worlds import Starts
from simrec.scenario import Plan, Scenario, SimulationSettings
from simrec.simulation import ArmState, FinalResult, Replicate, RoundResult, advance, final_result
from simrec.store import BASE_WORLD

SEGMENT_SECONDS = 10.0  # after which a branch is saved at its next round's end; each quick round would wear the disk

Schedule = tuple[Plan, ...]
"""The policy or test of each round."""
Place = tuple[str, int]
"""A world and a replicate."""


@dataclass(frozen=True)
class ArmResult:
    """One replicate of an arm, finished."""

    rounds: tuple[RoundResult, ...]
    final: FinalResult
    checkpoint_key: str
    """Names it among the saved work."""


ArmResults = dict[tuple[str, str, int], ArmResult]
"""By world, arm and replicate."""


@dataclass(frozen=True)
class _Branch:
    """Arms of one place that have been served by the same policies so far."""

    place: Place
    arms: tuple[str, ...]
    state: ArmState
    rounds: tuple[RoundResult, ...] = ()


class ArmRunner:
    def __init__(
        self, scenario: Scenario, simulation: SimulationSettings, starts: Starts, task_runner: TaskRunner
    ) -> None:
        self._starts, self._task_runner, self._saved, self._n_rounds = (
            starts,
            task_runner,
            task_runner.saved,
            simulation.rounds,
        )
        self._schedules = {
            arm: tuple(scenario.plan(simulation.policy_in(arm, n)) for n in range(1, simulation.rounds + 1))
            for arm in simulation.arms
        }
        self._switches = {arm: _switches(schedule) for arm, schedule in self._schedules.items()}
        self._forks = {arm: self._forks_of(arm) for arm in simulation.arms}
        self._finished: ArmResults = {}
        self.failures: dict[str, BaseException] = {}
        """By arm. An arm that fails anywhere has no outcome at all."""

    def run(self) -> ArmResults:
        branches = [branch for place in self._starts for branch in self._resumed(place)]
        queue = [entry for branch in branches for entry in self._segments(branch)][::-1]
        with self._task_runner.bar("Arms", sum(map(self._rounds_left, branches)), "round") as bar:
            del branches  # so that each state is freed once it has been carried on
            for branch, result in self._task_runner.as_they_finish(queue):
                if isinstance(result, StoppedError) and not isinstance(result, WorkerDiedError):
                    raise result
                if isinstance(result, BaseException):
                    self.failures = dict.fromkeys(branch.arms, result) | self.failures
                    queue[:] = [entry for entry in queue if set(entry[0].arms) - set(self.failures)]
                    continue
                reached, rounds = result
                queue += self._carry_on(branch, reached, branch.rounds + tuple(rounds))[::-1]
                bar.update(len(rounds))
        worlds, replicates = (dict.fromkeys(column) for column in zip(*self._starts, strict=True))
        arms = [arm for arm in self._schedules if arm not in self.failures]
        return {key: self._finished[key] for key in product(worlds, arms, replicates)}

    def _resumed(self, place: Place) -> Iterator[_Branch]:
        """Each unfinished arm, from the latest state that was saved on its way."""
        by_checkpoint: dict[str, _Branch] = {}
        for arm in self._schedules:
            checkpoint_keys = [self._checkpoint_key(place, arm, n_done) for n_done in range(self._n_rounds + 1)]
            for n_done in self._forks[arm]:
                self._saved.keep(checkpoint_keys[n_done])  # for arms that may be added
            if (outcome := self._saved.get(checkpoint_keys.pop())) is not None:
                self._finished[place[0], arm, place[1]] = outcome
                continue
            by_checkpoint.setdefault(checkpoint_keys[0], _Branch(place, (), self._starts[place].state))
            for checkpoint_key in reversed(checkpoint_keys):
                if checkpoint_key not in by_checkpoint and (found := self._saved.get(checkpoint_key)) is not None:
                    by_checkpoint[checkpoint_key] = _Branch(place, (), *found)
                if checkpoint_key in by_checkpoint:
                    by_checkpoint[checkpoint_key] = replace(
                        by_checkpoint[checkpoint_key], arms=(*by_checkpoint[checkpoint_key].arms, arm)
                    )
                    break
        return (branch for branch in by_checkpoint.values() if branch.arms)

    def _segments(self, branch: _Branch) -> list[tuple[_Branch, Task]]:
        """One for each policy that the branch's arms take next. It runs until they part, at the most."""
        n_done, by_policy = len(branch.rounds), dict[Plan, list[str]]()
        for arm in branch.arms:
            by_policy.setdefault(self._schedules[arm][n_done], []).append(arm)
        segments: list[tuple[_Branch, Task]] = []
        for arms in by_policy.values():
            until = min((n for n in self._forks[arms[0]] if n > n_done), default=self._n_rounds)
            is_shared, keeps_log = not n_done or len(by_policy) > 1, branch.place == (BASE_WORLD, 1)
            world, switches = self._starts[branch.place].replicate, self._switches[arms[0]]
            task = partial(_run_segment, branch.state, world, switches, until, is_shared, keeps_log, SEGMENT_SECONDS)
            segments.append((replace(branch, arms=tuple(arms)), task))
        return segments

    def _carry_on(
        self, branch: _Branch, reached: ArmState | FinalResult, rounds: tuple[RoundResult, ...]
    ) -> list[tuple[_Branch, Task]]:
        (world, replicate), first = branch.place, branch.arms[0]
        checkpoint_key, segments = self._checkpoint_key(branch.place, first, len(rounds)), []
        if isinstance(reached, FinalResult):
            outcome = ArmResult(rounds, reached, checkpoint_key)
            self._finished |= {(world, arm, replicate): outcome for arm in branch.arms}
            is_saved = self._saved.put(checkpoint_key, outcome)
        else:
            is_saved = self._saved.put(checkpoint_key, (reached, rounds))
            if arms := tuple(arm for arm in branch.arms if arm not in self.failures):
                segments = self._segments(_Branch(branch.place, arms, reached, rounds))
        if is_saved and len(branch.rounds) not in self._forks[first]:
            self._saved.drop(self._checkpoint_key(branch.place, first, len(branch.rounds)))
        return segments

    def _forks_of(self, arm: str) -> set[int]:
        """After how many rounds other arms part from this one."""
        own = self._schedules[arm]
        return {
            next(n for n, policy in enumerate(own) if policy != other[n])
            for other in self._schedules.values()
            if other != own
        }

    def _checkpoint_key(self, place: Place, arm: str, n_done: int) -> str:
        switches = {start: policy for start, policy in self._switches[arm].items() if start <= n_done}
        return self._saved.key(self._starts[place].checkpoint_key, place == (BASE_WORLD, 1), switches, n_done)

    def _rounds_left(self, branch: _Branch) -> int:
        ahead = range(len(branch.rounds) + 1, self._n_rounds + 1)
        return len({self._checkpoint_key(branch.place, arm, n_done) for arm in branch.arms for n_done in ahead})


def _switches(schedule: Schedule) -> dict[int, Plan]:
    return {n + 1: policy for n, policy in enumerate(schedule) if n == 0 or policy != schedule[n - 1]}


def _run_segment(
    state: ArmState,
    world: Replicate,
    switches: dict[int, Plan],
    until: int,
    is_shared: bool,
    keeps_log: bool,
    seconds: float,
) -> tuple[ArmState | FinalResult, list[RoundResult]]:
    state = copy.deepcopy(state) if is_shared else state
    rounds = advance(state, world, switches, until, deadline=time.monotonic() + seconds)
    if state.rounds_done == world.context.n_rounds:
        return final_result(state, world, keeps_log), rounds
    state.recommender.drop_what_is_refitted()
    return state, rounds
