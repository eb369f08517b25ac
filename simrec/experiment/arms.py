"""Running every arm in every world and replicate. Rounds that several arms have in common are computed once.

The arms of one world and replicate form a tree. A *branch* is a set of arms that the same policies have served so far,
and it splits where they diverge. A *segment* is a few rounds of a branch: it is one task, and ends in a checkpoint.
"""

import copy
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

from simrec.core.errors import StoppedError
from simrec.execution.executors import Task
from simrec.execution.tasks import TaskRunner, WorkerDiedError
from simrec.experiment.schedules import schedules_of
from simrec.experiment.worlds import Starts
from simrec.scenario import Plan, Scenario, SimulationSettings
from simrec.simulation import ArmState, FinalResult, Replicate, RoundResult, advance, final_result
from simrec.store import BASE_WORLD

SEGMENT_SECONDS = 10.0
"""A segment ends with the round in which this time passes. To save every quick round would wear the disk."""


class ArmKey(NamedTuple):
    """One replicate of an arm in one world. The fields are named as the columns of the result tables are."""

    world: str
    arm: str
    replicate: int


@dataclass(frozen=True)
class ArmResult:
    """One replicate of an arm, finished."""

    rounds: tuple[RoundResult, ...]
    final: FinalResult
    checkpoint_key: str
    """The key under which it is saved, and which identifies it to the tasks that build on it."""


ArmResults = dict[ArmKey, ArmResult]


@dataclass(frozen=True)
class _Branch:
    """Arms of one world and replicate that the same policies have served so far, with their common state."""

    world: str
    replicate: int
    arms: tuple[str, ...]
    state: ArmState
    rounds: tuple[RoundResult, ...] = ()

    @property
    def rounds_done(self) -> int:
        return len(self.rounds)

    def key_of(self, arm: str) -> ArmKey:
        return ArmKey(self.world, arm, self.replicate)


_Segment = tuple[_Branch, Task]


class ArmRunner:
    """This runs the arms of a scenario, from the start or from their checkpoints.

    Attributes:
        failures: The first error of each arm that failed. An arm that fails anywhere has no results at all.
    """

    def __init__(
        self, scenario: Scenario, simulation: SimulationSettings, starts: Starts, task_runner: TaskRunner
    ) -> None:
        self._starts = starts
        self._task_runner = task_runner
        self._checkpoints = task_runner.checkpoints
        self._n_rounds = simulation.rounds
        self._schedules = schedules_of(scenario, simulation)
        self._finished: ArmResults = {}
        self.failures: dict[str, BaseException] = {}

    def run(
        self, label: str = "Arms", on_progress: Callable[[ArmResults, Collection[str]], None] | None = None
    ) -> ArmResults:
        """Return the results of the arms that did not fail, ordered by world, then arm, then replicate.

        Args:
            label: The progress bar's text.
            on_progress: This is called after each segment, with all arms that have finished, and those that failed.
        """
        queue, n_rounds_left = self._first_segments()
        with self._task_runner.bar(label, n_rounds_left, "round") as bar:
            for branch, result in self._task_runner.as_they_finish(queue):
                if isinstance(result, BaseException):
                    self._record_failure(branch, result)
                    queue[:] = [(waiting, task) for waiting, task in queue if self._unfailed_arms(waiting)]
                    continue
                reached, new_rounds = result
                # A branch's next segments go first, so that few states are held at once.
                queue += reversed(self._carry_on(branch, reached, (*branch.rounds, *new_rounds)))
                bar.update(len(new_rounds))
                if on_progress:
                    on_progress(self._finished, self.failures)

        worlds = dict.fromkeys(world for world, _ in self._starts)
        arms = [arm for arm in self._schedules if arm not in self.failures]
        keys = (
            ArmKey(world, arm, number)
            for world, arm in product(worlds, arms)
            for of, number in self._starts
            if of == world
        )
        return {key: self._finished[key] for key in keys}

    def _first_segments(self) -> tuple[list[_Segment], int]:
        """Return the segments that can run at once, the first one last, and the number of rounds left to compute."""
        branches = [branch for world, replicate in self._starts for branch in self._resume(world, replicate)]
        segments = [segment for branch in branches for segment in self._segments(branch)]
        return segments[::-1], sum(self._rounds_left(branch) for branch in branches)

    def _resume(self, world: str, replicate: int) -> list[_Branch]:
        """Load the finished arms of one world and replicate, and return the others, each at its latest checkpoint."""
        branches: dict[str, _Branch] = {}
        for arm, schedule in self._schedules.items():
            key = ArmKey(world, arm, replicate)
            for fork in schedule.forks:
                self._checkpoints.keep(self._checkpoint_key(key, fork))  # for arms that a later run may add
            finished = self._checkpoints.get(self._checkpoint_key(key, self._n_rounds))
            if finished is None:
                self._join_latest_branch(key, branches)
            else:
                self._finished[key] = finished
        return list(branches.values())

    def _join_latest_branch(self, key: ArmKey, branches: dict[str, _Branch]) -> None:
        """Add an unfinished arm to the branch of its latest checkpoint. `branches` are given by checkpoint key."""
        for rounds_done in reversed(range(self._n_rounds)):
            checkpoint_key = self._checkpoint_key(key, rounds_done)
            branch = branches.get(checkpoint_key) or self._load_branch(key, rounds_done)
            if branch:
                branches[checkpoint_key] = replace(branch, arms=(*branch.arms, key.arm))
                return

    def _load_branch(self, key: ArmKey, rounds_done: int) -> _Branch | None:
        """Return an arm's state after that many rounds, as a branch without arms, or None if it was not saved."""
        if rounds_done == 0:
            return _Branch(key.world, key.replicate, (), self._starts[key.world, key.replicate].state)
        checkpoint = self._checkpoints.get(self._checkpoint_key(key, rounds_done))
        if checkpoint is None:
            return None
        state, rounds = checkpoint
        return _Branch(key.world, key.replicate, (), state, rounds)

    def _segments(self, branch: _Branch) -> list[_Segment]:
        """Return a segment for each plan that the branch's arms take next. It ends at the next fork, at the latest."""
        arms_by_plan: dict[Plan, list[str]] = defaultdict(list)
        for arm in branch.arms:
            next_plan = self._schedules[arm].plans[branch.rounds_done]
            arms_by_plan[next_plan].append(arm)

        start = self._starts[branch.world, branch.replicate]
        segments: list[_Segment] = []
        for arms in arms_by_plan.values():
            schedule = self._schedules[arms[0]]
            task = partial(
                _run_segment,
                state=branch.state,
                replicate=start.replicate,
                measured_from=start.measured_from,
                switches=schedule.switches,
                until=schedule.next_fork(branch.rounds_done),
                seconds=SEGMENT_SECONDS,
                is_state_shared=branch.rounds_done == 0 or len(arms_by_plan) > 1,
                keeps_log=_keeps_log(branch.world, branch.replicate),
            )
            segments.append((replace(branch, arms=tuple(arms)), task))
        return segments

    def _carry_on(
        self, branch: _Branch, reached: ArmState | FinalResult, rounds: tuple[RoundResult, ...]
    ) -> list[_Segment]:
        """Save what a segment reached, and return the segments that follow it.

        Args:
            branch: The branch as it was before the segment.
            reached: Its state after the segment, or its final result after the last round.
            rounds: All of its rounds so far.
        """
        key = branch.key_of(branch.arms[0])
        checkpoint_key = self._checkpoint_key(key, len(rounds))
        if isinstance(reached, FinalResult):
            result = ArmResult(rounds, reached, checkpoint_key)
            self._finished |= {branch.key_of(arm): result for arm in branch.arms}
            is_saved = self._checkpoints.put(checkpoint_key, result)
            segments = []
        else:
            is_saved = self._checkpoints.put(checkpoint_key, (reached, rounds))
            segments = self._segments(replace(branch, arms=self._unfailed_arms(branch), state=reached, rounds=rounds))

        began_at_fork = branch.rounds_done in self._schedules[key.arm].forks
        if is_saved and not began_at_fork:  # at a fork, other arms need the earlier checkpoint too
            self._checkpoints.drop(self._checkpoint_key(key, branch.rounds_done))
        return segments

    def _record_failure(self, branch: _Branch, error: BaseException) -> None:
        """Blame the branch's arms for an error, or raise it if it stops the whole run, as a lost scheduler does."""
        if isinstance(error, StoppedError) and not isinstance(error, WorkerDiedError):
            raise error
        for arm in branch.arms:
            self.failures.setdefault(arm, error)

    def _unfailed_arms(self, branch: _Branch) -> tuple[str, ...]:
        return tuple(arm for arm in branch.arms if arm not in self.failures)

    def _checkpoint_key(self, key: ArmKey, rounds_done: int) -> str:
        """Return the key of an arm's checkpoint after that many rounds. The arms of one branch have the same."""
        start = self._starts[key.world, key.replicate]
        switches = self._schedules[key.arm].switches_within(rounds_done)
        recorded = (start.measured_from, _keeps_log(key.world, key.replicate))
        return self._checkpoints.key(start.checkpoint_key, recorded, switches, rounds_done)

    def _rounds_left(self, branch: _Branch) -> int:
        """Return the number of rounds that the branch's arms still need. One that several share counts once."""
        ahead = range(branch.rounds_done + 1, self._n_rounds + 1)
        return len({self._checkpoint_key(branch.key_of(arm), number) for arm in branch.arms for number in ahead})


def _keeps_log(world: str, replicate: int) -> bool:
    """Return whether the arms keep their final log, on which the offline study is repeated."""
    return world == BASE_WORLD and replicate == 1


def _run_segment(
    state: ArmState,
    replicate: Replicate,
    measured_from: int,
    switches: Mapping[int, Plan],
    until: int,
    seconds: float,
    is_state_shared: bool,
    keeps_log: bool,
) -> tuple[ArmState | FinalResult, list[RoundResult]]:
    """Run up to round `until`, or for about `seconds`. Return the state or the final result, and the new rounds."""
    if is_state_shared:
        state = copy.deepcopy(state)
    rounds = advance(state, replicate, switches, until, time.monotonic() + seconds, measured_from)
    if state.rounds_done == replicate.context.n_rounds:
        return final_result(state, replicate, keeps_log), rounds
    state.recommender.drop_what_is_refitted()
    return state, rounds
