"""A scenario's whole study, in the order that finds a mistake soonest."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from simrec.data import Dataset
from simrec.experiment import tables
from simrec.experiment.arms import Branches, run_arms
from simrec.experiment.effects import item_effects, paired_effects
from simrec.experiment.feasibility import check_offer, check_rules, offer_by_round
from simrec.experiment.memory import check_memory
from simrec.experiment.offline import Evaluation, OfflineStudy, Row, offline_tasks
from simrec.experiment.validation import validate
from simrec.experiment.workers import Workers
from simrec.experiment.worlds import WorldBuilder
from simrec.scenario import Scenario
from simrec.store import BASE_WORLD, COLUMNS, FORMAT_VERSION, Results, table, verdicts_of

_LIBRARIES = ("simrec", "numpy", "scipy", "numba", "torch", "pandas", "simpy")


def fingerprint(scenario: Scenario, dataset: Dataset, with_backtest: bool) -> str:
    """The same for two runs that give the same results, wherever their files lie."""
    settings = scenario.model_dump(mode="json", exclude={"data": {"source", "items", "users"}, "plugin_folder": True})
    identity = [version("simrec"), settings, dataset.checksum(), with_backtest]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()


def run_study(
    scenario: Scenario, dataset: Dataset, with_repeats: Callable[[bool], Dataset], workers: Workers, with_backtest: bool
) -> tuple[Results, Iterator[tuple[str, pa.Table]]]:
    """The results, and the events that the agents consumed. `with_repeats` prepares the log for another world."""
    check_memory(scenario, dataset, workers.jobs)
    check_offer(scenario, dataset)
    simulation, notes, variants = scenario.simulation, check_rules(scenario, dataset), {}
    if simulation:
        builder = WorldBuilder(scenario, simulation, workers)
        variants = builder.build_all(dataset, with_repeats)
        notes += builder.notes
    manifest: dict[str, Any] = {
        "program": "simrec",
        "format_version": FORMAT_VERSION,
        "versions": {name: version(name) for name in _LIBRARIES},
        "fingerprint": fingerprint(scenario, dataset, with_backtest),
        "data_checksum": dataset.checksum(),
        "calibration": {
            name: each.calibration | offer_by_round(each.scenario, each.dataset) for name, each in variants.items()
        },
    }

    parts = (dataset.split, dataset.groups, dataset.features, dataset.user_clusters)
    studies = {number: OfflineStudy(*parts, number) for number in range(1, scenario.offline.replicates + 1)}
    rows = tables.offline_rows(_evaluate("Offline table", studies, scenario, workers), "replicate")
    rows["activity"] = tables.activity_rows(dataset)
    for row in rows["rankings"]:
        row.update(user=dataset.user_ids[row["user"]], item=dataset.item_ids[row["item"]])

    branches: Branches = {}
    if simulation:
        starts = {(name, n): start for name, variant in variants.items() for n, start in variant.starts.items()}
        branches = run_arms(scenario, simulation, starts, workers)
        rows["offline_after"] = _offline_after(scenario, dataset, branches, workers)
        rows["rounds"] = tables.round_rows(branches)
        rows["tuning"] += tables.tuning_rows(branches, simulation, scenario.served_k)
        rows["groups"] += tables.group_rows(branches, simulation, scenario.served_k, dataset.groups.names)
        lists = {row["policy"]: row["items"] for row in rows["lists"]}
        agreement, more_notes = validate(variants[BASE_WORLD], studies[1], lists, branches, workers, with_backtest)
        rows["validation"] = [{"check": name, "value": v, "baseline": b} for name, (v, b) in agreement.checks.items()]
        manifest["recalls"] = agreement.recalls
        notes += more_notes

    frames = {name: table(name, rows[name]) for name in COLUMNS}
    frames["catalogue"] = table("catalogue", dataset.catalogue())
    if simulation:
        frames["effects"] = paired_effects(frames["rounds"], simulation.baseline, simulation.first_effect_round)
        frames["verdicts"] = verdicts_of(frames["effects"], manifest["calibration"])
        frames["exposure"] = item_effects(
            tables.late_exposures(branches, simulation, dataset.item_ids), simulation.baseline
        )
    manifest["empty_values"] = {
        metric: scenario.glossary[metric].empty_when
        for frame in (frames[name] for name in ("offline", "offline_after", "rounds"))
        for metric in frame.loc[frame["value"].isna(), "metric"]
    }
    manifest["notes"] = notes
    events = tables.event_tables(branches, {name: variant.dataset for name, variant in variants.items()})
    return Results(scenario, dataset.summary(), manifest, **frames), events


def _offline_after(scenario: Scenario, dataset: Dataset, branches: Branches, workers: Workers) -> list[Row]:
    if (simulation := scenario.simulation) is None or len(simulation.arms) == simulation.rounds == 1:
        return []
    logs = {}
    for arm in simulation.arms:
        service = branches[BASE_WORLD, arm, 1].state.service
        features, clusters = dataset.features.of_users(service.user_seats), dataset.user_clusters[service.user_seats]
        logs[arm] = OfflineStudy(scenario.split(service.log), dataset.groups, features, clusters, 1, test_only=True)
    after = tables.offline_rows(_evaluate("Offline table on each arm's log", logs, scenario, workers), "arm")
    return [{"world": BASE_WORLD, **row} for row in after["offline"]]


def _evaluate(
    label: str, studies: Mapping[Any, OfflineStudy], scenario: Scenario, workers: Workers
) -> dict[tuple[Any, str], Evaluation]:
    """Every policy in each study."""
    tasks = {
        (key, model): task for key, study in studies.items() for model, task in offline_tasks(scenario, study).items()
    }
    done = workers.run(label, tasks)
    return {(key, name): done[key, policy.model][name] for key in studies for name, policy in scenario.policies.items()}
