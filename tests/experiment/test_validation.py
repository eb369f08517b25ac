"""The checks of the agents, and the further worlds."""

from dataclasses import astuple
from math import log

import numpy as np
import pandas as pd
import pytest
from helpers import events_of, hiding, run, small_scenario
from typer.testing import CliRunner

import simrec
from simrec.audience.fitted.low_rank import DotProduct, LowRankTastes
from simrec.cli import app
from simrec.experiment.validation.agreement import held_out_agreement
from simrec.report import checks, write_report

QUIET = {"save": False, "jobs": 1, "progress": False}


def test_held_out_checks_worked_by_hand():
    """The user has had item 0, then 3. Agents weigh items 1 to 3 as 1 : 2 : 5, and popularity as 3 : 2 : 1."""
    vectors = np.log(np.float32([[9], [1], [2], [5]]))
    tastes = LowRankTastes(np.ones((3, 1), "f"), np.zeros((3, 1), "f"), DotProduct(vectors), np.zeros(4, "f"))
    train = events_of([[0], [1, 2, 3, 1, 2], [1, 1, 1, 2]], 4)
    test = events_of([[3], [], []], 4)
    lists = {"right": np.array([[3, -1]]), "near": np.array([[2, 3]]), "wrong": np.array([[1, 2]])}
    found = held_out_agreement(tastes, train, test, np.array([0]), hiding([[0]], 4), lists, 1, np.random.default_rng(0))
    assert astuple(found.checks["heldout_loglik"]) == pytest.approx((log(5 / 8), log(1 / 6)), rel=1e-5)
    assert astuple(found.checks["heldout_hr"]) == (1, 0)
    assert [each["agents"] for each in found.recalls.values()] == pytest.approx([5 / 8, 7 / 8, 3 / 8], rel=1e-5)
    assert astuple(found.checks["policy_rank_tau"]) == pytest.approx((2 / 6**0.5, -2 / 6**0.5))


@pytest.mark.parametrize("tastes", ["low_rank", "item_to_item"])
def test_agents_pass_on_a_log_with_tastes_and_know_nothing_once_its_users_are_shuffled(tastes):
    views = simrec.example_log()
    scenario = {
        "policies": {name: {"model": name} for name in ("mostpop", "ease", "random")},
        "world": {"tastes": tastes},
    }
    real = simrec.validate(scenario, data=views, **QUIET)
    assert list(real.validation["check"]) == list(checks.CHECKS)
    assert checks.warnings(real) == []
    shuffled = views.assign(viewer=np.random.default_rng(0).permutation(views["viewer"]))
    assert "The agents know no more than popularity" in simrec.summary(
        simrec.validate(scenario, data=shuffled, **QUIET)
    )


def test_the_backtest_notices_a_log_whose_favourites_change_and_the_report_opens_with_it(tmp_path):
    views = simrec.example_log().drop(columns="title")
    later = views.index > 0.8 * len(views)
    views.loc[later, "programme"] = "p" + (views["programme"].str[1:].astype(int) % 150 + 1).astype(str)
    views.to_csv(tmp_path / "views.csv", index=False)
    (tmp_path / "s.yaml").write_text("data: {source: views.csv}\npolicies: {mostpop: {model: mostpop}}", "utf-8")
    done = CliRunner().invoke(
        app, ["validate", str(tmp_path / "s.yaml"), "--out", str(tmp_path / "out"), "--jobs", "1"]
    )
    assert "no forecast for single items" in " ".join(done.stdout.split())
    stored = pd.read_csv(tmp_path / "out" / "validation.csv")
    assert list(stored) == ["check", "value", "baseline"]
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert page.index("no forecast for single items") < page.index('id="tables"')


def test_on_a_real_log_tastes_beat_popularity(real_data):
    real_data("movietweetings-100k")
    overrides = [
        "policies={a: {model: mostpop}}",
        "simulation={rounds: 1, replicates: 1, arms: {a: a}, sensitivity: {}}",
    ]
    results = simrec.run("movietweetings_validation", overrides=overrides, **QUIET)
    value, baseline = results.validation.set_index("check").loc["heldout_loglik"]
    assert value > baseline + 0.1


@pytest.fixture(scope="module")
def two_arms(small_log):
    scenario = small_scenario(small_log, policies={"mostpop": {"model": "mostpop"}, "ease": {"model": "ease"}})
    scenario["simulation"] |= {"rounds": 2, "arms": {"stay": "mostpop", "to-ease": {1: "mostpop", 2: "ease"}}}
    return scenario


@pytest.fixture(scope="module")
def varied(two_arms, tmp_path_factory):
    """A run in four worlds. Of its report's figures, only the one that compares them is drawn."""
    worlds = "{popularity_as_taste: [0.5, 1], list_share: 0.6, tastes: item_to_item}"
    overrides = [f"simulation.sensitivity={worlds}", "simulation.goal={highest: agg_div}"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simrec.api.running.write_report", lambda *_: None)
        results = run(two_arms, *overrides, out=tmp_path_factory.mktemp("varied"))

    def draw_one(figures):
        return dict.fromkeys(figures, (b"", b"")) | {"effects_by_world": figures["effects_by_world"]()}

    write_report(results, results.folder, draw_one)
    return results


def test_a_further_world_is_the_run_with_that_setting(varied, two_arms):
    alone = run(two_arms, "world.popularity_as_taste=1")
    within = varied.in_world("popularity_as_taste=1")
    np.testing.assert_array_equal(within.rounds["value"], alone.rounds["value"])
    assert not np.array_equal(varied.in_world().rounds["value"], alone.rounds["value"], equal_nan=True)


def test_a_world_that_the_log_rules_out_gives_way_to_a_nearer_one_and_that_is_said(varied):
    base, _, nearer, _ = varied.manifest["calibration"].values()
    assert base["list_share"] < nearer["list_share"] <= base["list_share_limit"] < 0.6
    page = (varied.folder / "report.html").read_text("utf-8")
    assert f"world.list_share {nearer['value']} was tried in place of 0.6" in page
    assert "meets it in every world" in page
    assert (varied.folder / "figures" / "effects_by_world.png").exists()
    assert list(pd.read_parquet(varied.folder / "events")["world"].unique()) == list(varied.manifest["calibration"])


def test_verdicts_and_checks_are_stored_whole(varied):
    loaded = simrec.load(varied.folder)
    pd.testing.assert_frame_equal(loaded.verdicts, varied.verdicts)
    pd.testing.assert_frame_equal(loaded.validation, varied.validation)
    assert loaded.scenario == varied.scenario
