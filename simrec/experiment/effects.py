"""What an arm changes, against the baseline."""

import pandas as pd

from simrec.base.intervals import mean_intervals
from simrec.store import COLUMNS, table


def paired_effects(rounds: pd.DataFrame, baseline: str, first_round: int) -> pd.DataFrame:
    """Differences within each replicate and round, averaged from `first_round` on, with 95% t-intervals."""
    late = rounds[rounds["round"] >= first_round]
    is_baseline = late["arm"] == baseline
    paired = late[~is_baseline].merge(
        late[is_baseline].drop(columns="arm"),
        on=["world", "replicate", "round", "users", "metric"],
        suffixes=("", "_of_baseline"),
    )
    paired["value"] -= paired["value_of_baseline"]
    effects = mean_intervals(paired, ["world", "arm", "users", "metric"])
    return effects.rename(columns={"mean": "difference"}).assign(baseline=baseline)[COLUMNS["effects"]]


def item_effects(exposures: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """From each item's exposure in each arm and replicate to its mean, and its paired difference."""
    keys, is_baseline = ["world", "arm", "item"], exposures["arm"] == baseline
    paired = exposures[~is_baseline].merge(
        exposures[is_baseline].drop(columns="arm"), on=["world", "replicate", "item"], suffixes=("", "_of_baseline")
    )
    paired["value"] -= paired["value_of_baseline"]
    differences = mean_intervals(paired, keys).rename(columns={"mean": "difference"})
    levels = exposures.groupby(keys, sort=False)["value"].mean().rename("exposure").reset_index()
    return table("exposure", levels.merge(differences, how="left", on=keys))
