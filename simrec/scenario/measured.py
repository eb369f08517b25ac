"""The settings that a log decides, and the checks of a scenario that need its log."""

import math
from typing import Any

from simrec.audience import TimedTurnover
from simrec.core.errors import InputError, suggestion
from simrec.core.settings import seconds_in
from simrec.data import Dataset
from simrec.data.life_cycles import LifeCycles
from simrec.dynamics import WorldSettings
from simrec.dynamics.new_items import NewItems
from simrec.dynamics.satisfaction import SatisfactionSettings
from simrec.metrics import group_of
from simrec.scenario.schema import Scenario

_DATED_LOG = "a log whose times are dates or Unix times (see data.time_format)"
_ROUNDING_MARGIN = 1.001  # a measured volume is rounded
_ROUNDS = ("1h", "3h", "6h", "12h", "1d", "3d", "7d", "14d", "30d", "90d", "180d", "365d")
_USUAL_VOLUME = 0.1


def with_measurements(scenario: Scenario, dataset: Dataset) -> Scenario:
    """Return the scenario with the keys that its log decides.

    Those are `repeats`, `time`, `tastes`, the length of a round where time moves, `volume` if a round has a length,
    and `list_share` if the log has a column for it. A note on each setting that this overrules is added to the
    dataset's load report.

    Raises:
        InputError: If the scenario asks for something that the log cannot give.
    """
    _check_times(scenario, dataset)
    _check_groups_of_goal(scenario, dataset)
    report = dataset.load_report
    if report.keeps_repeats and report.repeat_share and scenario.offline.exclude == ("train",):
        report.notes.append("With world.repeats, lists may hold watched items whatever offline.exclude says.")
    scenario = _with_usual_round(scenario, dataset)
    world = _measured_world(scenario, dataset)
    if world.list_share != scenario.world.list_share:
        scenario = _with_known_list_share(scenario)
    _check_dynamics(scenario, world, dataset)
    _check_training_window(scenario, world, dataset)
    return scenario.model_copy(update={"world": world})


def _check_groups_of_goal(scenario: Scenario, dataset: Dataset) -> None:
    goal = scenario.simulation.goal if scenario.simulation else None
    measured = dataset.share_groups.names
    for group in filter(None, map(group_of, goal.metrics if goal else ())):
        if group not in measured:
            raise InputError(f"simulation.goal: the group '{group}' is not measured. {suggestion(group, measured)}")


def volume_of(period: str, dataset: Dataset) -> float:
    """Return the share of a log's events that it gathers in a length of time, such as `7d`."""
    if not dataset.period.spans_dates:
        raise InputError(f"A round of {period} needs {_DATED_LOG}, and not all the same. Or give world.volume instead.")
    return float(f"{seconds_in(period) / dataset.period.duration:.6g}")


def usual_round(dataset: Dataset) -> str | None:
    """Return the length of a round that suits a dated log, or None if no usual length does.

    Where the catalogue moves, that is a period of its life cycles. Otherwise the log grows by about a tenth in it.
    """
    if dataset.life_cycles:
        return dataset.life_cycles.periods.length
    nearest = nearest_round(dataset)
    return nearest if nearest and _USUAL_VOLUME / 2 <= volume_of(nearest, dataset) <= _USUAL_VOLUME * 2 else None


def nearest_round(dataset: Dataset) -> str | None:
    """Return the usual length of time in which the log grows by nearest to a tenth, or None if it has no dates."""
    if not dataset.period.spans_dates:
        return None
    possible = [each for each in _ROUNDS[:-1] if dataset.period.resolves(seconds_in(each))] + [_ROUNDS[-1]]
    return min(possible, key=lambda length: abs(math.log(volume_of(length, dataset) / _USUAL_VOLUME)))


def settled_time(time: str, dataset: Dataset) -> str:
    """Return the value of `world.time` that `auto` stands for with this log. Other values stay."""
    if time != "auto":
        return time
    return "moving" if dataset.period.spans_dates else "frozen"


def life_cycles_in(world: WorldSettings, dataset: Dataset) -> LifeCycles | None:
    """Return the life cycles that a world follows, or None if it is frozen or the log's catalogue is still."""
    return dataset.life_cycles if world.time_moves else None


def _check_times(scenario: Scenario, dataset: Dataset) -> None:
    """Check that the log has dates, or an order, where a setting needs them."""
    for name, policy in scenario.policies.items():
        if policy.recency and not dataset.period.dated:
            kind = "window" if policy.window else "half-life"
            raise InputError(f"policies.{name}: a {kind} of {policy.recency} needs {_DATED_LOG}.")
    is_ordered = dataset.timed or dataset.load_report.is_split or scenario.data.order == "rows"
    if scenario.offline.split == "time" and not is_ordered and len(dataset.events):
        raise InputError("offline.split: time needs a time column. If the rows are oldest first, set data.order: rows.")
    for world in scenario.worlds:
        if world.time_moves and not dataset.period.spans_dates:
            raise InputError(f"world.time: moving needs {_DATED_LOG}, and not all the same.")
        if isinstance(world.turnover, TimedTurnover) and not dataset.period.spans_dates:
            raise InputError(
                f"world.turnover: a share per {world.turnover.per} needs {_DATED_LOG}. Or give a plain share."
            )


def _with_usual_round(scenario: Scenario, dataset: Dataset) -> Scenario:
    """Give the rounds a length where time moves, unless the scenario says how much happens in one."""
    simulation = scenario.simulation
    if simulation is None or simulation.round or "volume" in scenario.world.model_fields_set:
        return scenario
    if settled_time(scenario.world.time, dataset) != "moving":
        return scenario
    return scenario.model_copy(update={"simulation": simulation.model_copy(update={"round": usual_round(dataset)})})


def _with_known_list_share(scenario: Scenario) -> Scenario:
    """Take a list share that the log shows out of the forecast, unless the scenario gives it a range of its own."""
    simulation = scenario.simulation
    assert simulation is not None
    uncertain = {key: ends for key, ends in simulation.uncertain.items() if (key, ends) != ("list_share", "auto")}
    if scenario.evidence.ab_tests and not uncertain:
        raise InputError("evidence.ab_tests narrow the ranges of simulation.uncertain, and there are none.")
    return scenario.model_copy(update={"simulation": simulation.model_copy(update={"uncertain": uncertain})})


def _measured_world(scenario: Scenario, dataset: Dataset) -> WorldSettings:
    world = scenario.world
    simulation = scenario.simulation
    measured: dict[str, Any] = {"repeats": dataset.load_report.keeps_repeats}
    if scenario.has_log:
        measured["time"] = settled_time(world.time, dataset)
        measured["tastes"] = world.taste_model  # as `auto` asks whether the user froze time, and not the log
    if simulation and simulation.round:
        measured["volume"] = _measured_volume(simulation.round, world, dataset)
    if simulation and world.list_share == "auto" and dataset.list_share is not None:
        _check_list_share(dataset)
        measured["list_share"] = dataset.list_share
    if not scenario.has_log and world.turnover == "auto":
        measured["turnover"] = 0.0
    return world.model_copy(update=measured)


def _measured_volume(period: str, world: WorldSettings, dataset: Dataset) -> float:
    """Return the volume of a round of that length, and leave a note if the scenario gives another."""
    volume = volume_of(period, dataset)
    if "volume" in world.model_fields_set and not math.isclose(world.volume, volume):
        note = f"A round of {period} sets world.volume to {volume:.3g}, not {world.volume:g}."
        dataset.load_report.notes.append(note)
    return volume


def _check_list_share(dataset: Dataset) -> None:
    """Check that the log has both events from the list and others."""
    if dataset.list_share in (0, 1):
        column = dataset.load_report.columns["from_list"]
        how_many = "every" if dataset.list_share else "no"
        raise InputError(
            f"By the column '{column}', {how_many} event came from the list, and a simulation needs some of each kind. "
            "Check data.list_values, or set world.list_share."
        )


def _check_dynamics(scenario: Scenario, world: WorldSettings, dataset: Dataset) -> None:
    """Check that the dynamics which are on can have an effect in the measured world."""
    if NewItems.name in scenario.dynamics and scenario.simulation and not dataset.period.duration:
        raise InputError("world.new_items and world.retirement need a log whose events are not all of one time.")
    turnover = world.with_turnover_per_round(dataset.period.duration).turnover_rate
    if SatisfactionSettings.within(world).leaving_response and not turnover:
        raise InputError("world.leaving_response changes the odds of leaving, and nobody leaves. Set world.turnover.")


def _check_training_window(scenario: Scenario, world: WorldSettings, dataset: Dataset) -> None:
    """Check that no policy's window of time reaches back further than the events that it is trained on."""
    if scenario.simulation is None or scenario.simulation.training.window is None:
        return
    most_seconds = _ROUNDING_MARGIN * scenario.simulation.training.window * world.volume * dataset.period.duration
    for name, policy in scenario.policies.items():
        if policy.window and seconds_in(policy.window) > most_seconds:
            raise InputError(
                f"policies.{name}: its window of {policy.window} is longer than simulation.training.window, which "
                f"counts rounds of {scenario.simulation.round_in_words}. Raise that, or set a longer simulation.round."
            )
