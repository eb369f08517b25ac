"""The offline tables of docs/results.md: means of three seeds, with default settings.

python analysis/offline_tables.py           ML-1M as in the stochastic-ranker paper
python analysis/offline_tables.py FOLDER    BPR and DPR on a given split whose items have a `group` column
"""

import sys
from typing import Any

import simrec


def show(scenario: dict[str, Any], metrics: list[str]) -> None:
    offline = simrec.run(scenario, save=False).offline.query("users == 'all'")
    for summary in ("mean", "min", "max"):
        table = offline.pivot_table("value", "policy", "metric", aggfunc=summary, sort=False)
        print(f"\n{summary}\n{table[metrics].round(5).to_string()}")


def ml_1m() -> None:
    policies: dict[str, Any] = {name: {"model": name} for name in ("random", "mostpop", "fm", "fm-pr")}
    scenario = {
        "data": {"source": "ml-1m", "min_rating": 4, "min_item_events": 6, "min_user_events": 6},
        "policies": policies | {"fm-sr": {"model": "fm-pr", "ranker": "gumbel"}},
        "offline": {"k": 10, "exclude": ["train"], "replicates": 3},
    }
    show(scenario, ["hr", "ndcg", "arp", "agg_div", "eoe", "novelty"])


def dpr(folder: str) -> None:
    scenario = {
        "data": {"source": folder, "groups": {"column": "group"}},
        "policies": {name: {"model": name} for name in ("bpr", "dpr-rsp", "dpr-reo")},
        "offline": {"k": 15, "exclude": ["train"], "replicates": 3},
    }
    show(scenario, ["f1", "rsp", "reo"])


if __name__ == "__main__":
    dpr(sys.argv[1]) if sys.argv[1:] else ml_1m()
