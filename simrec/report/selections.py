"""The numbers that several sections take from the result tables."""

import pandas as pd


def policy_means(rows: pd.DataFrame, k: int, users: str = "all") -> pd.DataFrame:
    """Return an offline table's means over the replicates, with a row for each policy and a column for each metric."""
    chosen = rows[(rows["k"] == k) & (rows["users"] == users)]
    means = chosen.groupby(["policy", "metric"])["value"].mean().unstack()
    return means.loc[chosen["policy"].unique()].rename_axis(index=None, columns=None)


def of_all_users(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return a table's rows for one metric, without those of single user clusters."""
    return rows[(rows["users"] == "all") & (rows["metric"] == metric)]
