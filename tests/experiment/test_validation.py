"""The checks of the agents, and the further worlds."""

from dataclasses import replace
from math import inf, log, nan

import numpy as np
import pandas as pd
import pytest
from helpers import events_of, hiding, run, small_scenario
from moving_logs import moving_events, moving_log
from typer.testing import CliRunner

import simrec
from simrec.audience import AudienceSettings
from simrec.audience.fitted.low_rank import DotProduct, LowRankTastes
from simrec.cli import app
from simrec.experiment.validation.agreement import agreement_of, misjudged_pairs
from simrec.experiment.validation.noise import distance_by_chance, paired_check
from simrec.experiment.validation.predictions import predict
from simrec.experiment.validation.steps import Step, steps_in_time
from simrec.models.baselines import MostPop
from simrec.ranking import Query
from simrec.report import write_report
from simrec.report.sections import validation as checks
from simrec.store.checks import CHECKS, Outcome
from simrec.store.verdicts import check_flags, stated_verdicts

QUIET = {"save": False, "jobs": 1, "progress": False}
PROBES = ["random", "mostpop", "recent", "ease", "tail", "next-item"]


@pytest.mark.parametrize(("predicted", "mean_log"), [([0, 1, 2, 3], log(0.8**3 * 0.2) / 4), ([2, 3], log(0.4))])
def test_held_out_checks_worked_by_hand(predicted, mean_log):
    """Two items are equally popular. Each user is 4 times as likely to take their own, and three of the four do."""
    rng = np.random.default_rng(0)
    signs = np.float32([[1], [-1], [1], [-1]])
    biases = np.zeros(2, np.float32)
    tastes = LowRankTastes(signs, 0 * signs, DotProduct(log(2) * signs[:2]), biases, biases)
    known = replace(events_of([[0], [1], [0], [1]], 2), times=np.arange(4.0))
    step = Step(known, Query(np.arange(4), hiding([[]] * 4, 2)), np.array([0, 1, 0, 0]), np.array(predicted))
    own = np.array([[0], [1], [0], [1]])
    lists = {"own": own, "other": 1 - own, "first": 0 * own}
    predictions = predict(tastes, step, AudienceSettings(), list(lists.values()), 1, rng)
    found = agreement_of([step], [predictions], {name: [each] for name, each in lists.items()}, rng)

    def outcome(name):
        return found.checks[name].value, found.checks[name].baseline

    assert outcome("heldout_loglik") == pytest.approx((mean_log, log(0.5)), rel=1e-5)
    assert outcome("heldout_hr")[0] == 1 - 1 / len(predicted)
    assert [each["agents"] for each in found.recalls.values()] == pytest.approx([0.8, 0.2, 0.5], rel=1e-5)
    assert [each["held_out"] for each in found.recalls.values()] == [3 / 4, 1 / 4, 3 / 4]
    assert outcome("policy_rank_tau")[0] == pytest.approx(2 / 6**0.5)
    real = np.array([3.5, 1.5, 3.5])  # half a hit is added to every count
    errors = [np.abs(np.log(expected / real)).mean() for expected in ([3.7, 1.3, 2.5], 2.5)]
    assert outcome("policy_level_error") == pytest.approx(errors, rel=1e-5)


def test_each_step_knows_all_that_came_before_it_and_nothing_else():
    events = moving_events()
    steps = steps_in_time(events, 5, True, np.random.default_rng(0))
    assert [len(step.known) for step in steps] == pytest.approx(12_000 * np.arange(0.8, 0.99, 0.04), abs=1)
    for step in steps:
        assert step.known.times.max() < step.query.times.min()
        assert np.nanmax(step.query.recent_events(3).times - step.query.times[:, None]) < 0
    np.testing.assert_array_equal(np.concatenate([step.chosen for step in steps]), events.items[9600:])


@pytest.mark.parametrize(
    ("real", "expected", "standard_error", "is_misjudged"),
    [
        (2.0, 0.6, 0.05, True),
        (2.0, 0.6, 1.0, False),  # too few hits to tell
        (1.2, 0.9, 0.05, True),  # in the wrong order
        (1.02, 0.98, 0.001, False),  # in the wrong order, but nearly level
        (1.2, 1.6, 0.001, False),
        (1.2, 2.5, 0.05, True),  # in the right order, but twice the real ratio
    ],
)
def test_which_ratios_of_two_policies_recalls_are_misjudged(real, expected, standard_error, is_misjudged):
    found = misjudged_pairs(np.log([real, 1]), np.log([expected, 1]), np.diag([standard_error**2, 0]))
    assert found == [(0, 1)] * is_misjudged


def test_chance_exceeds_the_noise_about_one_time_in_twenty():
    rng = np.random.default_rng(0)
    users = np.arange(400) // 4
    paired = [paired_check(rng.normal(size=100)[users], np.zeros(400), users) for _ in range(400)]
    assert np.mean([abs(each.value) > each.noise for each in paired]) == pytest.approx(0.05, abs=0.03)

    samples = rng.multinomial(500, np.full(50, 0.02), 200)
    noises = [distance_by_chance(np.ones(50), 500, rng) for _ in samples]
    assert np.mean(np.abs(samples / 500 - 0.02).sum(axis=1) / 2 > noises) == pytest.approx(0.07, abs=0.05)


@pytest.mark.parametrize(("noise", "is_poor"), [(0.1, True), (0.34, False), (nan, False), (inf, False)])
def test_a_distance_that_chance_does_not_explain_is_poor_even_if_it_beats_the_baseline(noise, is_poor):
    assert CHECKS["item_popularity"].is_poor(Outcome(0.35, 0.5, noise)) == is_poor


@pytest.mark.parametrize("tastes", ["auto", "item_to_item"])
def test_agents_pass_on_a_log_with_tastes_and_know_nothing_once_its_users_are_shuffled(tastes, quick_runs):
    views = simrec.example_log()
    scenario = {"policies": {"own": {"model": {"name": "ease", "l2": 7}}}, "world": {"tastes": tastes, "taste_dim": 6}}
    real = simrec.validate(scenario, data=views, **QUIET)
    assert set(real.validation["check"]) == set(CHECKS)
    assert list(real.manifest["recalls"]) == ["own", *(f"(probe) {name}" for name in PROBES)]
    assert checks.warnings(real) == []
    shuffled = views.assign(viewer=np.random.default_rng(0).permutation(views["viewer"]))
    one_round = "simulation={rounds: 1, replicates: 1, arms: {own: own}}"
    assert "The agents know no more than popularity" in simrec.summary(run(scenario, one_round, data=shuffled))


def test_the_backtest_notices_a_log_whose_favourites_change_and_the_report_opens_with_it(
    tmp_path, few_figures, brief_taste_fits, quick_runs
):
    views = simrec.example_log().drop(columns="title")
    later = views.index > 0.8 * len(views)
    views.loc[later, "programme"] = "p" + (views["programme"].str[1:].astype(int) % 150 + 1).astype(str)
    views.to_csv(tmp_path / "views.csv", index=False)
    (tmp_path / "s.yaml").write_text("data: {source: views.csv}\npolicies: {mostpop: {model: mostpop}}", "utf-8")
    done = CliRunner().invoke(
        app, ["validate", str(tmp_path / "s.yaml"), "--out", str(tmp_path / "out"), "--jobs", "1"]
    )
    assert "The simulated viewers failed validation" in done.stdout
    stored = pd.read_csv(tmp_path / "out" / "validation.csv")
    assert list(stored) == ["check", "value", "baseline", "noise"]
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert page.index("failed validation") < page.index("no forecast for single items")


def test_in_a_moving_catalogue_the_backtest_beats_the_naive_forecasts_and_churns_as_the_log(brief_taste_fits):
    scenario = {"policies": {"mostpop": {"model": "mostpop"}}, "world": {"taste_dim": 2}}
    found = simrec.validate(scenario, data=moving_log(), **QUIET).validation.set_index("check")
    ratios = found["value"] / found["baseline"]
    assert ratios["backtest_item_shares"] < 0.7
    assert ratios.filter(like="churn").tolist() == pytest.approx([1] * 3, abs=0.25)
    assert found.loc["policy_level_error", "value"] < 0.2


def test_a_policy_is_not_told_which_items_will_be_hits_in_the_held_out_events(monkeypatch, brief_taste_fits):
    fit = MostPop.fit
    n_foreseen = []

    def counting(self, training):
        n_foreseen.append(training.groups.members[training.events.item_counts() == 0, 0].sum())
        fit(self, training)

    monkeypatch.setattr(MostPop, "fit", counting)
    simulation = {"rounds": 2, "replicates": 1, "arms": {"a": "a"}, "sensitivity": {}}
    scenario = {"policies": {"a": {"model": "mostpop"}}, "offline": {"split": "time"}, "simulation": simulation}
    run(scenario, "world.taste_dim=2", data=moving_log())
    assert len(n_foreseen) > 10
    assert not any(n_foreseen)


def test_on_a_real_log_the_agents_judge_the_probes_as_later_events_do(real_data):
    real_data("movietweetings-100k")
    overrides = [
        "data.top_items=150",
        "policies={a: {model: mostpop}}",
        "simulation={rounds: 1, replicates: 1, arms: {a: a}, sensitivity: {}}",
    ]
    results = simrec.run("movietweetings_validation", overrides=overrides, **QUIET)
    found = results.validation.set_index("check")
    assert found.loc["backtest_loglik", "value"] > found.loc["backtest_loglik", "baseline"] + 0.1
    assert found.loc["policy_rank_tau", "value"] >= 0.85
    assert found.loc["policy_level_error", "value"] <= 0.2


@pytest.fixture(scope="module")
def two_arms(small_log):
    scenario = small_scenario(small_log, policies={"mostpop": {"model": "mostpop"}, "ease": {"model": "ease"}})
    scenario["simulation"] |= {"rounds": 2, "arms": {"stay": "mostpop", "to-ease": {1: "mostpop", 2: "ease"}}}
    return scenario


@pytest.fixture(scope="module")
def varied(two_arms, tmp_path_factory):
    """A run in four worlds. Of its report's figures, only the one that compares them is drawn."""
    worlds = "{popularity_as_taste: [0.3, 1], list_share: 0.6, tastes: item_to_item}"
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
    assert "Brackets cover chance and every assumption that was tried." in page
    assert (varied.folder / "figures" / "effects_by_world.png").exists()
    assert list(pd.read_parquet(varied.folder / "events")["world"].unique()) == list(varied.manifest["calibration"])


@pytest.mark.parametrize("check", ["heldout_loglik", "user_clusters"])
def test_a_failed_check_withholds_only_the_verdicts_that_rest_on_it(varied, check):
    passing = varied.validation.query("check == 'user_activity'")
    failing = pd.DataFrame({"check": [check], "value": 0.5, "baseline": 0.5, "noise": 0.01})
    results = replace(varied, validation=pd.concat([passing, failing]), manifest=varied.manifest | {"misjudged": []})
    assert check_flags(results) == {"user_activity": "", check: "poor"}
    results = replace(results, verdicts=varied.verdicts.assign(verdict="unclear"))
    is_withheld = stated_verdicts(results).set_index(["users", "metric"])["verdict"].sort_index() == "withheld"
    found = [
        is_withheld.loc[[key]].all() for key in (("all", "taste_ndcg"), ("all", "agg_div"), ("long_tail", "agg_div"))
    ]
    assert found == [check == "heldout_loglik", False, check == "user_clusters"]


def test_verdicts_and_checks_are_stored_whole(varied):
    loaded = simrec.load(varied.folder)
    pd.testing.assert_frame_equal(loaded.verdicts, varied.verdicts)
    pd.testing.assert_frame_equal(loaded.validation, varied.validation)
    assert loaded.scenario == varied.scenario
