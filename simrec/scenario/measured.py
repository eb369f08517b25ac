"""The settings that a log decides."""

import math

from simrec.audience import TimedTurnover
from simrec.core.errors import InputError
from simrec.core.settings import seconds_in
from simrec.data import Dataset
from simrec.dynamics import WorldSettings
from simrec.dynamics.new_items import NewItems
from simrec.dynamics.satisfaction import SatisfactionSettings
from simrec.scenario.schema import Scenario
from simrec.scenario.simulation import SimulationSettings

_DATED = "a log whose times are dates or Unix times (see data.time_format)"


def with_measurements(scenario: Scenario, dataset: Dataset) -> Scenario:
    """With `world.repeats` settled, `volume` from the length of a round, and `list_share` from the log's column."""
    for name, policy in scenario.policies.items():
        if policy.window and not dataset.period.dated:
            raise InputError(f"policies.{name}: a window of {policy.window} needs {_DATED}.")
    is_ordered = dataset.timed or dataset.load_report.is_split or scenario.data.order == "rows"
    if scenario.offline.split == "time" and not is_ordered and len(dataset.events):
        raise InputError("offline.split: time needs a time column. If the rows are oldest first, set data.order: rows.")
    for each in scenario.worlds:
        if isinstance(each.turnover, TimedTurnover) and not (dataset.period.dated and dataset.period.duration):
            raise InputError(f"world.turnover: a share per {each.turnover.per} needs {_DATED}. Or give a plain share.")
    if (
        dataset.load_report.keeps_repeats
        and dataset.load_report.repeat_share
        and scenario.offline.exclude == ("train",)
    ):
        dataset.load_report.notes.append(
            "With world.repeats, lists may hold watched items whatever offline.exclude says."
        )
    measured = _of_the_loop(scenario.simulation, scenario.world, dataset) if scenario.simulation else {}
    if not scenario.has_log and scenario.world.turnover == "auto":
        measured["turnover"] = 0.0
    if NewItems.name in scenario.dynamics and scenario.simulation and not dataset.period.duration:
        raise InputError("world.new_items and world.retirement need a log whose events are not all of one time.")
    world = scenario.world.model_copy(update=measured | {"repeats": dataset.load_report.keeps_repeats})
    turnover = world.with_turnover_per_round(dataset.period.duration).turnover_rate
    if SatisfactionSettings.within(world).leaving_response and not turnover:
        raise InputError("world.leaving_response changes the odds of leaving, and nobody leaves. Set world.turnover.")
    if scenario.simulation and (n_rounds := scenario.simulation.training.window):
        for name, policy in scenario.policies.items():
            if policy.window and seconds_in(policy.window) > 1.001 * n_rounds * world.volume * dataset.period.duration:
                raise InputError(
                    f"policies.{name}: its window of {policy.window} is longer than simulation.training.window."
                )
    return scenario.model_copy(update={"world": world})


def _of_the_loop(simulation: SimulationSettings, world: WorldSettings, dataset: Dataset) -> dict[str, float]:
    measured = {}
    if period := simulation.round:
        measured["volume"] = volume = volume_of(period, dataset)
        if "volume" in world.model_fields_set and not math.isclose(world.volume, volume):
            dataset.load_report.notes.append(
                f"A round of {period} sets world.volume to {volume:.3g}, not {world.volume:g}."
            )
    if world.list_share == "auto" and dataset.list_share is not None:
        if dataset.list_share in (0, 1):
            raise InputError(
                f"By the column '{dataset.load_report.columns['from_list']}', "
                f"{'every' if dataset.list_share else 'no'} event came from the list, and a simulation needs some of "
                "each kind. Check data.list_values, or set "
                "world.list_share."
            )
        measured["list_share"] = dataset.list_share
    return measured


def volume_of(period: str, dataset: Dataset) -> float:
    """The share of the log's events that it gathers in that time."""
    if not dataset.period.dated or not dataset.period.duration:
        raise InputError(f"A round of {period} needs {_DATED}, and not all the same. Or give world.volume instead.")
    return float(f"{seconds_in(period) / dataset.period.duration:.6g}")
