"""Fit on the earlier part of a log, simulate the rest, and compare with what happened."""

from dataclasses import replace
from functools import partial

import numpy as np

from simrec.core.streams import Streams
from simrec.data import Dataset, Period, top10_share
from simrec.dynamics.new_items import NewItems
from simrec.execution.executors import on_one_thread
from simrec.execution.tasks import TaskRunner
from simrec.experiment.audience_builders import FittedAudienceBuilder
from simrec.experiment.validation.agreement import Checks, held_out_agreement
from simrec.experiment.validation.goodness_of_fit import distance
from simrec.experiment.worlds import WorldBuilder
from simrec.ranking import LEAST_TESTED_USERS
from simrec.scenario import Scenario, SimulationSettings
from simrec.simulation import advance

_LATER_SHARE = 0.2
_NO_LIST = 1e-3  # a share of consumption that stands for none


def backtest(
    scenario: Scenario, simulation: SimulationSettings, dataset: Dataset, list_share: float, task_runner: TaskRunner
) -> Checks:
    """The baseline is that people go on as before: a sample of the same size from the earlier shares."""
    log, streams = dataset.events, Streams(scenario.seed)
    assert log.times is not None
    is_later = log.times > np.quantile(log.times, 1 - _LATER_SHARE, method="lower")
    earlier, later = log[~is_later], log[is_later]
    if not dataset.timed or not len(later.signed_in()):
        return {}
    assert earlier.times is not None

    n_rounds = max(1, round(len(later) / len(earlier) / scenario.world.volume))
    changes: dict[str, object] = {
        "agents": None,  # `dataset` is the sample already
        "catalogue": "windows",
        "volume": len(later) / len(earlier) / n_rounds,
        "list_share": list_share if scenario.world.logged_under else _NO_LIST,
    }
    past = replace(dataset, events=earlier, period=Period.of(earlier.times, dataset.period.dated))
    as_fitted = scenario.world.model_copy(update=changes | dict.fromkeys(NewItems.switches, 0.0))  # the items are known
    simulation = simulation.model_copy(update={"replicates": 1, "sensitivity": {}})
    builder = WorldBuilder(
        scenario.model_copy(update={"world": as_fitted, "simulation": simulation}),
        simulation,
        FittedAudienceBuilder(),
        task_runner,
    )
    start = builder.build(as_fitted, past).starts[1]
    world, switches = start.replicate, {1: scenario.policies[simulation.starting_policy]}
    rounds = on_one_thread(partial(advance, start.state, world, switches, n_rounds))

    simulated, happened = (
        np.bincount(np.concatenate([r.items for r in rounds]), minlength=log.n_items),
        later.item_counts(),
    )
    shares = earlier.item_rates() * later.available_shares() + 1e-12
    as_before = streams.get("backtest").multinomial(len(later), shares / shares.sum())
    checks = {
        "backtest_item_shares": (distance(simulated, happened), distance(as_before, happened)),
        "backtest_top10_share": (
            abs(top10_share(simulated) - top10_share(happened)) if simulated.any() else np.nan,
            abs(top10_share(as_before) - top10_share(happened)),
        ),
    }
    known = np.flatnonzero(earlier.signed_in().user_counts() * later.user_counts())
    if len(known) >= LEAST_TESTED_USERS:
        candidates = world.context.candidates(earlier).at(later.first_times())[known]
        tastes, rng = world.audience.tastes, streams.get("backtest agents")
        judge = partial(held_out_agreement, tastes, earlier, later, known, candidates, {}, world.context.k, rng)
        checks["backtest_loglik"] = on_one_thread(judge).checks["heldout_loglik"]
    return checks
