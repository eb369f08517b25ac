"""Measure how often a run's 95% intervals cover the long-run effect, which is the mean over all the other seeds.

python analysis/interval_coverage.py
"""

import pandas as pd
from joblib import Parallel, delayed

import simrec

SEEDS = range(1, 61)
FM = {"name": "fm", "dim": 8, "epochs": 20}
SCENARIO = {
    "policies": {"mostpop": {"model": "mostpop"}, "fm": {"model": FM, "ranker": "gumbel"}, "ease": {"model": "ease"}},
    "world": {"logged_under": "mostpop"},
    "simulation": {"rounds": 4, "arms": {"stay": "mostpop", "fm": "fm", "ease": "ease"}, "sensitivity": {}},
}
METRICS = ["consumption", "taste_ndcg", "agg_div", "top10_share", "eoe", "eoe_taste", "data_quality"]


def effects(seed: int) -> pd.DataFrame:
    """Run the scenario with one seed, and return its effects on all users."""
    results = simrec.run(SCENARIO | {"seed": seed}, data=simrec.example_log(), save=False, jobs=1, progress=False)
    return results.effects[(results.effects["users"] == "all") & results.effects["metric"].isin(METRICS)]


def print_coverage(runs: pd.DataFrame) -> None:
    """Print the share of the intervals that cover the other seeds' mean. `runs` holds the effects of all seeds."""
    totals = runs.groupby(["arm", "metric"])["difference"].transform("sum")
    others_mean = (totals - runs["difference"]) / (len(SEEDS) - 1)
    is_covered = others_mean.between(runs["low"], runs["high"])
    print(is_covered.groupby(runs["metric"]).mean().round(3).to_string())
    print(f"All {len(is_covered)} intervals, of {len(SEEDS)} seeds: {is_covered.mean():.3f}")


if __name__ == "__main__":
    print_coverage(pd.concat(Parallel(-1)(delayed(effects)(seed) for seed in SEEDS), ignore_index=True))
