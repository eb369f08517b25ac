"""A scenario's whole study, in the order that finds a mistake soonest."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

import pandas as pd
import pyarrow as pa

from simrec.base.arrays import Ints
from simrec.data import Dataset, Split, leave_one_out
from simrec.experiment import tables
from simrec.experiment.arms import run_arms
from simrec.experiment.effects import paired_effects
from simrec.experiment.offline import Evaluation, offline_tasks
from simrec.experiment.workers import Workers
from simrec.experiment.worlds import build_worlds
from simrec.metrics import METRICS
from simrec.scenario import Scenario
from simrec.store import BASE_WORLD, FORMAT_VERSION, Results

_LIBRARIES = ("simrec", "numpy", "scipy", "numba", "torch", "pandas", "simpy")


def fingerprint(scenario: Scenario, dataset: Dataset) -> str:
    """The same for two runs that give the same results, wherever their files lie."""
    settings = scenario.model_dump(mode="json", exclude={"data": {"source", "items"}})
    return hashlib.sha256(json.dumps([version("simrec"), settings, dataset.checksum()]).encode()).hexdigest()


def run_study(
    scenario: Scenario, dataset: Dataset, jobs: int, progress: bool
) -> tuple[Results, Iterator[tuple[str, pa.Table]]]:
    """The results, and the events that the agents consumed."""
    workers, simulation = Workers(jobs, progress), scenario.simulation
    starts, calibration = build_worlds(scenario, simulation, dataset, workers) if simulation else ({}, None)

    replicates = range(1, scenario.offline.replicates + 1)
    studies = {number: (dataset.split, dataset.user_clusters, number) for number in replicates}
    offline = _evaluate("Offline table", studies, scenario, dataset, workers)
    tuning = [
        {"policy": policy, "replicate": number, **row}
        for (number, policy), evaluation in offline.items()
        for row in evaluation.tuning
    ]

    branches = run_arms(scenario, simulation, starts, workers) if simulation else {}
    services = {arm: branch.state.service for (arm, replicate), branch in branches.items() if replicate == 1}
    logs = {arm: (leave_one_out(s.log), dataset.user_clusters[s.user_seats], 1) for arm, s in services.items()}
    after = _evaluate("Offline table on each arm's log", logs, scenario, dataset, workers)

    rounds = tables.table("rounds", tables.round_rows(branches))
    effects = tables.table("effects", [])
    if simulation:
        effects = paired_effects(rounds, simulation.baseline, simulation.first_effect_round)
        tuning += tables.tuning_rows(branches, simulation, scenario.served_k)
    frames = {
        "offline": _offline_table("offline", "replicate", offline),
        "offline_after": _offline_table("offline_after", "arm", after),
        "rounds": rounds,
    }
    manifest = {
        "program": "simrec",
        "format_version": FORMAT_VERSION,
        "versions": {name: version(name) for name in _LIBRARIES},
        "fingerprint": fingerprint(scenario, dataset),
        "data_checksum": dataset.checksum(),
        "calibration": {BASE_WORLD: calibration} if calibration else {},
        "empty_values": {
            metric: METRICS[metric].empty_when
            for frame in frames.values()
            for metric in frame.loc[frame["value"].isna(), "metric"]
        },
    }
    results = Results(
        scenario,
        dataset.summary(),
        manifest,
        effects=effects,
        tuning=tables.table("tuning", tuning),
        **frames,
    )
    return results, tables.event_tables(branches, dataset)


def _evaluate(
    label: str,
    studies: Mapping[Any, tuple[Split, Ints, int]],
    scenario: Scenario,
    dataset: Dataset,
    workers: Workers,
) -> dict[tuple[Any, str], Evaluation]:
    """Every policy on each study's split, user clusters and replicate."""
    tasks = {
        (key, model): task
        for key, (split, user_clusters, replicate) in studies.items()
        for model, task in offline_tasks(scenario, split, dataset.groups, user_clusters, replicate).items()
    }
    done = workers.run(label, tasks)
    return {(key, name): done[key, policy.model][name] for key in studies for name, policy in scenario.policies.items()}


def _offline_table(name: str, key_column: str, evaluations: Mapping[tuple[Any, str], Evaluation]) -> pd.DataFrame:
    rows = [
        {"world": BASE_WORLD, key_column: key, "policy": policy, **row}
        for (key, policy), evaluation in evaluations.items()
        for row in evaluation.rows
    ]
    return tables.table(name, rows)
