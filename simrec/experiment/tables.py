"""From the arrays that the studies return to the rows of the result files."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from simrec.audience.choice import BROWSED
from simrec.data import Dataset
from simrec.experiment.arms import Branch
from simrec.experiment.offline import Row
from simrec.scenario import SimulationSettings
from simrec.store import BASE_WORLD, COLUMNS, column_types

Branches = Mapping[tuple[str, int], Branch]


def table(name: str, rows: list[Row]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=COLUMNS[name]).astype(column_types(COLUMNS[name]))


def round_rows(branches: Branches) -> list[Row]:
    rows = []
    for (arm, replicate), branch in branches.items():
        measured = [(result.number, result.measurements) for result in branch.rounds]
        for number, measurements in (*measured, (len(measured), branch.data_quality or {})):
            where = {"world": BASE_WORLD, "arm": arm, "replicate": replicate, "round": number}
            for users, values in measurements.items():
                rows += [{**where, "users": users, "metric": name, "value": value} for name, value in values.items()]
    return rows


def tuning_rows(branches: Branches, simulation: SimulationSettings, k: int) -> list[Row]:
    return [
        {"world": BASE_WORLD, "arm": arm, "replicate": replicate, "round": result.number}
        | {"policy": simulation.policy_in(arm, result.number), "k": k, **result.tuning}
        for (arm, replicate), branch in branches.items()
        for result in branch.rounds
    ]


def event_tables(branches: Branches, dataset: Dataset) -> Iterator[tuple[str, pa.Table]]:
    """What the agents consumed, under the log's own ids, an arm and replicate at a time."""
    prefix = "new-"
    while any(name.startswith(prefix) for name in dataset.user_ids):
        prefix = f"new-{prefix}"
    item_ids, arms = pa.array(dataset.item_ids), list(dict.fromkeys(arm for arm, _ in branches))
    for (arm, replicate), branch in branches.items():
        n_newcomers = branch.state.service.log.n_users - len(dataset.user_ids)
        user_ids = pa.array(dataset.user_ids + [f"{prefix}{number + 1}" for number in range(n_newcomers)])
        numbers, users, items, ranks = np.concatenate(
            [(np.full_like(r.items, r.number), r.users, r.items, r.ranks) for r in branch.rounds], axis=1
        )
        columns = {
            "world": pa.repeat(BASE_WORLD, len(items)),
            "arm": pa.repeat(arm, len(items)),
            "replicate": np.full_like(items, replicate),
            "round": numbers,
            "user": user_ids.take(users),
            "item": item_ids.take(items),
            "rank": pa.array(ranks, mask=ranks == BROWSED),
        }
        yield f"{BASE_WORLD}-arm{arms.index(arm) + 1:02}-replicate{replicate:02}", pa.table(columns)
