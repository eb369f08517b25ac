"""Hold agents that live in time against MovieTweetings and MovieLens 1M.

python analysis/moving_catalogue.py cuts        the checks with the probes, on each log as it stood at several times
python analysis/moving_catalogue.py shuffled    what is fitted once a log's times or users are shuffled
python analysis/moving_catalogue.py weekly      the effect of moving from a weekly list to EASE
"""

import sys

import numpy as np
import pandas as pd

import simrec
from simrec.data import Dataset, load_dataset
from simrec.scenario import load_scenario
from simrec.store.verdicts import check_flags

LOGS = {"MovieTweetings": "movietweetings_validation", "ML-1M": "ml1m_validation"}
CUTS = {"MovieTweetings": (0.6, 0.7, 0.8, 0.9, 1.0), "ML-1M": (0.8, 0.9, 1.0)}
MOSTPOP = {"mostpop": {"model": "mostpop"}}
WEEKLY = {"model": {"name": "mostpop", "window": "7d"}}
QUIET = {"save": False, "progress": False}


def prepared(name: str) -> Dataset:
    return load_dataset(load_scenario(LOGS[name]).data)


def frame_of(name: str) -> pd.DataFrame:
    """Return the prepared log, oldest first."""
    events = prepared(name).events
    log = pd.DataFrame({"user": events.users, "item": events.items, "time": pd.to_datetime(events.times, unit="s")})
    return log.sort_values("time", kind="stable", ignore_index=True)


def checks_of(log: pd.DataFrame, **world: str) -> simrec.Results:
    return simrec.validate({"data": {"order": "rows"}, "policies": MOSTPOP, "world": world}, data=log, **QUIET)


def cuts() -> None:
    for name, shares in CUTS.items():
        log = frame_of(name)
        columns = {f"{share:.0%}": checks_of(log[: round(share * len(log))]) for share in shares}
        columns["100%, frozen"] = checks_of(log, time="frozen")
        table = pd.concat({cut: each.validation.set_index("check").stack() for cut, each in columns.items()}, axis=1)
        print(name, table.round(3).to_string(), sep="\n")
        for cut, results in columns.items():
            print(cut, pd.DataFrame(results.manifest["recalls"]).round(4).to_string(), sep="\n", flush=True)


def shuffled() -> None:
    for name in LOGS:
        log = frame_of(name)
        for column in ("time", "user"):
            other = log.assign(**{column: np.random.default_rng(0).permutation(log[column])})
            scenario = {"policies": MOSTPOP, "simulation": {"rounds": 1, "replicates": 1, "arms": {"stay": "mostpop"}}}
            results = simrec.run(scenario, data=other, overrides=["simulation.sensitivity={}"], **QUIET)
            value, baseline, noise = results.validation.set_index("check").loc["heldout_loglik"]
            movement = results.worlds["base"].movement or "a still catalogue"
            flag = check_flags(results)["heldout_loglik"] or "enough"
            gain = f"tastes gain {value - baseline:.3f} nats (noise {noise:.3f}), which is {flag}"
            print(f"{name}, {column} shuffled: {movement}; {gain}", flush=True)


def weekly() -> None:
    """The simulation knows the log's first four fifths. The recalls are those of the last fifth."""
    log = frame_of("MovieTweetings")
    scenario = {
        "policies": {"weekly": WEEKLY, "ease": {"model": "ease"}},
        "simulation": {"round": "7d", "rounds": 5, "replicates": 8, "arms": {"stay": "weekly", "to-ease": "ease"}},
    }
    one_run = ["simulation.replicates=1", "simulation.uncertain={}"]
    recalls = simrec.run(scenario, data=log, overrides=one_run, **QUIET).manifest["recalls"]
    print({name: round(recalls[name]["held_out"], 3) for name in scenario["policies"]})
    for setting in ("moving", "frozen"):
        results = simrec.run(scenario, data=log[: round(0.8 * len(log))], overrides=[f"world.time={setting}"], **QUIET)
        tables = (results.in_world().effects, results.forecast, results.verdicts)
        rows = (each.query("users == 'all' and metric == 'consumption'").round(4).to_string() for each in tables)
        print(setting, *rows, sep="\n", flush=True)


if __name__ == "__main__":
    {"cuts": cuts, "shuffled": shuffled, "weekly": weekly}[sys.argv[1]]()
