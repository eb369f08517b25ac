"""Synthetic logs of any size, and a simulation that is ready for its first round, for the benchmarks."""

from typing import Any

import numpy as np
import pandas as pd

from simrec.data import FRAME, Dataset, DataSettings, load_dataset
from simrec.execution import Executor, TaskRunner
from simrec.experiment import audience_builder
from simrec.experiment.worlds import WorldBuilder
from simrec.policy import PolicySettings
from simrec.scenario import load_scenario
from simrec.simulation import ArmState, Replicate

TASTE_CLUSTERS = 50


def synthetic_log(n_users: int, n_items: int, n_events: int) -> pd.DataFrame:
    """Return a year of events. Popularity and activity are skewed, and half of the events follow a taste cluster."""
    rng = np.random.default_rng(0)
    activity = rng.lognormal(0, 1, n_users)
    popularity = (np.arange(n_items) + 20.0) ** -1
    returning_users = rng.choice(n_users, n_events - n_users, p=activity / activity.sum())
    users = np.concatenate([np.arange(n_users), returning_users])
    items = rng.choice(n_items, n_events, p=popularity / popularity.sum())
    in_own_cluster = items // TASTE_CLUSTERS * TASTE_CLUSTERS + users % TASTE_CLUSTERS
    items = np.where(rng.random(n_events) < 0.5, in_own_cluster, items)
    items[:n_items] = np.arange(n_items)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365 * 86_400, size=n_events), unit="s")
    return pd.DataFrame({"user": users, "item": items, "time": times})


def synthetic_dataset(n_users: int, n_items: int, n_events: int) -> Dataset:
    return load_dataset(DataSettings(source=FRAME), frames={"source": synthetic_log(n_users, n_items, n_events)})


def started(
    dataset: Dataset, policy: dict[str, Any], window: int | None = None, **world: object
) -> tuple[Replicate, ArmState, PolicySettings]:
    """Return a replicate that is calibrated under MostPop, its state before round 1, and the settings of `policy`."""
    scenario = load_scenario(
        {
            "data": {"source": FRAME},
            "policies": {"mostpop": {"model": "mostpop"}, "timed": policy},
            "world": {"repeats": False, "time": "frozen", "affinity_as_taste": 1.0, **world},
            "simulation": {"replicates": 1, "arms": {"stay": "mostpop"}, "training": {"window": window}},
        }
    )
    tasks = TaskRunner(Executor(), progress=False)
    builder = WorldBuilder(scenario, scenario.simulation, audience_builder(scenario), tasks)
    start = builder.build(scenario.world, dataset).starts[1]
    return start.replicate, start.state, scenario.policies["timed"]
