"""Print how closely a run's baseline arm meets its calibration, and how far it drifts.

python analysis/baseline_checks.py RUN_DIR
"""

import sys
from pathlib import Path

import pandas as pd

import simrec


def print_misses(results: simrec.Results, first_round: pd.DataFrame) -> None:
    """Print the worst replicate's distance from each target. `first_round` is replicates x metrics."""
    world = results.scenario.world
    filters = [("world", "=", "base"), ("arm", "=", results.simulation.baseline), ("round", "=", 1)]
    n_events = pd.read_parquet(results.folder / "events", filters=filters)["replicate"].value_counts()
    misses = {
        "list share": first_round["list_share"] - results.manifest["calibration"]["base"]["list_share"],
        "leave share": 1 - first_round["consumption"] - world.leave_share,
        "volume, relative": n_events / (world.volume * results.dataset["interactions"]) - 1,
    }
    for name, miss in misses.items():
        print(f"round 1, worst replicate's miss of the {name}: {miss.abs().max():.4f}")


def print_drift(values: pd.DataFrame) -> None:
    """Print how far metrics move from round 1. `values` has a row for each round and replicate."""
    for name in ("top10_share", "list_share", "consumption"):
        by_round = values[name].unstack()
        drift = by_round - by_round.loc[1]
        print(
            f"furthest that {name} moves from round 1: {drift.mean(axis=1).abs().max():.4f} in the mean, "
            f"{drift.abs().max(axis=None):.4f} in any replicate"
        )


def main(folder: Path) -> None:
    results = simrec.load(folder).in_world()
    rounds = results.rounds.query("users == 'all'")
    rounds = rounds[rounds["arm"] == results.simulation.baseline]
    values = rounds.pivot(index=["round", "replicate"], columns="metric", values="value")
    print_misses(results, values.loc[1])
    print_drift(values)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
