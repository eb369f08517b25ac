"""A scenario's whole study, in the order that finds a mistake soonest."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from simrec.data import Dataset
from simrec.experiment import tables
from simrec.experiment.arms import run_arms
from simrec.experiment.effects import item_effects, paired_effects
from simrec.experiment.feasibility import check_rules, items_on_offer
from simrec.experiment.memory import check_memory
from simrec.experiment.offline import Evaluation, OfflineStudy, offline_tasks
from simrec.experiment.workers import Workers
from simrec.experiment.worlds import build_worlds
from simrec.scenario import Scenario
from simrec.store import BASE_WORLD, COLUMNS, FORMAT_VERSION, Results, table

_LIBRARIES = ("simrec", "numpy", "scipy", "numba", "torch", "pandas", "simpy")


def fingerprint(scenario: Scenario, dataset: Dataset) -> str:
    """The same for two runs that give the same results, wherever their files lie."""
    settings = scenario.model_dump(mode="json", exclude={"data": {"source", "items", "users"}, "plugin_folder": True})
    identity = [version("simrec"), settings, dataset.checksum()]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()


def run_study(scenario: Scenario, dataset: Dataset, workers: Workers) -> tuple[Results, Iterator[tuple[str, pa.Table]]]:
    """The results, and the events that the agents consumed."""
    check_memory(scenario, dataset, workers.jobs)
    on_offer, summary = items_on_offer(scenario, dataset), dataset.summary()
    summary["notes"] = summary["notes"] + check_rules(scenario, dataset)
    simulation = scenario.simulation
    starts, calibration = build_worlds(scenario, simulation, dataset, workers) if simulation else ({}, None)

    replicates = range(1, scenario.offline.replicates + 1)
    groups, features, user_clusters = dataset.groups, dataset.features, dataset.user_clusters
    studies = {number: OfflineStudy(dataset.split, groups, features, user_clusters, number) for number in replicates}
    rows = tables.offline_rows(_evaluate("Offline table", studies, scenario, workers), "replicate")
    rows["activity"] = tables.activity_rows(dataset)
    for row in rows["rankings"]:
        row.update(user=dataset.user_ids[row["user"]], item=dataset.item_ids[row["item"]])

    branches = run_arms(scenario, simulation, starts, workers) if simulation else {}
    services = {arm: branch.state.service for (arm, replicate), branch in branches.items() if replicate == 1}
    logs = {
        arm: OfflineStudy(
            scenario.split(s.log),
            groups,
            features.of_users(s.user_seats),
            user_clusters[s.user_seats],
            1,
            test_only=True,
        )
        for arm, s in services.items()
    }
    after = tables.offline_rows(_evaluate("Offline table on each arm's log", logs, scenario, workers), "arm")
    rows["offline_after"] = [{"world": BASE_WORLD, **row} for row in after["offline"]]
    if simulation:
        rows["rounds"] = tables.round_rows(branches)
        rows["tuning"] += tables.tuning_rows(branches, simulation, scenario.served_k)
        rows["groups"] += tables.group_rows(branches, simulation, scenario.served_k, groups.names)

    frames = {name: table(name, rows[name]) for name in COLUMNS}
    frames["catalogue"] = table("catalogue", dataset.catalogue())
    if simulation:
        frames["effects"] = paired_effects(frames["rounds"], simulation.baseline, simulation.first_effect_round)
        exposures = tables.late_exposures(branches, simulation, dataset.item_ids)
        frames["exposure"] = item_effects(exposures, simulation.baseline)
    manifest = {
        "program": "simrec",
        "format_version": FORMAT_VERSION,
        "versions": {name: version(name) for name in _LIBRARIES},
        "fingerprint": fingerprint(scenario, dataset),
        "data_checksum": dataset.checksum(),
        "calibration": {BASE_WORLD: calibration | {"items_on_offer": on_offer}} if calibration else {},
        "empty_values": {
            metric: scenario.glossary[metric].empty_when
            for frame in (frames[name] for name in ("offline", "offline_after", "rounds"))
            for metric in frame.loc[frame["value"].isna(), "metric"]
        },
    }
    results = Results(scenario, summary, manifest, **frames)
    return results, tables.event_tables(branches, dataset)


def _evaluate(
    label: str, studies: Mapping[Any, OfflineStudy], scenario: Scenario, workers: Workers
) -> dict[tuple[Any, str], Evaluation]:
    """Every policy in each study."""
    tasks = {
        (key, model): task for key, study in studies.items() for model, task in offline_tasks(scenario, study).items()
    }
    done = workers.run(label, tasks)
    return {(key, name): done[key, policy.model][name] for key in studies for name, policy in scenario.policies.items()}
