"""Users without a training event belong to no cluster, and the tables account for them."""

import numpy as np
import pandas as pd
import pytest
from helpers import events_of, run

import simrec
from simrec.data import populations
from simrec.data.clusters import cluster_users
from simrec.report.sections.data import cluster_table

# Item a is the only Blockbuster. It is half of the history of "half", who is therefore Medium Tail.
HISTORIES = {"fan": "a", "other fan": "a", "half": "ab", "rare": "cde"}
SPLIT = {
    "train": pd.DataFrame([(user, i) for user, items in HISTORIES.items() for i in items], columns=["user", "item"]),
    "valid": pd.DataFrame({"user": ["rare"], "item": ["b"]}),
    "test": pd.DataFrame({"user": ["half", "new"], "item": ["c", "a"]}),
}


def test_a_user_without_events_is_only_among_all_users():
    clusters = cluster_users(events_of([[0, 1], []], 2), np.array([0, 2]), 0.6, 0.2)
    assert [name for name, members in populations(clusters) if members[1]] == ["all"]


def test_evaluate_leaves_a_new_users_miss_out_of_the_medium_tail():
    lists = pd.DataFrame({"user": ["half", "new"], "item": ["c", "e"]})
    with pytest.warns(UserWarning, match="too few to judge by"):
        measured = simrec.evaluate(lists, SPLIT, k=1)
    hit_rates = measured.query("metric == 'hr'").set_index("users")["value"]
    assert hit_rates["all"] == 0.5
    assert hit_rates["medium_tail"] == 1


def test_the_cluster_table_accounts_for_every_user():
    results = run({"policies": {"mostpop": {"model": "mostpop"}}, "offline": {"k": 1}}, data=SPLIT)
    assert cluster_table(results.dataset, "user")["Users"].to_dict() == {
        "Short Head": "2 (40%)",
        "Medium Tail": "1 (20%)",
        "Long Tail": "1 (20%)",
        "No history": "1 (20%)",
    }
    assert "new" not in set(results.rankings["user"])
