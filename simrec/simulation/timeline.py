"""The order of things in a round, as processes on one simpy clock. Round r runs from time r to r + 1."""

import math
import time
from collections.abc import Callable, Generator, Mapping

import simpy

from simrec.base.plugins import during
from simrec.policy import PolicySettings
from simrec.simulation.state import RoundResult, State, World
from simrec.simulation.steps import Arm

_TURN_OVER, _SWITCH, _RETRAIN, _MEASURE_LISTS, _OPEN, _CLOSE = 0.0, 0.05, 0.1, 0.15, 0.2, 0.95

Process = Generator[simpy.Event, None, None]


def advance(
    state: State, world: World, switches: Mapping[int, PolicySettings], until: int, deadline: float = math.inf
) -> list[RoundResult]:
    """Move `state` on to the end of round `until`, or of the one in which `time.monotonic()` passes `deadline`.

    `switches` says which policy serves from which round.
    """
    first = state.rounds_done + 1
    clock = simpy.Environment(initial_time=first)
    arm = Arm(state, world, switches[max(start for start in switches if start <= first)])

    def every_round(moment: float, step: Callable[[int], None]) -> Process:
        for number in range(first, until + 1):
            yield clock.timeout(number + moment - clock.now)
            with during(_stage(number)):
                step(number)

    def switch_policy() -> Process:
        for number in sorted(start for start in switches if start > first):
            yield clock.timeout(number + _SWITCH - clock.now)
            arm.settings = switches[number]

    def serve_visits() -> Process:
        for number in range(first, until + 1):
            yield clock.timeout(number + _OPEN - clock.now)
            n_slices = arm.draw_visits(number)
            for _ in range(n_slices):
                with during(_stage(number)):
                    arm.serve_slice()
                yield clock.timeout((_CLOSE - _OPEN) / (n_slices + 1))

    for process in (
        every_round(_TURN_OVER, arm.turn_over),
        switch_policy(),
        every_round(_RETRAIN, arm.retrain),
        every_round(_MEASURE_LISTS, arm.measure_lists),
        serve_visits(),
        every_round(_CLOSE, arm.log_and_measure_consumption),
    ):
        clock.process(process)
    while state.rounds_done < until and not (arm.results and time.monotonic() > deadline):
        clock.run(until=state.rounds_done + 2)
        state.rounds_done += 1
    return arm.results


def _stage(number: int) -> str:
    return f"Round {number}" if number else "The rehearsal for round 1"
