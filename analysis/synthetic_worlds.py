"""Synthetic logs of any size, and a world that is ready for its first round, for the benchmarks."""

import numpy as np
import pandas as pd

from simrec.data import FRAME, Dataset, load_dataset
from simrec.execution.executors import Executor
from simrec.execution.tasks import TaskRunner
from simrec.experiment.worlds import WorldBuilder
from simrec.policy import PolicySettings
from simrec.scenario import load_scenario
from simrec.simulation import ArmState, Replicate

CAMPS = 50


def synthetic_log(n_users: int, n_items: int, n_events: int) -> pd.DataFrame:
    """A year of events. Popularity and activity are skewed, and half of a user's events are of their camp's items."""
    rng = np.random.default_rng(0)
    activity, popularity = rng.lognormal(0, 1, n_users), (np.arange(n_items) + 20.0) ** -1
    users = np.concatenate([np.arange(n_users), rng.choice(n_users, n_events - n_users, p=activity / activity.sum())])
    items = rng.choice(n_items, n_events, p=popularity / popularity.sum())
    items = np.where(rng.random(n_events) < 0.5, items // CAMPS * CAMPS + users % CAMPS, items)
    items[:n_items] = np.arange(n_items)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365 * 86_400, size=n_events), unit="s")
    return pd.DataFrame({"user": users, "item": items, "time": times})


def synthetic_dataset(n_users: int, n_items: int, n_events: int) -> Dataset:
    settings = load_scenario({"data": {"source": FRAME}, "policies": {"p": {"model": "mostpop"}}}).data
    return load_dataset(settings, frames={"source": synthetic_log(n_users, n_items, n_events)})


def started(
    dataset: Dataset, policy: dict, window: int | None = None, **assumptions: object
) -> tuple[Replicate, ArmState, PolicySettings]:
    """Calibrated under MostPop."""
    scenario = load_scenario(
        {
            "data": {"source": FRAME},
            "policies": {"mostpop": {"model": "mostpop"}, "timed": policy},
            "world": {"repeats": False, **assumptions},
            "simulation": {"replicates": 1, "arms": {"stay": "mostpop"}, "training": {"window": window}},
        }
    )
    builder = WorldBuilder(scenario, scenario.simulation, TaskRunner(Executor(), progress=False))
    start = builder.build(scenario.world, dataset).starts[1]
    return start.world, start.state, scenario.policies["timed"]
