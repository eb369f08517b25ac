"""Finding a file that was cut short in a folder without checksums, from what the folder's other files say.

Each check asks only that something is present. A cut in one file therefore never gets another one blamed.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from simrec.store.checksums import damaged, read_result_file
from simrec.store.results import Results

Keys = Mapping[str, Iterable[Any]]
"""The values of some columns, of which a table has every combination."""

_POPULATIONS = ("all", "short_head", "medium_tail", "long_tail")


def require_whole_lines(folder: Path, names: Iterable[str]) -> None:
    """Refuse a table or scenario that ends within a line. JSON that is cut short does not parse."""
    for name in names:
        if not name.endswith(".json") and not read_result_file(folder / name).endswith(b"\n"):
            raise damaged(folder / name, "was cut short: its last line is not whole")


def require_complete(results: Results, folder: Path) -> None:
    """Refuse a file that lacks its last keys or rows."""
    if not _has_last_key(results):
        raise damaged(folder / "scenario.yaml", "was cut short: its last settings are missing")
    for table, is_complete in (*_offline_checks(results), *_loop_checks(results)):
        if not is_complete:
            raise damaged(folder / f"{table}.csv", "was cut short: it lacks rows that this run must have written")


def _has_last_key(results: Results) -> bool:
    """A stored scenario spells out every key, and ends with the simulation's goal."""
    simulation = results.scenario.simulation
    if simulation is None:
        return "simulation" in results.scenario.model_fields_set and not results.worlds
    if simulation.goal:
        return "max_loss" in simulation.goal.model_fields_set
    return "goal" in simulation.model_fields_set


def _offline_checks(results: Results) -> Iterator[tuple[str, bool]]:
    """Yield the name of each table of the offline study, and whether it seems complete."""
    scenario, dataset = results.scenario, results.dataset
    if not scenario.has_log:
        return
    policies: Keys = {"policy": scenario.policies}
    fits = {**policies, "replicate": range(1, scenario.offline.replicates + 1), "k": scenario.offline.k}
    yield "offline", _has_blocks(results.offline, {**fits, "users": _POPULATIONS}, "metric")
    yield "offline_valid", _has_all(results.offline_valid, {**fits, "metric": ["reo", *scenario.metrics]})
    yield "tuning", _has_all(results.tuning[results.tuning["arm"].isna()], fits)
    of_groups = {**policies, "replicate": fits["replicate"], "group": dataset.get("groups", ())}
    yield "groups", _has_all(results.groups[results.groups["arm"].isna()], of_groups)
    yield "rankings", _has_blocks(results.rankings, policies, "users")
    n_bins = results.scores.groupby(["policy", "pairs", "name"]).size()
    yield "scores", n_bins.nunique() <= 1
    yield "catalogue", len(results.catalogue) >= dataset["items"]
    yield "activity", results.activity.query("of == 'items'")["count"].sum() >= dataset["items"]


def _loop_checks(results: Results) -> Iterator[tuple[str, bool]]:
    """Yield the name of each table of the simulation, and whether it seems complete."""
    simulation = results.scenario.simulation
    if simulation is None or not results.arms:
        return
    is_logged = results.scenario.has_log
    arms: Keys = {"world": results.worlds, "arm": results.arms}
    runs = {**arms, "replicate": range(1, simulation.replicates + 1)}
    rounds = {**runs, "round": range(1, simulation.rounds + 1)}

    # What is measured once comes after an arm's rounds.
    ending = {"users": _POPULATIONS if is_logged else ["all"], "metric": ["data_quality"]}
    yield "rounds", _has_all(results.rounds, rounds) and _has_all(results.rounds, {**runs, **ending})
    yield "tuning", _has_all(results.tuning, rounds)
    yield "groups", _has_all(results.groups, {**rounds, "group": results.dataset.get("groups", ())})
    yield "estimates", _has_all(results.estimates, {**runs, "policy": simulation.estimate})
    if results.scenario.data.providers:
        yield "providers", _has_blocks(results.providers, runs, "provider")

    lacks_a_model = any("on each arm's log lacks" in note for note in results.manifest.get("notes", ()))
    if is_logged and not lacks_a_model and len(simulation.arms) * simulation.rounds > 1:
        lists = {"policy": results.scenario.policies, "k": results.scenario.offline.k, "users": _POPULATIONS}
        yield "offline_after", _has_blocks(results.offline_after, {"arm": results.arms, **lists}, "metric")

    tested = [arm for arm in results.arms if simulation.test_in(arm)]
    judged = [arm for arm in tested if set(simulation.roll_outs_of(arm)) <= set(results.arms)]
    yield "tests", _has_blocks(results.tests, {**arms, "arm": judged, "quantity": ["level", "bias"]}, "metric")

    if simulation.baseline in results.arms:
        effect = ["world", "arm", "users", "metric"]
        yield "effects", _compared(results) <= _distinct(results.effects, effect)
        yield "verdicts", _distinct(results.effects, effect[1:]) <= _distinct(results.verdicts, effect[1:])
        n_arms = len(results.worlds) * len(results.arms)
        yield "exposure", len(results.exposure) >= n_arms * results.dataset["items"]
        checks = set(results.validation["check"])
        last_check = "backtest_top10_share" if "backtest_item_shares" in checks else "item_cooccurrence"
        yield "validation", last_check in checks or not is_logged


def _compared(results: Results) -> set[tuple[Any, ...]]:
    """Return the world, arm, users and metric of each effect that the rounds give."""
    simulation = results.simulation
    late = results.rounds[results.rounds["round"] >= simulation.first_effect_round]
    is_baseline = late["arm"] == simulation.baseline
    keys = ["world", "round", "users", "metric"]
    of_baseline = late.loc[is_baseline, keys].drop_duplicates()
    return _distinct(late[~is_baseline].merge(of_baseline, on=keys), ["world", "arm", "users", "metric"])


def _has_all(rows: pd.DataFrame, keys: Keys) -> bool:
    return set(product(*keys.values())) <= _distinct(rows, list(keys))


def _has_blocks(rows: pd.DataFrame, keys: Keys, column: str) -> bool:
    """Return whether each combination has rows, and the last one every value of `column` that the others share."""
    blocks = [set(values) for _, values in rows.groupby(list(keys), sort=False)[column]]
    return _has_all(rows, keys) and (len(blocks) < 2 or set.intersection(*blocks[:-1]) <= blocks[-1])


def _distinct(rows: pd.DataFrame, columns: list[str]) -> set[tuple[Any, ...]]:
    return set(rows[columns].drop_duplicates().itertuples(index=False, name=None))
