"""What every registered dynamic must do. A new one is tested here without any edit."""

import copy

import numpy as np
import pytest
from helpers import through_a_checkpoint

from simrec.dynamics import ALL_METRICS, DYNAMICS
from simrec.metrics import METRICS
from simrec.simulation import advance, final_result

pytestmark = pytest.mark.usefixtures("quick_runs")

N_ROUNDS = 4  # as in the small scenario


@pytest.fixture(params=DYNAMICS)
def started(request, start_simulation):
    """The replicate, the state and the policies of a simulation in which one dynamic alone is on."""
    dynamic = DYNAMICS[request.param]
    overrides = [f"world.{key}={value_that_is_on(dynamic, key)}" for key in dynamic.switches]
    replicate, state, policies = start_simulation(*overrides, dynamics=(dynamic.name,))
    assert [type(each) for each in state.dynamics] == [dynamic]
    return replicate, state, policies


def value_that_is_on(dynamic, key):
    return {bool: "true", int: 1}.get(dynamic.settings.model_fields[key].annotation, 0.2)


def test_a_dynamic_returns_exactly_the_metrics_that_it_declares(started):
    replicate, state, policies = started
    (dynamic,) = state.dynamics
    returned = []
    measure = dynamic.measure

    def recorded_measure(outcome, members):
        returned.append(measure(outcome, members))
        return returned[-1]

    dynamic.measure = recorded_measure
    advance(state, replicate, {1: policies["mostpop"]}, until=N_ROUNDS)

    def declared(stage):
        return {metric.name for metric in dynamic.metrics if stage in metric.stages}

    assert returned
    assert all(set(values) == declared("round") for values in returned)
    assert set(dynamic.conclude(N_ROUNDS, state.agent_histories()).metrics) == declared("end")
    assert all(set(metric.stages) <= {"round", "end"} for metric in dynamic.metrics)


def test_no_two_metrics_share_a_name():
    assert len(ALL_METRICS) == len(METRICS) + sum(len(dynamic.metrics) for dynamic in DYNAMICS.values())


def test_a_dynamic_survives_a_checkpoint_before_every_round(started, tmp_path):
    replicate, state, policies = started
    switches = {1: policies["mostpop"]}
    unbroken_state = copy.deepcopy(state)
    unbroken = advance(unbroken_state, replicate, switches, until=N_ROUNDS)

    for expected in unbroken:
        state = through_a_checkpoint(state, tmp_path, policies)
        (result,) = advance(state, replicate, switches, until=expected.number)
        np.testing.assert_equal(vars(result), vars(expected))

    final = final_result(through_a_checkpoint(state, tmp_path, policies), replicate, keeps_log=False)
    np.testing.assert_equal(vars(final), vars(final_result(unbroken_state, replicate, keeps_log=False)))
