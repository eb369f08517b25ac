"""The order of things in a round, as a process on a simpy clock. Round r runs from time r to r + 1 on that clock."""

import math
import time
from collections.abc import Generator, Mapping

import simpy

from simrec.core.plugins import during
from simrec.scenario import Plan
from simrec.simulation.context import Replicate
from simrec.simulation.round_runner import RoundRunner
from simrec.simulation.state import ArmState, RoundResult

_BEFORE_VISITS = 0.3
_DURING_VISITS = 0.6


def advance(
    state: ArmState,
    replicate: Replicate,
    switches: Mapping[int, Plan],
    until: int,
    deadline: float = math.inf,
    measured_from: float = 1,
) -> list[RoundResult]:
    """Move an arm on by whole rounds, and return their results.

    Args:
        state: The arm, which is changed in place.
        replicate: The audience and all else that is fixed.
        switches: From which round on which policy or A/B test serves.
        until: The last round to run.
        deadline: A value of `time.monotonic()`. The round in which it passes is the last, but one is always run.
        measured_from: The first round whose metrics are wanted. Leaving them out changes no probability.
    """
    clock = simpy.Environment(initial_time=state.rounds_done + 1)
    results: list[RoundResult] = []
    for number in range(state.rounds_done + 1, until + 1):
        plan = switches[max(start for start in switches if start <= number)]
        runner = RoundRunner(state, replicate, plan, number, is_measured=number >= measured_from)
        clock.process(_round(clock, runner))
        with during(f"Round {number}" if number else "The rehearsal for round 1"):
            clock.run(until=number + 1)
        state.rounds_done = number
        results.append(runner.result)
        if time.monotonic() > deadline:
            break
    return results


def _round(clock: simpy.Environment, runner: RoundRunner) -> Generator[simpy.Event, None, None]:
    runner.replace_leavers()
    runner.prepare_audience()
    runner.retrain()
    runner.open_round()
    yield clock.timeout(_BEFORE_VISITS)

    visits = runner.open_visits()
    n_waves = visits.n_waves
    for _ in range(n_waves):
        visits.serve_wave()
        yield clock.timeout(_DURING_VISITS / n_waves)

    runner.close_visits()
    runner.update_dynamics()
