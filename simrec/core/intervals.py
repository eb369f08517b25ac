"""Means over replicates, with their confidence intervals."""

import pandas as pd
from scipy.special import stdtrit


def mean_intervals(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return, for each combination of `keys`, the `mean` of the column `value`, and its 95% t-interval.

    The interval is in the columns `low` and `high`. Each value of the column `replicate` counts once, by its own mean.
    With one replicate there is no interval.
    """
    replicates = table.groupby([*keys, "replicate"], sort=False)["value"].mean()
    summary = replicates.groupby(keys, sort=False).agg(["mean", "sem", "count"])
    margin = stdtrit(summary["count"] - 1.0, 0.975) * summary["sem"]
    return summary[["mean"]].assign(low=summary["mean"] - margin, high=summary["mean"] + margin).reset_index()
