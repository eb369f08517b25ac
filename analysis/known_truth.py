"""Check whether the forecast contains the true effects, in synthetic worlds whose rules are not simrec's.

python analysis/known_truth.py [FIRST_SEED N_WORLDS]    by default 500 and 36; lower seeds have been seen before

simrec gets each world's log, list share and leave share. It runs once without evidence, and once with a log of random
exposure that has as many rows as the log itself.
"""

import sys
from unittest import mock

import numpy as np
import pandas as pd
from foreign_worlds import EXPLORATION, Truth, truth_of
from joblib import Parallel, delayed

import simrec
from simrec.audience import NoAudienceError
from simrec.models import MostPopSettings
from simrec.policy import PolicySettings

POLICIES = ["ease", "ease-explore", "ease-no-hits", "random"]
N_ROUNDS = 6
TRUE_REPLICATES = 24  # with fewer, the truth's own noise is as large as a small service's effects
CALLED = 0.9


def forecast(truth: Truth, with_evidence: bool) -> simrec.Results:
    """Run simrec as if MostPop had collected the whole log, or else, as its refusal advises, as if no list had."""
    try:
        return run(truth, with_evidence, logged_under="mostpop")
    except NoAudienceError:
        return run(truth, with_evidence, logged_under="none")


def run(truth: Truth, with_evidence: bool, logged_under: str) -> simrec.Results:
    policies = {
        "mostpop": {"model": "mostpop"},
        "ease": {"model": "ease"},
        "ease-explore": {"model": "ease", "ranker": {"name": "epsilon", "epsilon": EXPLORATION}},
        "ease-no-hits": {"model": "ease", "rules": {"blocked": [str(item) for item in truth.service.hits]}},
        "random": {"model": "random"},
    }
    scenario = {
        "data": {"order": "rows"},
        "policies": policies,
        "world": {"logged_under": logged_under, **truth.shares},
        "evidence": {"random_exposure": truth.shown} if with_evidence else {},
        "simulation": {"rounds": N_ROUNDS, "replicates": 2, "arms": {name: name for name in policies}},
    }
    # The model behind data_quality would take most of the time, and that metric is not judged here.
    with mock.patch("simrec.simulation.final_metrics._REFERENCE", PolicySettings(model=MostPopSettings())):
        return simrec.run(scenario, data=truth.log, save=False, jobs=1, progress=False)


def study(seed: int) -> pd.DataFrame:
    """Return a row for each effect of one world, with and without evidence. A run that is refused has empty ranges."""
    truth = truth_of(seed, POLICIES, N_ROUNDS, TRUE_REPLICATES)
    tables = {}
    for evidence in ("none", "random exposure"):
        tables[evidence] = truth.effects.to_frame("truth")
        try:
            rows = forecast(truth, evidence != "none").forecast.query("users == 'all'")
            tables[evidence] = tables[evidence].join(rows.set_index(["arm", "metric"]))
        except simrec.InputError as error:
            print(f"World {seed}, evidence {evidence}: {error}", flush=True)
    return pd.concat(tables, names=["evidence"]).reset_index().assign(seed=seed, rule=truth.service.rule)


def scores(effects: pd.DataFrame) -> pd.Series:
    """Judge the ranges of one metric, beside someone who knows each policy's true effects in all the other worlds."""
    truth = effects["truth"]
    is_called = (effects["probability_up"] - 0.5).abs() > CALLED - 0.5
    others = [truth[(effects["arm"] == row.arm) & (effects["seed"] != row.seed)] for row in effects.itertuples()]
    low, median, high = np.array([np.quantile(each, [0.05, 0.5, 0.95]) for each in others]).T
    return pd.Series(
        {
            "effects": len(effects),
            "in the range": truth.between(effects["low"], effects["high"]).mean(),
            "median width": (effects["high"] - effects["low"]).median(),
            "called": is_called.mean(),
            "called rightly": (effects["median"] * truth > 0)[is_called].mean(),
            "right sign": (effects["median"] * truth > 0).mean(),
            "median forecast / truth": (effects["median"] / truth).median(),
            "naive: in the range": truth.between(low, high).mean(),
            "naive: median width": np.median(high - low),
            "naive: right sign": (median * truth > 0).mean(),
        }
    )


def print_scores(effects: pd.DataFrame) -> None:
    print(effects.dropna(subset="median").groupby(["evidence", "metric"]).apply(scores).T.round(3).to_string())
    by_evidence = effects.set_index(["metric", "seed", "arm", "evidence"]).eval("high - low").unstack()
    narrowing = (by_evidence["random exposure"] / by_evidence["none"]).groupby("metric").median()
    print("Median width with evidence / without:", narrowing.round(2).to_dict())
    consumption = effects.query("metric == 'consumption'").eval("ratio = median / truth")
    print(f"Consumption, forecast / truth\n{consumption.pivot_table('ratio', 'evidence', 'arm', 'median').round(2)}")


def main(first_seed: int = 500, n_worlds: int = 36) -> None:
    tasks = (delayed(study)(seed) for seed in range(first_seed, first_seed + n_worlds))
    print_scores(pd.concat(Parallel(-1)(tasks), ignore_index=True))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
