"""Runs with too few tested users, or with lists that are the whole catalogue, tune nothing and claim nothing."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import events_of, hiding, page_text, run, small_scenario, summary_of, two_camps

import simrec
from simrec.ranking import Holdout
from simrec.report.sections import validation as checks

FM = {"name": "fm", "dim": 4, "epochs": 3}
POLICIES = {"mostpop": {"model": "mostpop"}, "noisy": {"model": FM, "ranker": "gumbel"}}
LOOP = {"rounds": 1, "replicates": 2, "sensitivity": {}, "arms": {"stay": "mostpop", "to-noisy": "noisy"}}


def log_of(histories):
    rows = [(user, item, time) for user, items in enumerate(histories) for time, item in enumerate(items)]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


def run_on(histories, k, simulation=None):
    scenario = small_scenario("views.csv", policies=POLICIES, offline={"k": k}, simulation=simulation)
    return run(scenario, data=log_of(histories))


@pytest.fixture(scope="module")
def one_tested():
    """Only the first of 200 users has more than two events."""
    first, *others = two_camps(200)
    return run_on([first, *(items[:2] for items in others)], 5, LOOP | {"goal": {"highest": "agg_div"}})


@pytest.mark.parametrize(("n_users", "n_hidden", "can_tune"), [(29, 0, False), (30, 4, True), (30, 5, False)])
def test_tuning_needs_thirty_users_whose_list_leaves_something_out(n_users, n_hidden, can_tune):
    holdout = Holdout.of(events_of([[9]] * n_users, 10), hiding([range(n_hidden)] * n_users, 10), k=5)
    assert holdout.can_tune == can_tune


def test_nothing_is_tuned_on_one_user_offline_or_in_the_loop(one_tested):
    fits = one_tested.tuning.query("policy == 'noisy'")
    assert set(fits["arm"].fillna("offline")) == {"offline", "to-noisy"}
    assert fits["epoch_kept"].isna().all()
    assert set(fits["temperature"]) == {1.0}
    said = page_text(one_tested)
    assert said.count("for noisy (offline at k = 5, and in 1 of the loop's rounds)") == 2


def test_nothing_is_claimed_from_one_user(one_tested):
    assert set(one_tested.verdicts["verdict"]) == {"withheld"}
    assert set(checks.check_table(one_tested).loc[["heldout_loglik", "heldout_hr"], ""]) == {"not judged"}
    assert "too few users could be tested. So no option is recommended." in summary_of(one_tested)
    with pytest.raises(simrec.InputError, match="no figure 'frontier'"):
        simrec.figures(one_tested, "frontier")


def test_the_number_of_tested_users_stands_beside_every_offline_table(one_tested):
    assert "Too few users could be tested: 1 of 200" in summary_of(one_tested)
    page = page_text(one_tested)
    assert "against held-out events (1 tested user" in page
    assert sorted(re.findall(r"Offline, lists of 5 \((\d+) tested user", page)) == ["0", "0", "1"]


def test_a_folder_without_the_counts_is_judged_by_its_number_of_test_events(one_tested):
    dataset = {key: value for key, value in one_tested.dataset.items() if not key.endswith("_users")}
    added = ("whole_lists", "checked_users", "tested_after")
    manifest = {key: value for key, value in one_tested.manifest.items() if key not in added}
    stored = replace(
        one_tested, dataset=dataset, manifest=manifest, verdicts=one_tested.verdicts.assign(verdict="holds")
    )
    page = page_text(stored)
    assert "(at most 1 tested user, too few to judge by)" in page
    assert "] holds" not in page and "withheld" in page


def test_lists_with_room_for_all_that_is_left_are_the_whole_catalogue():
    """Each of 40 users has 5 of 12 items. Four are hidden at the test, so a list of 8 takes all the others."""
    rng = np.random.default_rng(0)
    histories = [rng.permutation(12)[:5] for _ in range(40)]
    whole = run_on(histories, 8)
    assert set(whole.offline.query("users == 'all' and metric == 'hr'")["value"]) == {1.0}
    assert "Offline at k = 8, every list is the whole catalogue" in summary_of(whole)
    assert "no recommender is called best" in summary_of(whole)

    # In the loop all five are hidden, so it is a list of 7 that takes the rest.
    in_loop = run_on(histories, 3, LOOP | {"k": 7})
    assert "the loop, at k = 7, every list is the whole catalogue" in summary_of(in_loop)
    assert set(in_loop.verdicts["verdict"]) == {"withheld"}
    assert "Lists of 3, against held-out events (40 tested users)" in page_text(in_loop)


def test_a_log_of_one_item_can_be_simulated(small_log):
    simulation = {"rounds": 1, "replicates": 1, "arms": {"stay": "mostpop"}}
    scenario = {"policies": {"mostpop": {"model": "mostpop"}}, "simulation": simulation}
    results = run(scenario, data=pd.read_csv(small_log).assign(item="a"))
    assert results.levels["base", "all", "top10_share"] == 1


def test_a_tiny_log_still_gives_its_offline_table():
    said = summary_of(run_on([np.roll(range(10), user)[:5] for user in range(12)], 10))
    assert "test events (12 tested users, too few to judge by; every list is the whole catalogue)" in said
