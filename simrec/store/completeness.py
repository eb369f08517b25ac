"""Finding a file that was cut short in a folder without checksums, from what the folder's other files say.

Each check asks only that something is present. A cut in one file therefore never gets another one blamed. Every run
now records checksums, so a new table needs no check here.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, product
from pathlib import Path
from typing import Any

import pandas as pd

from simrec.store.checksums import damaged, read_result_file
from simrec.store.results import Results

Keys = Mapping[str, Iterable[Any]]
"""The values of some columns, of which a table has every combination."""
Checks = Iterator[tuple[str, bool]]
"""The names of tables, each with whether it seems complete."""

_POPULATIONS = ("all", "short_head", "medium_tail", "long_tail")


def require_whole_lines(folder: Path, names: Iterable[str]) -> None:
    """Refuse a table or scenario that ends within a line. JSON that is cut short does not parse."""
    for name in names:
        if not name.endswith(".json") and not read_result_file(folder / name).endswith(b"\n"):
            raise damaged(folder / name, "was cut short: its last line is not whole")


def require_complete(results: Results, folder: Path) -> None:
    """Refuse a file that lacks its last keys or rows."""
    if not _scenario_has_last_key(results):
        raise damaged(folder / "scenario.yaml", "was cut short: its last settings are missing")
    for table, is_complete in chain(_offline_checks(results), _simulation_checks(results)):
        if not is_complete:
            raise damaged(folder / f"{table}.csv", "was cut short: it lacks rows that this run must have written")


def _scenario_has_last_key(results: Results) -> bool:
    """Return whether the stored scenario, which spells out every key, reaches its last one: the simulation's goal."""
    simulation = results.scenario.simulation
    if simulation is None:
        return "simulation" in results.scenario.model_fields_set and not results.worlds
    if simulation.goal:
        return "max_loss" in simulation.goal.model_fields_set
    return "goal" in simulation.model_fields_set


def _offline_checks(results: Results) -> Checks:
    """Check the tables of the offline study, and those that describe the log."""
    scenario = results.scenario
    if not scenario.has_log:
        return
    policies: Keys = {"policy": scenario.policies}
    fits = {**policies, "replicate": range(1, scenario.offline.replicates + 1)}
    lists = {**fits, "k": scenario.offline.k}
    yield "offline", _has_blocks(results.offline, {**lists, "users": _POPULATIONS}, "metric")
    yield "offline_valid", _has_all(results.offline_valid, {**lists, "metric": ["reo", *scenario.metrics]})
    yield "tuning", _has_all(_without_arm(results.tuning), lists)
    yield "groups", _has_all(_without_arm(results.groups), {**fits, "group": results.dataset.get("groups", ())})
    yield "rankings", _has_blocks(results.rankings, policies, "users")

    bins_per_histogram = results.scores.groupby(["policy", "pairs", "name"]).size()
    yield "scores", bins_per_histogram.nunique() <= 1
    n_items = results.dataset["items"]
    yield "catalogue", len(results.catalogue) >= n_items
    yield "activity", results.activity.query("of == 'items'")["count"].sum() >= n_items


def _simulation_checks(results: Results) -> Checks:
    """Check the tables of the simulation, if any arm finished."""
    simulation = results.scenario.simulation
    if simulation is None or not results.arms:
        return
    yield from _arm_checks(results)
    yield from _offline_after_checks(results)
    yield from _ab_test_checks(results)
    if simulation.baseline in results.arms:
        yield from _baseline_checks(results)


def _arm_checks(results: Results) -> Checks:
    """Check the tables that have rows for every world, arm and replicate."""
    simulation = results.simulation
    runs: Keys = {"world": results.worlds, "arm": results.arms, "replicate": range(1, simulation.replicates + 1)}
    rounds = {**runs, "round": range(1, simulation.rounds + 1)}
    populations = _POPULATIONS if results.scenario.has_log else ["all"]
    after_last_round = {**runs, "users": populations, "metric": ["data_quality"]}
    yield "rounds", _has_all(results.rounds, rounds) and _has_all(results.rounds, after_last_round)
    yield "tuning", _has_all(results.tuning, rounds)
    yield "groups", _has_all(results.groups, {**rounds, "group": results.dataset.get("groups", ())})
    yield "estimates", _has_all(results.estimates, {**runs, "policy": simulation.estimate})
    if results.scenario.data.providers:
        yield "providers", _has_blocks(results.providers, runs, "provider")


def _offline_after_checks(results: Results) -> Checks:
    """Check the offline table on each arm's log, where the run must have made it for every policy."""
    scenario = results.scenario
    lacks_a_model = any("on each arm's log lacks" in note for note in results.manifest.get("notes", ()))
    is_single_round = len(results.simulation.arms) == results.simulation.rounds == 1
    if scenario.has_log and not lacks_a_model and not is_single_round:
        lists: Keys = {"arm": results.arms, "policy": scenario.policies, "k": scenario.offline.k, "users": _POPULATIONS}
        yield "offline_after", _has_blocks(results.offline_after, lists, "metric")


def _ab_test_checks(results: Results) -> Checks:
    """Check the table of A/B tests, which has rows for each test whose two roll-outs finished."""
    simulation = results.simulation
    tested = [arm for arm in results.arms if simulation.test_in(arm)]
    judged = [arm for arm in tested if set(simulation.roll_outs_of(arm)) <= set(results.arms)]
    quantities: Keys = {"world": results.worlds, "arm": judged, "quantity": ["level", "bias"]}
    yield "tests", _has_blocks(results.tests, quantities, "metric")


def _baseline_checks(results: Results) -> Checks:
    """Check the tables that are made only if the baseline arm finished."""
    yield "effects", _expected_effects(results) <= _distinct(results.effects, ["world", "arm", "users", "metric"])
    verdict_key = ["arm", "users", "metric"]
    yield "verdicts", _distinct(results.effects, verdict_key) <= _distinct(results.verdicts, verdict_key)
    n_exposures = len(results.worlds) * len(results.arms) * results.dataset["items"]
    yield "exposure", len(results.exposure) >= n_exposures
    if results.scenario.has_log:
        checks = set(results.validation["check"])
        last_check = "backtest_top10_share" if "backtest_item_shares" in checks else "item_cooccurrence"
        yield "validation", last_check in checks


def _expected_effects(results: Results) -> set[tuple[Any, ...]]:
    """Return the world, arm, users and metric of each effect that the rounds give."""
    simulation = results.simulation
    late = results.rounds[results.rounds["round"] >= simulation.first_effect_round]
    is_baseline = late["arm"] == simulation.baseline
    keys = ["world", "round", "users", "metric"]
    of_baseline = late.loc[is_baseline, keys].drop_duplicates()
    paired = late[~is_baseline].merge(of_baseline, on=keys)
    return _distinct(paired, ["world", "arm", "users", "metric"])


def _without_arm(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the offline study's rows of a table that it shares with the simulation."""
    return rows[rows["arm"].isna()]


def _has_all(rows: pd.DataFrame, keys: Keys) -> bool:
    """Return whether each combination of the keys has a row."""
    return set(product(*keys.values())) <= _distinct(rows, list(keys))


def _has_blocks(rows: pd.DataFrame, keys: Keys, column: str) -> bool:
    """Return whether each combination has rows, and the last one every value of `column` that the others share."""
    if not _has_all(rows, keys):
        return False
    blocks = [set(values) for _, values in rows.groupby(list(keys), sort=False)[column]]
    return len(blocks) < 2 or set.intersection(*blocks[:-1]) <= blocks[-1]


def _distinct(rows: pd.DataFrame, columns: list[str]) -> set[tuple[Any, ...]]:
    return set(rows[columns].drop_duplicates().itertuples(index=False, name=None))
