"""The balanced ranker, against a linear program and in whole runs."""

import numpy as np
import pandas as pd
import pytest
from helpers import page_text, run, small_scenario
from scipy.optimize import linprog

import simrec

N_USERS, N_ITEMS, K = 150, 12, 3
SCORES = np.random.default_rng(0).normal(size=(N_USERS, N_ITEMS)) + np.linspace(2, 0, N_ITEMS)
SCORES /= SCORES.std(axis=1, keepdims=True)


def shares_in(lists):
    return np.bincount(lists.ravel(), minlength=N_ITEMS) / lists.size


def test_the_lists_are_nearly_the_best_that_meet_the_target():
    target = np.full(N_ITEMS, 1 / N_ITEMS)
    lists = simrec.balanced_top_k(SCORES, K, target)
    sums = np.vstack([np.kron(np.eye(N_USERS), np.ones(N_ITEMS)), np.tile(np.eye(N_ITEMS), N_USERS)])
    best = -linprog(-SCORES.ravel(), A_eq=sums, b_eq=[*[K] * N_USERS, *target * N_USERS * K], bounds=(0, 1)).fun
    assert np.abs(shares_in(lists) - target).sum() < 0.025
    assert np.take_along_axis(SCORES, lists, axis=1).sum() == pytest.approx(best, rel=0.005)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_a_group_gets_its_share_on_any_scale_of_scores(scale):
    is_rare = np.arange(N_ITEMS)[:, None] >= 9
    lists = simrec.balanced_top_k(scale * SCORES, K, [0.6], members=is_rare)
    assert shares_in(lists)[9:].sum() == pytest.approx(0.6, abs=0.005)


def test_no_user_bears_more_of_the_cost_for_having_small_scores():
    target = np.full(N_ITEMS, 1 / N_ITEMS)
    scales = 2.0 ** np.resize([-8, 0, 8], (N_USERS, 1))
    assert (simrec.balanced_top_k(scales * SCORES, K, target) == simrec.balanced_top_k(SCORES, K, target)).all()


def test_an_unreachable_target_stays_within_the_budget_and_says_so():
    """No item can fill more than one slot of each list."""
    wanted = np.arange(N_ITEMS) == np.argsort(-SCORES, axis=1)[:, [K - 1]]
    with pytest.warns(UserWarning, match="The accuracy budget holds the prices down"):
        lists = simrec.balanced_top_k(SCORES, K, np.eye(N_ITEMS)[-1], wanted=wanted, accuracy_budget=0.1)
    assert 0.9 <= np.take_along_axis(wanted, lists, axis=1).any(axis=1).mean() < 1
    with pytest.warns(UserWarning, match="No prices reach these shares"):
        simrec.balanced_prices(SCORES, K, np.eye(N_ITEMS)[-1])


def test_hidden_items_stay_hidden_and_bad_shares_are_refused():
    hidden = np.where(np.eye(N_ITEMS, dtype=bool)[np.arange(N_USERS) % N_ITEMS], -np.inf, SCORES)
    lists = simrec.balanced_top_k(hidden, K, np.full(N_ITEMS, 1 / N_ITEMS))
    assert np.isfinite(np.take_along_axis(hidden, lists, axis=1)).all()
    with pytest.raises(simrec.InputError, match="a number from 0 to 1 for each item"):
        simrec.balanced_top_k(SCORES, K, [50] * N_ITEMS)


ITEMS = pd.DataFrame({"item": [f"{item:03}" for item in range(60)], "genre": ["News"] * 40 + ["Kids"] * 20})
ITEMS["studio"] = ["A"] * 10 + ["B"] * 20 + ["C"] * 30


def scenario_of(log, **rankers):
    policies = {
        name: {"model": {"name": "ease", "l2": 50}, "ranker": {"name": "balanced", **each}}
        for name, each in rankers.items()
    }
    scenario = small_scenario(log, policies={"mostpop": {"model": "mostpop"}, **policies})
    scenario["data"] |= {"groups": "genre", "providers": "studio"}
    scenario["world"]["turnover"] = 0.0
    scenario["simulation"] |= {"replicates": 1, "arms": {name: name for name in scenario["policies"]}}
    return scenario


@pytest.mark.usefixtures("quick_runs")
def test_items_groups_and_providers_are_balanced_in_the_loop(small_log):
    free = {"accuracy_budget": 0.9}
    scenario = scenario_of(
        small_log,
        items=free,
        groups={"balance": "groups", "target": {"Kids": 0.45}, **free},
        providers={"balance": "providers", "target": "equal", **free},
        tight={"balance": "groups", "target": {"Kids": 1.0}, "accuracy_budget": 0.1},
    )
    results = run(scenario, items=ITEMS)
    last = results.rounds.query("round == 4 and users == 'all'").set_index(["arm", "metric"])["value"]
    assert last["items", "eoe"] < 0.08
    assert last["groups", "slot_share:genre=Kids"] == pytest.approx(0.45, abs=0.02)
    assert results.providers.query("arm == 'providers'")["exposure"].tolist() == pytest.approx([1 / 3] * 3, abs=0.02)

    assert set(results.tuning.query("policy == 'tight'")["bound_reached"]) == {"budget"}
    assert "kept its accuracy_budget, and so fell short of its target, for tight (" in page_text(results)


def test_offline_the_budget_holds_on_validation_events(small_log):
    scenario = scenario_of(small_log, tight={"target": "equal", "accuracy_budget": 0.1})
    scenario["policies"]["plain"] = {"model": scenario["policies"]["tight"]["model"]}
    values = run(scenario, "simulation=null", items=ITEMS).offline_valid.set_index(["metric", "policy"])["value"]
    assert 0.9 <= values["hr", "tight"] / values["hr", "plain"] < 0.95
    assert values["gini", "tight"] < values["gini", "plain"]


def test_a_target_that_the_data_lack_is_refused_before_the_run(small_log):
    scenario = scenario_of(small_log, b={"balance": "groups", "target": {"Kid": 0.3}})
    with pytest.raises(simrec.InputError, match=r"policies\.b\.ranker: target: 'Kid' is not one of the groups.*Kids"):
        run(scenario, items=ITEMS)
