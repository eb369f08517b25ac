"""The order of things in a round, as processes on one simpy clock. Round r runs from time r to r + 1."""

import math
import time
from collections.abc import Callable, Generator, Mapping
from functools import partial

import simpy

from simrec.core.plugins import during
from simrec.scenario import Plan
from simrec.simulation.round_runner import RoundRunner
from simrec.simulation.state import ArmState, Replicate, RoundResult

_TURN_OVER, _WAKE, _SWAY, _SWITCH, _RETRAIN, _MEASURE, _OPEN = (n / 20 for n in range(7))
_CLOSE, _REMEMBER = 0.9, 0.95

Process = Generator[simpy.Event, None, None]


def advance(
    state: ArmState, world: Replicate, switches: Mapping[int, Plan], until: int, deadline: float = math.inf
) -> list[RoundResult]:
    """Move `state` on to the end of round `until`, or of the one in which `time.monotonic()` passes `deadline`.

    `switches` says which policy or test serves from which round.
    """
    first = state.rounds_done + 1
    clock = simpy.Environment(initial_time=first)
    arm = RoundRunner(state, world, switches[max(start for start in switches if start <= first)])

    def every_round(moment: float, step: Callable[[int], None]) -> Process:
        for number in range(first, until + 1):
            yield clock.timeout(number + moment - clock.now)
            step(number)

    def switch_plan() -> Process:
        for number in sorted(start for start in switches if start > first):
            yield clock.timeout(number + _SWITCH - clock.now)
            arm.plan = switches[number]

    def serve_visits() -> Process:
        for number in range(first, until + 1):
            yield clock.timeout(number + _OPEN - clock.now)
            traffic = arm.open(number)
            for _ in range(n_slices := traffic.n_slices):
                traffic.serve_slice()
                yield clock.timeout((_CLOSE - _OPEN) / (n_slices + 1))

    for process in (
        every_round(_TURN_OVER, arm.turn_over),
        every_round(_WAKE, arm.wake),
        *(every_round(_SWAY, partial(arm.before_round, part)) for part in state.parts),
        switch_plan(),
        every_round(_RETRAIN, arm.retrain),
        every_round(_MEASURE, arm.measure_lists),
        serve_visits(),
        every_round(_CLOSE, arm.close),
        *(every_round(_REMEMBER, partial(arm.after_round, part)) for part in state.parts),
    ):
        clock.process(process)
    while (number := state.rounds_done + 1) <= until and not (arm.results and time.monotonic() > deadline):
        with during(f"Round {number}" if number else "The rehearsal for round 1"):
            clock.run(until=number + 1)
        state.rounds_done = number
    return arm.results
