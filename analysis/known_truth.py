"""Check whether simrec, given only a log and the declared shares, predicts the sign of the true effects.

python analysis/known_truth.py [CSV]    also saves every effect there
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from known_worlds import FAMILIES, Truth, truth_of

import simrec
from simrec.store import BASE_WORLD, WorldRecord, verdicts_of

FM = {"name": "fm", "dim": 32}
FM_PR = {"name": "fm-pr", "dim": 16, "l2": 7}
POLICIES = {
    "mostpop": {"model": "mostpop"},
    "fm": {"model": FM},
    "fm-gumbel": {"model": FM, "ranker": "gumbel"},
    "fm-pr": {"model": FM_PR},
    "fm-sr": {"model": FM_PR, "ranker": "gumbel"},
    "ease": {"model": "ease"},
}
PLAN = {"policies": POLICIES, "simulation": {"rounds": 8, "replicates": 4, "arms": {name: name for name in POLICIES}}}
OFFLINE = {"consumption": "hr", "taste_ndcg": "ndcg", "top10_share": "arp", "eoe_taste": "eoe"}
"""Each metric, with the offline one from which a team would guess it."""
TRUE_POPULARITY_AS_TASTE = (0.25, 0.5, 1.0)
TRUE_REPLICATES = 8


def predict(truth: Truth) -> simrec.Results:
    """Run simrec on the true world's log, with the true shares, and with wrong ones in further worlds."""
    sensitivity = {
        "popularity_as_taste": [0.25, 1.0],
        "list_share": [truth.list_share / 2, truth.list_share * 1.5],
        "leave_share": [0.8],
    }
    scenario = PLAN | {
        "world": {"logged_under": "mostpop", "list_share": truth.list_share, "leave_share": truth.leave_share},
        "simulation": PLAN["simulation"] | {"sensitivity": sensitivity},
    }
    return simrec.run(scenario, data=truth.log, save=False, jobs=1, progress=False)


def default_worlds(worlds: dict[str, WorldRecord]) -> dict[str, WorldRecord]:
    """Return the worlds that a run has by default: the base world, and those that vary `popularity_as_taste`."""
    return {
        name: world
        for name, world in worlds.items()
        if not world.variation or world.variation.key == "popularity_as_taste"
    }


def worlds_by_label(worlds: dict[str, WorldRecord], popularity_as_taste: float) -> dict[str, str]:
    """Return the names of the worlds whose predictions are judged, by the label under which they are printed."""
    defaults = default_worlds(worlds)
    assumed = {name: world.variation.value if world.variation else 0.5 for name, world in defaults.items()}
    nearest = min(assumed, key=lambda name: abs(assumed[name] - popularity_as_taste))
    names = {"default": BASE_WORLD, "true popularity_as_taste": nearest}
    for name, world in worlds.items():
        if name not in defaults:
            direction = "high" if world.variation.value > world.variation.base_value else "low"
            names[f"{world.variation.key} too {direction}"] = name
    return names


def study(family: str, popularity_as_taste: float, seed: int) -> pd.DataFrame:
    """Return a row for each arm and metric of one true world, with the true effect and each prediction of it."""
    truth = truth_of(family, popularity_as_taste, PLAN, seed, TRUE_REPLICATES)
    true_effects = truth.effects[truth.effects["metric"].isin(list(OFFLINE))].set_index(["arm", "metric"])

    results = predict(truth)
    worlds = {name: WorldRecord.from_json(stored) for name, stored in results.manifest["calibration"].items()}
    defaults = default_worlds(worlds)
    effects = results.effects.query("users == 'all'")
    verdicts = verdicts_of(effects[effects["world"].isin(list(defaults))], defaults).set_index(["arm", "metric"])
    offline = results.offline.query("users == 'all'").pivot(index="policy", columns="metric", values="value")
    offline_gains = offline - offline.loc["mostpop"]

    table = pd.DataFrame(
        {
            "family": family,
            "g": popularity_as_taste,
            "truth": true_effects["difference"],
            "clear": true_effects["low"] * true_effects["high"] > 0,
            "verdict": verdicts["verdict"].reindex(true_effects.index),
            "offline table": [offline_gains.loc[arm, OFFLINE[metric]] for arm, metric in true_effects.index],
        }
    )
    predicted = effects.pivot(index=["arm", "metric"], columns="world", values="difference")
    for label, name in worlds_by_label(worlds, popularity_as_taste).items():
        table[label] = predicted[name]
    return table.reset_index()


def print_agreement(effects: pd.DataFrame) -> None:
    """Print how often each prediction has the sign of a clear true effect, and how large it is beside that."""
    clear = effects[effects["clear"]]
    true_signs = np.sign(clear["truth"])
    guesses = clear.loc[:, "offline table":]
    is_right = np.sign(guesses).eq(true_signs, axis=0).where(guesses.notna()).astype(float)
    print(f"{len(clear)} of {len(effects)} true effects are clearly not 0. Share with the right sign:")
    print(is_right.agg(["mean", "count"]).T.round(3).to_string())

    n_commonest = true_signs.groupby(clear["metric"]).agg(lambda signs: signs.value_counts().max())
    print(f"Knowing each metric's commonest true sign would give {n_commonest.sum() / len(clear):.3f}.")
    for key in ("metric", "family", "g", "verdict"):
        shares = is_right.groupby(clear[key]).mean().round(2)
        print(f"\n{shares.assign(n=clear[key].value_counts()).to_string()}")

    ratios = guesses.drop(columns="offline table").div(clear["truth"], axis=0)
    print(f"\nMedian of predicted / true\n{ratios.groupby(clear['metric']).median().round(2).to_string()}")


def main(path: str | None = None) -> None:
    worlds = enumerate(product(FAMILIES, TRUE_POPULARITY_AS_TASTE), start=1)
    tasks = (delayed(study)(family, popularity_as_taste, seed) for seed, (family, popularity_as_taste) in worlds)
    effects = pd.concat(Parallel(-1)(tasks), ignore_index=True)
    if path:
        effects.to_csv(path, index=False, encoding="utf-8")
    print_agreement(effects)


if __name__ == "__main__":
    main(*sys.argv[1:])
