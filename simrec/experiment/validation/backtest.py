"""The backtest: fit on the earlier events of a log, simulate the rest, and compare with what happened."""

import copy
import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.core.streams import Streams
from simrec.data import Events, Period, top10_share
from simrec.data.life_cycles import Churn, Periods, churn_of
from simrec.dynamics.new_items import NewItems
from simrec.execution.executors import on_one_thread
from simrec.execution.tasks import TaskRunner
from simrec.experiment.audience_builders import FittedAudienceBuilder
from simrec.experiment.validation.agreement import against_recent_popularity
from simrec.experiment.validation.noise import STANDARD_ERRORS, Check, Checks, distance, distance_by_chance
from simrec.experiment.validation.predictions import predict
from simrec.experiment.validation.steps import LATER_SHARE, steps_in_time
from simrec.experiment.worlds import CalibratedWorld, ReplicateStart, WorldBuilder
from simrec.policy import PolicySettings
from simrec.scenario import Scenario
from simrec.simulation import advance

_NO_LIST = 1e-3  # a share of consumption that stands for none
_SIMULATED_EVENTS = 600_000  # in all replicates together, within the next two limits
_LEAST_REPLICATES = 4
_MOST_REPLICATES = 48
_PERIOD_SHARE = 1 / 25  # of the duration of a log without dates
_RECENT_PERIODS = (1, 4)


class _Rounds(NamedTuple):
    """The rounds that stand for the log's later part."""

    n_rounds: int
    volume: float
    periods: Periods | None
    """For a dated log, the earlier part's periods followed by one for each round."""


def backtest(base: CalibratedWorld, task_runner: TaskRunner) -> Checks:
    """Return the backtest's checks of a world, or none if its log has no earlier and later times.

    Raises:
        NoAudienceError: If no audience can be calibrated on the earlier events.
    """
    dataset = base.data.distinct
    log = dataset.events
    assert log.times is not None
    is_later = log.times > np.quantile(log.times, 1 - LATER_SHARE, method="lower")
    earlier = log[~is_later]
    later = log[is_later]
    if not dataset.timed or not len(later.signed_in()):
        return {}
    assert earlier.times is not None and later.times is not None
    past = replace(dataset, events=earlier, period=Period.of(earlier.times, dataset.period.dated), upcoming=None)
    rounds = _rounds(past.period, dataset.period.end, len(later) / len(earlier), base.scenario.world.volume)
    if rounds.periods:
        later = later[later.times <= rounds.periods.end]

    # One future says little of a moving catalogue, so the forecast is the mean of many.
    n_replicates = int(np.clip(_SIMULATED_EVENTS // len(later), _LEAST_REPLICATES, _MOST_REPLICATES))
    if not (base.scenario.world.time_moves and past.life_cycles):
        n_replicates = _LEAST_REPLICATES
    scenario = _scenario_for_the_past(base, rounds, n_replicates)
    assert scenario.simulation is not None
    builder = WorldBuilder(scenario, scenario.simulation, FittedAudienceBuilder(fits_once=True), task_runner)
    starts = builder.build(scenario.world, past).starts
    tasks = {number: partial(_simulated_counts, start, scenario.starting_policy) for number, start in starts.items()}
    by_replicate = task_runner.run("Backtest", tasks, lambda number: starts[number].checkpoint_key)
    simulated = [by_replicate[number] for number in starts]

    streams = Streams(scenario.seed)
    checks = _item_checks(simulated, earlier, later, past.period, streams.get("backtest"))
    if rounds.periods:
        checks |= _churn_checks(simulated, rounds.periods.item_counts(earlier + later))
    if not dataset.period.dated:  # a dated log has this check without a backtest
        rng = streams.get("backtest agents")
        steps = steps_in_time(log, 1, scenario.world.allows_repeats, rng)
        tastes = starts[1].replicate.audience.tastes
        predictions = [on_one_thread(partial(predict, tastes, step, scenario.world, [], 1, rng)) for step in steps]
        checks["backtest_loglik"] = against_recent_popularity(steps, predictions)
    return checks


def _rounds(past: Period, end: float, later_volume: float, usual_volume: float) -> _Rounds:
    """Return whole periods where the later part has any, for as long as the earlier pace would have needed for it."""
    if past.spans_dates:
        periods = Periods.of(past)
        volume = periods.seconds / past.duration
        count = min(math.floor((end - past.end) / periods.seconds), round(later_volume / volume))
        if count:
            return _Rounds(
                count, volume, Periods(periods.length, periods.count + count, past.end + count * periods.seconds)
            )
    count = max(1, round(later_volume / usual_volume))
    return _Rounds(count, later_volume / count, None)


def _scenario_for_the_past(base: CalibratedWorld, rounds: _Rounds, n_replicates: int) -> Scenario:
    """Return the scenario with a world in which the log's later events happened."""
    scenario = base.scenario
    assert scenario.simulation is not None
    changes: dict[str, object] = {
        "agents": None,  # the log is the agents' sample already
        "catalogue": "windows",
        "volume": rounds.volume,
        "list_share": base.record.list_share if scenario.world.logged_under else _NO_LIST,
        **dict.fromkeys(NewItems.switches, 0.0),  # nobody added or retired items beyond what the log shows
    }
    plain = {"rounds": rounds.n_rounds, "replicates": n_replicates, "sensitivity": {}}
    simulation = scenario.simulation.model_copy(update=plain)
    return scenario.model_copy(update={"world": scenario.world.model_copy(update=changes), "simulation": simulation})


def _simulated_counts(start: ReplicateStart, policy: PolicySettings) -> Ints:
    """Run one replicate under a policy, and return its rounds x items counts. Premieres follow the log's items."""
    state = copy.deepcopy(start.state)
    rounds = advance(state, start.replicate, {1: policy}, start.replicate.context.n_rounds, measured_from=math.inf)
    return np.array([np.bincount(each.items, minlength=state.recommender.log.n_items) for each in rounds])


def _item_checks(
    simulated: list[Ints], earlier: Events, later: Events, past: Period, rng: np.random.Generator
) -> Checks:
    """Compare the simulated shares of the items with the real ones. The baseline is the best naive forecast."""
    is_known = earlier.item_counts() > 0
    real = later.item_counts()
    of_known = np.sum([counts.sum(axis=0)[: later.n_items] for counts in simulated], axis=0)[is_known]
    naive = _naive_forecasts(earlier, later, past)
    top10_shares = [top10_share(counts.sum(axis=0)) for counts in simulated]
    return {
        "backtest_item_shares": Check(
            distance(of_known, real[is_known]),
            min(distance(forecast[is_known], real[is_known]) for forecast in naive),
            distance_by_chance(of_known, int(real[is_known].sum()), rng),
        ),
        "backtest_top10_share": Check(
            abs(float(np.mean(top10_shares)) - top10_share(real)),
            min(abs(top10_share(forecast) - top10_share(real)) for forecast in naive),
            STANDARD_ERRORS * float(np.std(top10_shares, ddof=1)),
        ),
    }


def _naive_forecasts(earlier: Events, later: Events, past: Period) -> list[Floats]:
    """Return the items' later counts if people go on as in the whole log, its last period, or its last four."""
    assert earlier.times is not None
    seconds = Periods.of(past).seconds if past.spans_dates else _PERIOD_SHARE * past.duration
    recent = [earlier[earlier.times >= past.end - count * seconds] for count in _RECENT_PERIODS]
    return [events.item_rates() * later.available_shares() + 1e-12 for events in (earlier, *recent)]


def _churn_checks(simulated: list[Ints], real: Ints) -> Checks:
    """Set the churn of the simulated rounds beside that of the real periods, which are the last rows of `real`."""
    first = len(real) - len(simulated[0])
    by_replicate = []
    for counts in simulated:
        before = np.pad(real[:first], ((0, 0), (0, counts.shape[1] - real.shape[1])))
        by_replicate.append(churn_of(np.vstack([before, counts]), first))
    means = np.mean(by_replicate, axis=0).tolist()
    noises = (STANDARD_ERRORS * np.std(by_replicate, axis=0, ddof=1)).tolist()
    columns = zip(Churn._fields, means, churn_of(real, first), noises, strict=True)
    return {f"churn_{name}": Check(mean, of_log, noise) for name, mean, of_log, noise in columns}
