"""From the arrays that the studies return to the rows of the result files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from simrec.audience.choice import BROWSED
from simrec.data import Dataset, invented_ids
from simrec.experiment.arms import Outcomes
from simrec.experiment.offline import Evaluation, Row
from simrec.scenario import SimulationSettings
from simrec.simulation import RoundResult
from simrec.store import Parts


def offline_rows(evaluations: Mapping[tuple[Any, str], Evaluation], key_column: str) -> Evaluation:
    """The rows of all studies and policies, by table."""
    joined: Evaluation = defaultdict(list)
    for (key, policy), evaluation in evaluations.items():
        for name, rows in evaluation.items():
            joined[name] += [{key_column: key, "policy": policy, **row} for row in rows]
    return joined


def activity_rows(dataset: Dataset) -> list[Row]:
    """How many users and items have each number of events."""
    of_users = dataset.events.user_counts()[: dataset.events.anonymous.start]
    return [
        {"of": role, "events": n_events, "count": count}
        for role, counts in (("users", of_users), ("items", dataset.events.item_counts()))
        for n_events, count in zip(*np.unique(counts, return_counts=True), strict=True)
    ]


def round_rows(outcomes: Outcomes) -> list[Row]:
    rows = []
    for (world, arm, replicate), outcome in outcomes.items():
        measured = [(result.number, result.measurements) for result in outcome.rounds]
        for number, measurements in (*measured, (len(measured), outcome.ending.measurements)):
            where = {"world": world, "arm": arm, "replicate": replicate, "round": number}
            for users, values in measurements.items():
                rows += [{**where, "users": users, "metric": name, "value": value} for name, value in values.items()]
    return rows


def tuning_rows(outcomes: Outcomes, simulation: SimulationSettings, k: int) -> list[Row]:
    return [where | result.tuning for where, result in _rounds(outcomes, simulation, k)]


def group_rows(outcomes: Outcomes, simulation: SimulationSettings, k: int, names: Sequence[str]) -> list[Row]:
    return [
        where | {"group": name, "listing_rate": listed, "true_positive_rate": found}
        for where, result in _rounds(outcomes, simulation, k)
        for name, (listed, found) in zip(names, result.group_rates, strict=True)
    ]


def late_exposures(outcomes: Outcomes, simulation: SimulationSettings, item_ids: Sequence[str]) -> pd.DataFrame:
    """Each item's mean exposure in each arm and replicate, over the rounds on which effects are measured."""
    frames = []
    for (world, arm, replicate), outcome in outcomes.items():
        late = [result.exposure for result in outcome.rounds if result.number >= simulation.first_effect_round]
        where = {"world": world, "arm": arm, "replicate": replicate}
        frames.append(pd.DataFrame({**where, "item": item_ids, "value": np.mean(late, axis=0, dtype=np.float64)}))
    return pd.concat(frames)


def _rounds(outcomes: Outcomes, simulation: SimulationSettings, k: int) -> Iterator[tuple[Row, RoundResult]]:
    for (world, arm, replicate), outcome in outcomes.items():
        for result in outcome.rounds:
            where = {"world": world, "arm": arm, "replicate": replicate, "round": result.number}
            yield where | {"policy": simulation.policy_in(arm, result.number), "k": k}, result


def event_tables(outcomes: Outcomes, arms: list[str], datasets: Mapping[str, Dataset]) -> Parts:
    """What the agents consumed, under the log's own ids, an arm and replicate at a time. `datasets` is by world."""
    worlds = list(dict.fromkeys(world for world, _, _ in outcomes))
    world_names = {world: f"world{number:02}" if number else world for number, world in enumerate(worlds)}
    for (world, arm, replicate), outcome in outcomes.items():
        dataset = datasets[world]
        n_newcomers = outcome.ending.n_users - len(dataset.user_ids)
        user_ids = pa.array(dataset.user_ids + invented_ids("new-", n_newcomers, dataset.user_ids))
        numbers, users, items, ranks = np.concatenate(
            [(np.full_like(r.items, r.number), r.users, r.items, r.ranks) for r in outcome.rounds], axis=1
        )
        columns = {
            "world": pa.repeat(world, len(items)),
            "arm": pa.repeat(arm, len(items)),
            "replicate": np.full_like(items, replicate),
            "round": numbers,
            "user": user_ids.take(users),
            "item": pa.array(dataset.item_ids).take(items),
            "rank": pa.array(ranks, mask=ranks == BROWSED),
        }
        yield f"events/{world_names[world]}-arm{arms.index(arm) + 1:02}-replicate{replicate:02}", pa.table(columns)
