"""Running arms x replicates, a stint at a time. Rounds that several arms have in common are computed once."""

import copy
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from simrec.base.errors import StoppedError
from simrec.experiment.machines import Task
from simrec.experiment.workers import WorkerDiedError, Workers
from simrec.experiment.worlds import Starts
from simrec.scenario import Plan, Scenario, SimulationSettings
from simrec.simulation import Ending, RoundResult, State, World, advance, ending_of
from simrec.store import BASE_WORLD

STINT_SECONDS = 10.0  # after which a branch is saved at its next round's end; each quick round would wear the disk

Schedule = tuple[Plan, ...]
"""The policy or test of each round."""
Place = tuple[str, int]
"""A world and a replicate."""


@dataclass(frozen=True)
class Outcome:
    """One replicate of an arm, finished."""

    rounds: tuple[RoundResult, ...]
    ending: Ending
    piece: str
    """Names it among the saved work."""


Outcomes = dict[tuple[str, str, int], Outcome]
"""By world, arm and replicate."""


@dataclass(frozen=True)
class _Branch:
    """Arms of one place that have been served by the same policies so far."""

    place: Place
    arms: tuple[str, ...]
    state: State
    rounds: tuple[RoundResult, ...] = ()


class ArmRunner:
    def __init__(self, scenario: Scenario, simulation: SimulationSettings, starts: Starts, workers: Workers) -> None:
        self._starts, self._workers, self._saved, self._n_rounds = starts, workers, workers.saved, simulation.rounds
        self._schedules = {
            arm: tuple(scenario.plan(simulation.policy_in(arm, n)) for n in range(1, simulation.rounds + 1))
            for arm in simulation.arms
        }
        self._switches = {arm: _switches(schedule) for arm, schedule in self._schedules.items()}
        self._forks = {arm: self._forks_of(arm) for arm in simulation.arms}
        self._finished: Outcomes = {}
        self.failures: dict[str, BaseException] = {}
        """By arm. An arm that fails anywhere has no outcome at all."""

    def run(self) -> Outcomes:
        branches = [branch for place in self._starts for branch in self._resumed(place)]
        queue = [entry for branch in branches for entry in self._stints(branch)][::-1]
        with self._workers.bar("Arms", sum(map(self._rounds_left, branches)), "round") as bar:
            del branches  # so that each state is freed once it has been carried on
            for branch, result in self._workers.as_they_finish(queue):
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
        by_piece: dict[str, _Branch] = {}
        for arm in self._schedules:
            pieces = [self._piece(place, arm, n_done) for n_done in range(self._n_rounds + 1)]
            for n_done in self._forks[arm]:
                self._saved.keep(pieces[n_done])  # for arms that may be added
            if (outcome := self._saved.get(pieces.pop())) is not None:
                self._finished[place[0], arm, place[1]] = outcome
                continue
            by_piece.setdefault(pieces[0], _Branch(place, (), self._starts[place].state))
            for piece in reversed(pieces):
                if piece not in by_piece and (found := self._saved.get(piece)) is not None:
                    by_piece[piece] = _Branch(place, (), *found)
                if piece in by_piece:
                    by_piece[piece] = replace(by_piece[piece], arms=(*by_piece[piece].arms, arm))
                    break
        return (branch for branch in by_piece.values() if branch.arms)

    def _stints(self, branch: _Branch) -> list[tuple[_Branch, Task]]:
        """One for each policy that the branch's arms take next. It runs until they part, at the most."""
        n_done, by_policy = len(branch.rounds), dict[Plan, list[str]]()
        for arm in branch.arms:
            by_policy.setdefault(self._schedules[arm][n_done], []).append(arm)
        stints: list[tuple[_Branch, Task]] = []
        for arms in by_policy.values():
            until = min((n for n in self._forks[arms[0]] if n > n_done), default=self._n_rounds)
            is_shared, keeps_log = not n_done or len(by_policy) > 1, branch.place == (BASE_WORLD, 1)
            world, switches = self._starts[branch.place].world, self._switches[arms[0]]
            task = partial(_stint, branch.state, world, switches, until, is_shared, keeps_log, STINT_SECONDS)
            stints.append((replace(branch, arms=tuple(arms)), task))
        return stints

    def _carry_on(
        self, branch: _Branch, reached: State | Ending, rounds: tuple[RoundResult, ...]
    ) -> list[tuple[_Branch, Task]]:
        (world, replicate), first = branch.place, branch.arms[0]
        piece, stints = self._piece(branch.place, first, len(rounds)), []
        if isinstance(reached, Ending):
            outcome = Outcome(rounds, reached, piece)
            self._finished |= {(world, arm, replicate): outcome for arm in branch.arms}
            is_saved = self._saved.put(piece, outcome)
        else:
            is_saved = self._saved.put(piece, (reached, rounds))
            if arms := tuple(arm for arm in branch.arms if arm not in self.failures):
                stints = self._stints(_Branch(branch.place, arms, reached, rounds))
        if is_saved and len(branch.rounds) not in self._forks[first]:
            self._saved.drop(self._piece(branch.place, first, len(branch.rounds)))
        return stints

    def _forks_of(self, arm: str) -> set[int]:
        """After how many rounds other arms part from this one."""
        own = self._schedules[arm]
        return {
            next(n for n, policy in enumerate(own) if policy != other[n])
            for other in self._schedules.values()
            if other != own
        }

    def _piece(self, place: Place, arm: str, n_done: int) -> str:
        switches = {start: policy for start, policy in self._switches[arm].items() if start <= n_done}
        return self._saved.key(self._starts[place].piece, place == (BASE_WORLD, 1), switches, n_done)

    def _rounds_left(self, branch: _Branch) -> int:
        ahead = range(len(branch.rounds) + 1, self._n_rounds + 1)
        return len({self._piece(branch.place, arm, n_done) for arm in branch.arms for n_done in ahead})


def _switches(schedule: Schedule) -> dict[int, Plan]:
    return {n + 1: policy for n, policy in enumerate(schedule) if n == 0 or policy != schedule[n - 1]}


def _stint(
    state: State, world: World, switches: dict[int, Plan], until: int, is_shared: bool, keeps_log: bool, seconds: float
) -> tuple[State | Ending, list[RoundResult]]:
    state = copy.deepcopy(state) if is_shared else state
    rounds = advance(state, world, switches, until, deadline=time.monotonic() + seconds)
    if state.rounds_done == world.setting.simulation.rounds:
        return ending_of(state, world, keeps_log), rounds
    state.service.drop_what_is_refitted()
    return state, rounds
