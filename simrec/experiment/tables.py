"""Turning the arrays that the offline study and the arms return into the rows of the result tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simrec.data import Dataset
from simrec.experiment.arms import ArmKey, ArmResults
from simrec.experiment.offline import Evaluation, Row
from simrec.experiment.worlds import ReplicateStart, Starts
from simrec.scenario import SimulationSettings
from simrec.simulation import Measurements, RoundResult
from simrec.store import BASE_WORLD, TABLES, table


class ResultTables:
    """This collects the rows of every result table. Several steps of a study may add to one table."""

    def __init__(self) -> None:
        self._frames = {name: table(name, []) for name in TABLES}

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self._frames[name]

    def add(self, name: str, rows: Sequence[Row] | pd.DataFrame) -> None:
        """Append rows to the named table. Of their values, it keeps those for which it has a column."""
        self._frames[name] = pd.concat([self._frames[name], table(name, rows)], ignore_index=True)

    def frames(self) -> dict[str, pd.DataFrame]:
        """Return every table by name. One to which nothing was added is empty."""
        return dict(self._frames)


def offline_rows(evaluations: Mapping[tuple[Any, str], Evaluation], key_column: str) -> Evaluation:
    """Return the rows of all offline studies and policies, by table. Each study's key goes into `key_column`."""
    rows_by_table: Evaluation = defaultdict(list)
    for (key, policy), evaluation in evaluations.items():
        for name, rows in evaluation.items():
            rows_by_table[name] += [{key_column: key, "policy": policy, **row} for row in rows]
    return rows_by_table


def activity_rows(dataset: Dataset) -> list[Row]:
    """Return how many signed-in users, and how many items, have each number of events."""
    log = dataset.events
    event_counts = {"users": log.user_counts()[: log.anonymous.start], "items": log.item_counts()}
    return [
        {"of": role, "events": n_events, "count": count}
        for role, counts in event_counts.items()
        for n_events, count in zip(*np.unique(counts, return_counts=True), strict=True)
    ]


def round_rows(arm_results: ArmResults) -> list[Row]:
    """Return every metric of every round. What is measured once, at the end, stands at the last round."""
    rows = []
    for key, result in arm_results.items():
        for each in result.rounds:
            rows += _measurement_rows(key, each.number, each.measurements)
        rows += _measurement_rows(key, len(result.rounds), result.final.measurements)
    return rows


def _measurement_rows(key: ArmKey, number: int, measurements: Measurements) -> list[Row]:
    where = {**key._asdict(), "round": number}
    return [
        {**where, "users": population, "metric": metric, "value": value}
        for population, values in measurements.items()
        for metric, value in values.items()
    ]


def tuning_rows(arm_results: ArmResults, simulation: SimulationSettings, k: int) -> list[Row]:
    """Return what each round's fit chose on validation events."""
    return [where | result.tuning for where, result in _labelled_rounds(arm_results, simulation, k)]


def group_rows(arm_results: ArmResults, simulation: SimulationSettings, k: int, groups: Sequence[str]) -> list[Row]:
    """Return the listing rate and the true-positive rate of each group of items in each round."""
    return [
        where | {"group": group, "listing_rate": listing_rate, "true_positive_rate": true_positive_rate}
        for where, result in _labelled_rounds(arm_results, simulation, k)
        if result.measurements
        for group, (listing_rate, true_positive_rate) in zip(groups, result.group_rates, strict=True)
    ]


def _labelled_rounds(
    arm_results: ArmResults, simulation: SimulationSettings, k: int
) -> Iterator[tuple[Row, RoundResult]]:
    """Yield every round's result, after the columns that say which round it is and what served in it."""
    for key, result in arm_results.items():
        for each in result.rounds:
            policy = simulation.policy_in(key.arm, each.number)
            yield {**key._asdict(), "round": each.number, "policy": policy, "k": k}, each


def late_exposures(arm_results: ArmResults, simulation: SimulationSettings, item_ids: Sequence[str]) -> pd.DataFrame:
    """Return each logged item's mean exposure in each arm and replicate, over the rounds of the effects."""
    frames = []
    for key, result in arm_results.items():
        late_rounds = result.rounds[simulation.first_effect_round - 1 :]
        exposure = np.array([each.exposure for each in late_rounds], float).mean(axis=0)
        of_logged_items = exposure[: len(item_ids)]  # new items come after them
        frames.append(pd.DataFrame({**key._asdict(), "item": item_ids, "value": of_logged_items}))
    return pd.concat(frames)


def provider_rows(arm_results: ArmResults, simulation: SimulationSettings, starts: Starts) -> list[Row]:
    """Return each provider's shares in each arm and replicate, over the rounds on which effects are measured."""
    rows = []
    for key, result in arm_results.items():
        late_rounds = result.rounds[simulation.first_effect_round - 1 :]
        shares = _provider_shares(late_rounds, starts[key.world, key.replicate])
        rows += [key._asdict() | row for row in shares]
    return rows


def _provider_shares(rounds: Sequence[RoundResult], start: ReplicateStart) -> list[Row]:
    """Return each provider's shares of the available items, of the list slots and of the events in these rounds."""
    context = start.replicate.context
    providers = context.catalogue.providers
    if not providers:
        return []
    log = start.state.recommender.log
    consumed_items = np.concatenate([each.items for each in rounds])
    amounts_by_item = {
        "catalogue": np.array([context.clock.available(log, each.number) for each in rounds]).sum(axis=0),
        "exposure": np.array([each.exposure for each in rounds], float).sum(axis=0),
        "consumption": np.bincount(consumed_items, minlength=len(providers.of_items)),
    }
    rows: list[Row] = [{"provider": name} for name in providers.names]
    for column, amounts in amounts_by_item.items():
        total = amounts.sum() if amounts.any() else np.nan
        for row, share in zip(rows, providers.totals(amounts) / total, strict=True):
            row[column] = share
    return rows


def estimate_rows(arm_results: ArmResults) -> list[Row]:
    """Return the off-policy estimates from each arm's last round."""
    return [
        {**key._asdict(), "policy": policy, **estimate}
        for key, result in arm_results.items()
        for policy, estimate in result.rounds[-1].estimates.items()
    ]


def dynamics_tables(arm_results: ArmResults, starts: Starts) -> dict[str, pd.DataFrame]:
    """Return the tables that the dynamics filled, by name, with the rows of all arms."""
    frames = defaultdict(list)
    for key, result in arm_results.items():
        for name, columns in result.final.tables.items():
            if name not in TABLES:
                raise KeyError(f"A dynamic returned the table '{name}'. Declare it as a field of Results.")
            if _belongs_in(name, key):
                rows = with_item_ids(name, columns, starts[key.world, key.replicate])
                frames[name].append(rows.assign(**key._asdict()))
    return {name: pd.concat(of_arms, ignore_index=True) for name, of_arms in frames.items()}


def _belongs_in(table_name: str, key: ArmKey) -> bool:
    """Return whether a table takes these rows. If it cannot tell worlds or replicates apart, it holds the first."""
    columns = TABLES[table_name].column_names
    takes_world = "world" in columns or key.world == BASE_WORLD
    takes_replicate = "replicate" in columns or key.replicate == 1
    return takes_world and takes_replicate


def with_item_ids(table_name: str, columns: Mapping[str, Any], start: ReplicateStart) -> pd.DataFrame:
    """Return a dynamic's columns as a data frame, with ids in place of indices in those that hold an item."""
    item_ids = np.array(start.replicate.context.catalogue.features.item_ids, object)
    item_columns = TABLES[table_name].item_columns
    return pd.DataFrame(
        {name: item_ids[values] if name in item_columns else values for name, values in columns.items()}
    )
