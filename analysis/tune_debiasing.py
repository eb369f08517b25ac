"""Choose the defaults of DPR and of its baselines, by one rule and on grids of one size, on validation events.

python analysis/tune_debiasing.py FOLDER...    given splits with a `group` column, beside three built-in data sets

A method takes the setting with the least bias, as a share of BPR's and averaged over the data sets, among those
that keep enough of BPR's F1 on every one of them.
"""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

import simrec

LEAST_F1 = 0.87  # the aim is 85%, and the best of a grid looks better than it is
# No beta is above 2: a stronger KL term drowns what a newcomer's events teach in the loop.
GRIDS = {
    "dpr-rsp": {"alpha": [0.8, 1.3, 2, 3], "beta": [0.1, 0.4, 1.6]},
    "dpr-reo": {"alpha": [2, 4, 6, 9], "beta": [0.5, 1, 2]},
    "reg-rsp": {"alpha": [1, 3, 10, 20], "beta": [0.1, 0.4, 1.6]},
    "reg-reo": {"alpha": [0.5, 1, 1.5, 2.5], "beta": [0.1, 0.5, 2]},
    "fatr": {"alpha": [0.003, 0.03, 1, 100], "l2": [2.5, 5, 10]},
}


def genres(source: str, values: list[str], **filters: int) -> dict[str, Any]:
    """Return the `data` of a scenario that keeps only the films of these genres, with the genres as groups."""
    groups = {"column": "genres", "values": values, "drop_others": True}
    return {"source": source, "order": "rows", "groups": groups, **filters}


BUILT_IN = {
    "ml-1m, 6": genres(
        "ml-1m", ["Sci-Fi", "Adventure", "Crime", "Romance", "Children's", "Horror"], min_user_events=10
    ),
    "ml-1m, 4": genres("ml-1m", ["War", "Musical", "Western", "Documentary"], min_user_events=10),
    "tweetings, 4": genres(
        "movietweetings-100k", ["Sci-Fi", "Horror", "Romance", "Crime"], min_item_events=5, min_user_events=8
    ),
}


def shares_of_bpr(data: dict[str, Any]) -> pd.DataFrame:
    """Return the F1, RSP and REO of every setting on one data set, as shares of those of BPR."""
    policies = {name: {"model": {"name": name, **grid}} for name, grid in {"bpr": {}, **GRIDS}.items()}
    offline = {"k": 15, "split": "random", "exclude": ["train"], "replicates": 2}
    results = simrec.run({"data": data, "policies": policies, "offline": offline}, save=False)
    means = results.offline_valid.pivot_table("value", "policy", "metric", sort=False)[["f1", "rsp", "reo"]]
    return means / means.loc["bpr"]


def print_choice(method: str, shares: pd.DataFrame) -> None:
    """Print a method's settings and the chosen one. `shares` has a column for each metric and data set."""
    own = shares[shares.index.str.startswith(method)]
    biases = ["rsp", "reo"] if method == "fatr" else [method.split("-")[1]]
    summary = pd.DataFrame({"least f1": own["f1"].min(axis=1), "mean bias": own[biases].mean(axis=1)})
    print(f"\n{own[['f1', *biases]].round(2).to_string()}\n{summary.round(3).to_string()}")
    allowed = summary[summary["least f1"] >= LEAST_F1]
    print("Chosen:", allowed["mean bias"].idxmin() if len(allowed) else summary["least f1"].idxmax())


def main(folders: list[str]) -> None:
    given = {
        Path(folder).name: {"source": folder, "order": "rows", "groups": {"column": "group"}} for folder in folders
    }
    by_data_set = {name: shares_of_bpr(data) for name, data in (given | BUILT_IN).items()}
    shares = pd.concat(by_data_set, axis=1).swaplevel(axis=1)
    for method in GRIDS:
        print_choice(method, shares)


if __name__ == "__main__":
    main(sys.argv[1:])
