"""Does simrec, given only a log and the declared shares, predict the sign of the true effects?

python analysis/known_truth.py [CSV]    also saves every effect there
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from known_worlds import FAMILIES, truth_of

import simrec
from simrec.store import verdicts_of

FM, FM_PR = {"name": "fm", "dim": 32}, {"name": "fm-pr", "dim": 16, "l2": 7}
POLICIES = {
    "mostpop": {"model": "mostpop"},
    "fm": {"model": FM},
    "fm-gumbel": {"model": FM, "ranker": "gumbel"},
    "fm-pr": {"model": FM_PR},
    "fm-sr": {"model": FM_PR, "ranker": "gumbel"},
    "ease": {"model": "ease"},
}
PLAN = {"policies": POLICIES, "simulation": {"rounds": 8, "replicates": 4, "arms": {name: name for name in POLICIES}}}
# Each metric, with the offline one from which a team would guess it.
OFFLINE = {"consumption": "hr", "taste_ndcg": "ndcg", "top10_share": "arp", "eoe_taste": "eoe"}
TRUE_VALUES, TRUE_REPLICATES = (0.25, 0.5, 1.0), 8


def study(family: str, popularity_as_taste: float, seed: int) -> pd.DataFrame:
    truth = truth_of(family, popularity_as_taste, PLAN, seed, TRUE_REPLICATES)
    wrong = {"list_share": [truth.list_share / 2, truth.list_share * 1.5], "leave_share": [0.8]}
    scenario = PLAN | {
        "world": {"logged_under": "mostpop", "list_share": truth.list_share, "leave_share": truth.leave_share},
        "simulation": PLAN["simulation"] | {"sensitivity": {"popularity_as_taste": [0.25, 1.0], **wrong}},
    }
    results = simrec.run(scenario, data=truth.log, save=False, jobs=1, progress=False)
    worlds, effects = results.manifest["calibration"], results.effects.query("users == 'all'")
    predicted = effects.pivot(index=["arm", "metric"], columns="world", values="difference")
    by_default = {
        n: w for n, w in worlds.items() if w.get("assumption", "popularity_as_taste") == "popularity_as_taste"
    }
    verdicts = verdicts_of(effects[effects["world"].isin(list(by_default))], by_default).set_index(["arm", "metric"])

    rows = truth.effects[truth.effects["metric"].isin(list(OFFLINE))].set_index(["arm", "metric"])
    offline = results.offline.query("users == 'all'").pivot(index="policy", columns="metric", values="value")
    nearest = min(by_default, key=lambda name: abs(worlds[name].get("value", 0.5) - popularity_as_taste))
    columns = {"default": "base", "true popularity_as_taste": nearest}
    for name, world in worlds.items():
        if world.get("assumption") in wrong:
            columns[f"{world['assumption']} too {'high' if world['value'] > world['base'] else 'low'}"] = name
    return pd.DataFrame(
        {
            "family": family,
            "g": popularity_as_taste,
            "truth": rows["difference"],
            "clear": rows["low"] * rows["high"] > 0,
            "verdict": verdicts["verdict"].reindex(rows.index),
            "offline table": [offline[OFFLINE[m]][arm] - offline[OFFLINE[m]]["mostpop"] for arm, m in rows.index],
            **{label: predicted[name].reindex(rows.index) for label, name in columns.items()},
        }
    ).reset_index()


def main(path: str | None = None) -> None:
    tasks = (delayed(study)(*world, seed) for seed, world in enumerate(product(FAMILIES, TRUE_VALUES), start=1))
    effects = pd.concat(Parallel(-1)(tasks), ignore_index=True)
    if path:
        effects.to_csv(path, index=False)
    clear = effects[effects["clear"]]
    guesses = clear.loc[:, "offline table":]
    right = np.sign(guesses).eq(np.sign(clear["truth"]), axis=0).where(guesses.notna()).astype(float)
    print(f"{len(clear)} of {len(effects)} true effects are clearly not 0. Share with the right sign:")
    print(right.agg(["mean", "count"]).T.round(3).to_string())
    commonest = np.sign(clear["truth"]).groupby(clear["metric"]).agg(lambda signs: signs.value_counts().max())
    print(f"Knowing each metric's commonest true sign would give {commonest.sum() / len(clear):.3f}.")
    for key in ("metric", "family", "g", "verdict"):
        print(f"\n{right.groupby(clear[key]).mean().round(2).assign(n=clear[key].value_counts()).to_string()}")
    ratios = guesses.drop(columns="offline table").div(clear["truth"], axis=0).groupby(clear["metric"]).median()
    print(f"\nMedian of predicted / true\n{ratios.round(2).to_string()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
