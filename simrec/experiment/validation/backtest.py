"""The backtest: fit on the earlier events of a log, simulate the rest, and compare with what happened."""

from dataclasses import replace
from functools import partial

import numpy as np

from simrec.core.arrays import Ints
from simrec.core.streams import Streams
from simrec.data import Dataset, Events, Period, top10_share
from simrec.dynamics.new_items import NewItems
from simrec.execution.executors import on_one_thread
from simrec.execution.tasks import TaskRunner
from simrec.experiment.audience_builders import FittedAudienceBuilder
from simrec.experiment.validation.agreement import Check, Checks, held_out_agreement
from simrec.experiment.validation.goodness_of_fit import distance
from simrec.experiment.worlds import WorldBuilder
from simrec.ranking import LEAST_TESTED_USERS
from simrec.scenario import Scenario, SimulationSettings
from simrec.simulation import Replicate, advance

_LATER_SHARE = 0.2
_NO_LIST = 1e-3  # a share of consumption that stands for none


def backtest(
    scenario: Scenario, simulation: SimulationSettings, dataset: Dataset, list_share: float, task_runner: TaskRunner
) -> Checks:
    """Return the backtest's checks, or none if the log has no earlier and later times.

    Args:
        scenario: The scenario, with the base world as its own.
        simulation: Its simulation.
        dataset: The log to which the agents' tastes are fitted.
        list_share: The share of consumption that comes from the list in the base world.
        task_runner: For the calibration on the earlier events.

    Raises:
        NoAudienceError: If no audience can be calibrated on the earlier events.
    """
    log = dataset.events
    assert log.times is not None
    is_later = log.times > np.quantile(log.times, 1 - _LATER_SHARE, method="lower")
    earlier = log[~is_later]
    later = log[is_later]
    if not dataset.timed or not len(later.signed_in()):
        return {}
    assert earlier.times is not None

    later_volume = len(later) / len(earlier)
    n_rounds = max(1, round(later_volume / scenario.world.volume))
    one_replicate = simulation.model_copy(update={"replicates": 1, "sensitivity": {}})
    past_scenario = _scenario_for_the_past(scenario, one_replicate, later_volume / n_rounds, list_share)
    past_dataset = replace(dataset, events=earlier, period=Period.of(earlier.times, dataset.period.dated))
    builder = WorldBuilder(past_scenario, one_replicate, FittedAudienceBuilder(), task_runner)
    start = builder.build(past_scenario.world, past_dataset).starts[1]

    switches = {1: scenario.policies[simulation.starting_policy]}
    rounds = on_one_thread(partial(advance, start.state, start.replicate, switches, n_rounds))
    simulated_counts = np.bincount(np.concatenate([each.items for each in rounds]), minlength=log.n_items)

    streams = Streams(scenario.seed)
    of_items = _item_checks(simulated_counts, earlier, later, streams.get("backtest"))
    of_users = _user_checks(start.replicate, earlier, later, streams.get("backtest agents"))
    return of_items | of_users


def _scenario_for_the_past(
    scenario: Scenario, simulation: SimulationSettings, volume: float, list_share: float
) -> Scenario:
    """Return the scenario with a world in which the log's later events happened."""
    changes: dict[str, object] = {
        "agents": None,  # the log is the agents' sample already
        "catalogue": "windows",
        "volume": volume,
        "list_share": list_share if scenario.world.logged_under else _NO_LIST,
        **dict.fromkeys(NewItems.switches, 0.0),  # the items that arrived are known
    }
    world = scenario.world.model_copy(update=changes)
    return scenario.model_copy(update={"world": world, "simulation": simulation})


def _item_checks(simulated_counts: Ints, earlier: Events, later: Events, rng: np.random.Generator) -> Checks:
    """Compare each item's simulated number of events with its real one.

    The baseline is that people go on as before: a sample of the same size from the items' earlier shares.
    """
    real_counts = later.item_counts()
    earlier_rates = earlier.item_rates() * later.available_shares() + 1e-12
    baseline_counts = rng.multinomial(len(later), earlier_rates / earlier_rates.sum())

    def top10_error(counts: Ints) -> float:
        return abs(top10_share(counts) - top10_share(real_counts))

    return {
        "backtest_item_shares": Check(distance(simulated_counts, real_counts), distance(baseline_counts, real_counts)),
        "backtest_top10_share": Check(top10_error(simulated_counts), top10_error(baseline_counts)),
    }


def _user_checks(replicate: Replicate, earlier: Events, later: Events, rng: np.random.Generator) -> Checks:
    """Check how well the agents predict their users' later events, if enough users have events in both periods."""
    users = np.flatnonzero(earlier.signed_in().user_counts() * later.user_counts())
    if len(users) < LEAST_TESTED_USERS:
        return {}
    context = replicate.context
    candidates = context.candidates(earlier).at(later.first_times())[users]
    tastes = replicate.audience.tastes
    task = partial(held_out_agreement, tastes, earlier, later, users, candidates, lists={}, k=context.k, rng=rng)
    return {"backtest_loglik": on_one_thread(task).checks["heldout_loglik"]}
