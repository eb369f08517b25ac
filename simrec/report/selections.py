"""The numbers that several sections take from the result tables."""

import pandas as pd

from simrec.core.intervals import mean_intervals
from simrec.store import Results


def policy_means(rows: pd.DataFrame, k: int, users: str = "all") -> pd.DataFrame:
    """Return an offline table's means over the replicates, with a row for each policy and a column for each metric."""
    chosen = rows[(rows["k"] == k) & (rows["users"] == users)]
    means = chosen.groupby(["policy", "metric"])["value"].mean().unstack()
    return means.loc[chosen["policy"].unique()].rename_axis(index=None, columns=None)


def baseline_levels(results: Results, users: str = "all") -> pd.Series:
    """Return the baseline arm's mean of each metric, over the rounds on which effects are measured."""
    simulation = results.simulation
    rounds = results.rounds
    is_late = (rounds["arm"] == simulation.baseline) & (rounds["round"] >= simulation.first_effect_round)
    summary = mean_intervals(rounds[is_late & (rounds["users"] == users)], ["metric"])
    return summary.set_index("metric")["mean"]


def levels_by_world(results: Results) -> dict[str, pd.Series]:
    """Return the `baseline_levels` of each world."""
    return {world: baseline_levels(results.in_world(world)) for world in results.worlds}


def drawn_effects(results: Results) -> pd.DataFrame:
    """Return the effects in the worlds that were drawn for a forecast."""
    return results.effects[results.effects["world"].isin(list(results.manifest["draws"]))]


def of_all_users(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return a table's rows for one metric, without those of single user clusters."""
    return rows[(rows["users"] == "all") & (rows["metric"] == metric)]
