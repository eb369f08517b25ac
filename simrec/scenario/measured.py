"""The settings that a log decides."""

import math

import pandas as pd

from simrec.base.errors import InputError
from simrec.data import Dataset
from simrec.scenario.schema import Scenario


def with_measurements(scenario: Scenario, dataset: Dataset) -> Scenario:
    """With `world.volume` from the length of a round, and `world.list_share` from the log's own column."""
    if (simulation := scenario.simulation) is None:
        return scenario
    world, measured = scenario.world, {}
    if period := simulation.round:
        measured["volume"] = volume = volume_of(period, dataset)
        if "volume" in world.model_fields_set and not math.isclose(world.volume, volume):
            raise InputError(
                f"world.volume is {world.volume:g}, but a round of {period} makes it {volume:g}. Remove one of the two."
            )
    if world.list_share == "auto" and dataset.list_share is not None:
        if dataset.list_share in (0, 1):
            raise InputError(
                f"By the column '{dataset.account.columns['from_list']}', {'every' if dataset.list_share else 'no'} "
                "event came from the list, and a simulation needs some of each kind. Check data.list_values, or set "
                "world.list_share."
            )
        measured["list_share"] = dataset.list_share
    return scenario.model_copy(update={"world": world.model_copy(update=measured)})


def volume_of(period: str, dataset: Dataset) -> float:
    """The share of the log's events that it gathers in that time."""
    if dataset.period is None or not dataset.period.duration:
        raise InputError(
            f"A round of {period} needs a log whose times are dates or Unix times, and not all the same. Set "
            "data.time_format, or give world.volume instead."
        )
    return float(f"{pd.Timedelta(period.replace('d', 'D').replace('w', 'W')) / dataset.period.duration:.6g}")
