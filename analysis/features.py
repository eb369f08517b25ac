"""Time every feature, through Python and through the command line, on a small and a large synthetic log.

python analysis/features.py [small] [large] [python] [cli] [readers] [models] [rankers] [dynamics] [commands]

Without a size, an interface or a group, it takes all of that kind. A model or a ranker is timed by `recommend`, with at
most five epochs. A dynamic has no command, so its time is that of a round.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from ruamel.yaml import YAML
from synthetic_worlds import started, synthetic_log

import simrec
from simrec.data import DataSettings, load_dataset
from simrec.execution.executors import on_one_thread
from simrec.models import MODELS
from simrec.rankers import RANKERS
from simrec.simulation import advance

SIZES = {"small": (2000, 300, 30_000), "large": (20_000, 6000, 400_000)}
"""The numbers of users, items and events."""
FIVE_EPOCHS = {"epochs": 5, "debias_epochs": 5}
DYNAMICS = ("new_items", "retirement", "drift", "boredom", "visit_response", "buzz", "word_of_mouth")


class Feature(NamedTuple):
    name: str
    in_python: Callable[[], object]
    command: list[str] | None


def saved(name: str, **scenario: Any) -> str:
    """Write a scenario on the log, and return its file's name."""
    YAML().dump({"data": {"source": "log.csv"}, **scenario}, Path(f"{name}.yaml"))
    return f"{name}.yaml"


def readers(log: pd.DataFrame) -> Iterator[Feature]:
    writers = {
        "log.csv": log.to_csv,
        "log.csv.gz": log.to_csv,
        "log.parquet": log.to_parquet,
        "log.jsonl": partial(log.to_json, orient="records", lines=True, date_format="iso"),
        "log.xlsx": log.to_excel,
    }
    for name, write in writers.items():
        write(name, index=False)
        yield Feature(name, partial(simrec.inspect, name), ["inspect", name])


def lists_of(name: str, policy: dict[str, Any]) -> Feature:
    scenario = saved(name, policies={name: policy})
    in_python = partial(simrec.recommend, scenario, name, out="lists.parquet", overwrite=True)
    return Feature(name, in_python, ["recommend", scenario, "--policy", name, "--out", "lists.parquet", "--overwrite"])


def models(_: pd.DataFrame) -> Iterator[Feature]:
    for name, settings in MODELS.items():
        brief = {key: value for key, value in FIVE_EPOCHS.items() if key in settings.model_fields}
        yield lists_of(name, {"model": {"name": name, **brief}})


def rankers(_: pd.DataFrame) -> Iterator[Feature]:
    for name in RANKERS:
        yield lists_of(name, {"model": {"name": "fm", "epochs": 5}, "ranker": name})


def dynamics(_: pd.DataFrame) -> Iterator[Feature]:
    dataset = load_dataset(DataSettings(source="log.csv"))
    for name, world in {"none": {}, **{key: {key: 0.05} for key in DYNAMICS}}.items():
        replicate, state, policy = started(dataset, {"model": "mostpop"}, **world)
        on_one_thread(partial(advance, state, replicate, {1: policy}, until=2))
        yield Feature(name, partial(on_one_thread, partial(advance, state, replicate, {1: policy}, until=3)), None)


def commands(_: pd.DataFrame) -> Iterator[Feature]:
    policies = {"mostpop": {"model": "mostpop"}, "fm-sr": {"model": {"name": "fm-pr", "dim": 16}, "ranker": "gumbel"}}
    simulation = {"rounds": 4, "replicates": 2, "arms": {"stay": "mostpop", "to-fm-sr": "fm-sr"}}
    goal = {"highest": "titles_80", "max_loss": {"consumption": 0.05}}
    one_world = saved("one_world", policies=policies, simulation=simulation | {"uncertain": {}, "goal": goal})
    forecast = saved("forecast", policies=policies, simulation=simulation)

    def running(name: str, command: str, scenario: str) -> Feature:
        """The two interfaces get folders of their own, or the second would find the work done."""
        in_python = partial(getattr(simrec, command), scenario, out=name, progress=False)
        return Feature(name, in_python, [command, scenario, "--out", f"{name} again"])

    yield Feature("init", partial(simrec.init, "log.csv", overwrite=True), ["init", "log.csv", "--overwrite"])
    yield running("run", "run", one_world)
    yield running("run with a forecast", "run", forecast)
    yield running("validate", "validate", one_world)
    yield running("tune", "tune", one_world)
    first, second = (name if Path(name).exists() else f"{name} again" for name in ("run", "run with a forecast"))
    yield Feature("report", partial(simrec.redraw, second), ["report", second])
    yield Feature("compare", partial(simrec.compare, first, second), ["compare", first, second])
    yield Feature("export", partial(simrec.export, second), ["export", second])


def seconds_of(feature: Feature, interface: str) -> float:
    start = time.perf_counter()
    if interface == "python":
        feature.in_python()
    else:
        subprocess.run([sys.executable, "-m", "simrec", *feature.command], check=True, capture_output=True)
    return time.perf_counter() - start


def main(arguments: list[str]) -> None:
    def chosen(names: Any) -> list[str]:
        return [name for name in names if name in arguments] or list(names)

    groups = {group.__name__: group for group in (readers, models, rankers, dynamics, commands)}
    for size in chosen(SIZES):
        log = synthetic_log(*SIZES[size])
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            log.to_csv("log.csv", index=False)
            for group in chosen(groups):
                for feature in groups[group](log):
                    interfaces = [each for each in chosen(("python", "cli")) if each == "python" or feature.command]
                    times = ", ".join(f"{each} {seconds_of(feature, each):.2f} s" for each in interfaces)
                    print(f"{size}, {group}, {feature.name}: {times}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
