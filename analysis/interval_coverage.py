"""How often a run's 95% intervals cover the long-run effect, which is the mean over all the other seeds.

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
    results = simrec.run(SCENARIO | {"seed": seed}, data=simrec.example_log(), save=False, jobs=1, progress=False)
    return results.effects[(results.effects["users"] == "all") & results.effects["metric"].isin(METRICS)]


if __name__ == "__main__":
    runs = pd.concat(Parallel(-1)(delayed(effects)(seed) for seed in SEEDS), ignore_index=True)
    totals = runs.groupby(["arm", "metric"])["difference"].transform("sum")
    covered = ((totals - runs["difference"]) / (len(SEEDS) - 1)).between(runs["low"], runs["high"])
    print(covered.groupby(runs["metric"]).mean().round(3).to_string())
    print(f"All {len(covered)} intervals, of {len(SEEDS)} seeds: {covered.mean():.3f}")
