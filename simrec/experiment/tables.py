"""From the arrays that the studies return to the rows of the result files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simrec.data import Dataset
from simrec.experiment.arms import ArmResults
from simrec.experiment.offline import Evaluation, Row
from simrec.experiment.worlds import ReplicateStart, Starts
from simrec.scenario import SimulationSettings
from simrec.simulation import RoundResult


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


def round_rows(outcomes: ArmResults) -> list[Row]:
    rows = []
    for (world, arm, replicate), outcome in outcomes.items():
        measured = [(result.number, result.measurements) for result in outcome.rounds]
        for number, measurements in (*measured, (len(measured), outcome.final.measurements)):
            where = {"world": world, "arm": arm, "replicate": replicate, "round": number}
            for users, values in measurements.items():
                rows += [{**where, "users": users, "metric": name, "value": value} for name, value in values.items()]
    return rows


def tuning_rows(outcomes: ArmResults, simulation: SimulationSettings, k: int) -> list[Row]:
    return [where | result.tuning for where, result in _rounds(outcomes, simulation, k)]


def group_rows(outcomes: ArmResults, simulation: SimulationSettings, k: int, names: Sequence[str]) -> list[Row]:
    return [
        where | {"group": name, "listing_rate": listed, "true_positive_rate": found}
        for where, result in _rounds(outcomes, simulation, k)
        for name, (listed, found) in zip(names, result.group_rates, strict=True)
    ]


def late_exposures(outcomes: ArmResults, simulation: SimulationSettings, item_ids: Sequence[str]) -> pd.DataFrame:
    """Each logged item's mean exposure in each arm and replicate, over the rounds on which effects are measured."""
    frames = []
    for (world, arm, replicate), outcome in outcomes.items():
        late = [result.exposure for result in outcome.rounds if result.number >= simulation.first_effect_round]
        where = {"world": world, "arm": arm, "replicate": replicate}
        frames.append(
            pd.DataFrame({**where, "item": item_ids, "value": np.array(late, float).mean(axis=0)[: len(item_ids)]})
        )
    return pd.concat(frames)


def _rounds(outcomes: ArmResults, simulation: SimulationSettings, k: int) -> Iterator[tuple[Row, RoundResult]]:
    for (world, arm, replicate), outcome in outcomes.items():
        for result in outcome.rounds:
            where = {"world": world, "arm": arm, "replicate": replicate, "round": result.number}
            yield where | {"policy": simulation.policy_in(arm, result.number), "k": k}, result


def provider_rows(outcomes: ArmResults, simulation: SimulationSettings, starts: Starts) -> list[Row]:
    """Each provider's shares of the offer, of list slots and of consumption, over the rounds of the effects."""
    rows = []
    for (world, arm, replicate), outcome in outcomes.items():
        if providers := starts[world, replicate].replicate.context.catalogue.providers:
            late, n_items = outcome.rounds[simulation.first_effect_round - 1 :], len(providers.of_items)
            slots = np.array([result.exposure for result in late], float).sum(axis=0)
            events = np.bincount(np.concatenate([result.items for result in late]), minlength=n_items)
            start = starts[world, replicate]
            offered = np.sum(
                [start.replicate.context.clock.available(start.state.recommender.log, r.number) for r in late], axis=0
            )
            shares = [providers.totals(each) / (each.sum() or np.nan) for each in (np.asarray(offered), slots, events)]
            where = {"world": world, "arm": arm, "replicate": replicate}
            rows += [
                where | {"provider": name, "catalogue": items, "exposure": listed, "consumption": taken}
                for name, items, listed, taken in zip(providers.names, *shares, strict=True)
            ]
    return rows


def estimate_rows(outcomes: ArmResults) -> list[Row]:
    return [
        {"world": world, "arm": arm, "replicate": replicate, "policy": policy, **estimate}
        for (world, arm, replicate), outcome in outcomes.items()
        for policy, estimate in outcome.rounds[-1].estimates.items()
    ]


def final_table(name: str, outcomes: ArmResults, starts: Starts) -> pd.DataFrame:
    """One of the tables that arms leave, under the items' ids."""
    frames = [
        with_item_ids(columns, starts[world, replicate]).assign(world=world, arm=arm, replicate=replicate)
        for (world, arm, replicate), outcome in outcomes.items()
        if (columns := outcome.final.tables.get(name))
    ]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def with_item_ids(columns: Mapping[str, Any], start: ReplicateStart) -> pd.DataFrame:
    ids = np.array(start.replicate.context.catalogue.features.item_ids, object)
    return pd.DataFrame(
        {name: ids[each] if name in ("item", "like", "other") else each for name, each in columns.items()}
    )
