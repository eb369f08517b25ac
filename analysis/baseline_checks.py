"""How closely a run's baseline arm meets its calibration, and how far it drifts.

python analysis/baseline_checks.py RUN_DIR
"""

import sys
from pathlib import Path

import pandas as pd

import simrec


def main(folder: Path) -> None:
    results = simrec.load(folder).in_world()
    world, baseline = results.scenario.world, results.scenario.simulation.baseline
    rounds = results.rounds[(results.rounds["arm"] == baseline) & (results.rounds["users"] == "all")]
    values = rounds.pivot(index=["round", "replicate"], columns="metric", values="value")
    first = pd.read_parquet(
        folder / "events", filters=[("world", "=", "base"), ("arm", "=", baseline), ("round", "=", 1)]
    )
    misses = {
        "list share": values.loc[1, "list_share"] - results.manifest["calibration"]["base"]["list_share"],
        "leave share": 1 - values.loc[1, "consumption"] - world.leave_share,
        "volume, relative": first["replicate"].value_counts() / (world.volume * results.dataset["interactions"]) - 1,
    }
    for name, miss in misses.items():
        print(f"round 1, worst replicate's miss of the {name}: {miss.abs().max():.4f}")
    for name in ("top10_share", "list_share", "consumption"):
        table = values[name].unstack()
        drift = table - table.loc[1]
        print(
            f"furthest that {name} moves from round 1: {drift.mean(axis=1).abs().max():.4f} in the mean, "
            f"{drift.abs().max(axis=None):.4f} in any replicate"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
