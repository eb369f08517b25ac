"""What an arm changes, against the baseline."""

import pandas as pd

from simrec.base.intervals import mean_intervals
from simrec.store import COLUMNS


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
