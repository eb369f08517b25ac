"""Pages of rows: their lists, the attention that they get, and their plays by row."""

from math import log2

import jsonschema
import numpy as np
import pandas as pd
import pytest
from helpers import result_files, run, small_scenario

import simrec
from simrec.audience import ChoiceRule
from simrec.scenario import load_scenario
from simrec.scenario.json_schema import json_schema

FM = small_scenario("")["policies"]["fm"]["model"]
HITS = {"model": "mostpop", "k": 2}
POLICIES = {
    "ease": {"model": "ease"},
    "today": {"rows": [HITS, {"model": "random", "k": 3}]},
    "personal": {"rows": [HITS, {"model": "ease", "k": 3}]},
    "mixed": {"rows": [{"model": FM, "ranker": "balanced", "k": 2}, {"model": FM, "ranker": "gumbel", "k": 3}]},
}


def scenario_of(log):
    arms = {"today": "today", "personal": "personal", "mixed": {1: "today", 2: "mixed"}, "flat": "ease"}
    simulation = {"rounds": 3, "replicates": 2, "sensitivity": {}, "arms": arms, "impressions": True}
    return small_scenario(log, policies=POLICIES, simulation=simulation, world={"taste_dim": 4})


@pytest.fixture(scope="module")
def results(small_log, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simrec.api.running.write_report", lambda *_: None)
        return run(scenario_of(small_log), out=tmp_path_factory.mktemp("pages"))


def test_a_row_has_its_own_policys_best_items_but_for_those_above_it(small_log):
    scenario = scenario_of(small_log)
    page = simrec.recommend(scenario, "personal").groupby("user")["item"].agg(list)
    alone = simrec.recommend(scenario, "ease", k=5).groupby("user")["item"].agg(list)
    log = pd.read_csv(small_log, dtype=str)
    by_popularity = log["item"].value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    for user, had in log.groupby("user")["item"].agg(set).items():
        hits = [item for item in by_popularity if item not in had][:2]
        assert page[user] == hits + [item for item in alone[user] if item not in hits][:3]


def test_attention_falls_down_the_page_and_along_each_row():
    choice = ChoiceRule(None, np.zeros(1), 1.0, position_discount=2.0, layout=(2, 3))
    second, third = 1 / log2(3) ** 2, 1 / 4
    assert choice.attention(5) == pytest.approx([1, second, second, second * second, second * third])


def test_no_item_is_twice_on_a_page(results):
    shown = pd.read_parquet(results.folder / "impressions")
    assert not shown.duplicated(["arm", "replicate", "visit", "item"]).any()
    assert set(shown.groupby(["arm", "replicate", "visit"]).size()) == {5}


def test_plays_by_row_agree_with_the_events_and_add_up(results):
    events = pd.read_parquet(results.folder / "events").query("replicate == 1 and round == 3")
    values = results.rounds.query("replicate == 1 and round == 3 and users == 'all'").set_index(["arm", "metric"])[
        "value"
    ]
    for arm, first_row in (("personal", 2), ("flat", 5)):
        ranks = events.loc[events["arm"] == arm, "rank"]
        shares = [(ranks <= first_row).mean(), (ranks > first_row).mean(), ranks.isna().mean()]
        by_row = values[arm][["row_plays:1", "row_plays:2", "row_plays:browsing"]]
        assert by_row.tolist() == pytest.approx([share * values[arm, "consumption"] for share in shares])


def test_a_better_row_takes_some_of_its_plays_from_elsewhere(results):
    effects = results.effects.query("arm == 'personal' and users == 'all'").set_index("metric")["difference"]
    assert effects["row_plays:2"] > effects["consumption"] > 0


def test_a_page_is_stored_and_continued(results, small_log, no_report):
    assert simrec.load(results.folder).scenario.policies == load_scenario(scenario_of(small_log)).policies
    before = result_files(results.folder)
    for checkpoint in sorted((results.folder / "work").iterdir())[::2]:
        checkpoint.unlink()
    run(scenario_of(small_log), out=results.folder)
    assert result_files(results.folder) == before
    jsonschema.validate({"data": {"source": "a.csv"}, "policies": POLICIES}, json_schema())


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("simulation.k=4", "simulation.k: is less than the 5 items of the page 'today'"),
        ("policies.today.model=ease", "a page has only the key rows"),
        ("policies.today.rows=[{model: ease}]", r"policies\.today\.rows\.0\.k: is required"),
        ("simulation.tests={t: {control: ease, treatment: today}}", "need rows of the same lengths"),
    ],
)
def test_a_mistake_in_a_page_is_named(override, message):
    with pytest.raises(simrec.InputError, match=message):
        load_scenario(scenario_of("views.csv"), overrides=[override])
