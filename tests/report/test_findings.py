"""Verdicts, the goal and the opening sentences, on effects that are written by hand."""

import re
from dataclasses import replace

import pandas as pd
import pytest
from helpers import small_scenario

from simrec.dynamics import ALL_METRICS
from simrec.report.sections import overview
from simrec.report.sections.experiments.ab_tests import describe_test
from simrec.report.sections.findings.arms import arm_findings
from simrec.report.sections.findings.caveats import caveats
from simrec.report.sections.findings.comparison import introduction, worlds_tried
from simrec.report.sections.findings.goal import goal_finding
from simrec.scenario import ABTest, load_scenario
from simrec.store import TABLES, Results, Variation, WorldRecord, table, verdicts_of

BASE = WorldRecord(list_share=0.25, list_share_limit=None, turnover=0.0, replicates=())
WORLDS = {
    "base": BASE,
    "popularity_as_taste=0.25": replace(BASE, variation=Variation("popularity_as_taste", 0.25, 0.5)),
    "popularity_as_taste=1": replace(BASE, variation=Variation("popularity_as_taste", 1.0, 0.5)),
    "tastes=item_to_item": replace(BASE, variation=Variation("tastes", "item_to_item", "low_rank")),
}
# The baseline's level, the margin of each interval, and the difference in each world.
EFFECTS = {
    "consumption": (0.5, 0.001, -0.005, 0.015, -0.02, -0.006),
    "taste_ndcg": (0.4, 0.02, 0.01, 0.021, 0.0, 0.01),
    "agg_div": (0.07, 0.05, 0.5, 0.4, 0.6, 0.5),
    "top10_share": (0.47, 0.01, -0.08, -0.08, -0.08, -0.001),
    "eoe": (1.0, 0.05, 0.25, 0.2, 0.3, 0.25),
    "eoe_taste": (1.5, 0.01, -0.5, -0.5, -0.5, -0.5),
    "consumed_coverage": (0.4, 0.01, 0.1, 0.1, 0.1, 0.1),
}
CAUTIOUS = EFFECTS | {"consumption": (0.5, 0.001, 0, 0.01, -0.005, 0), "eoe_taste": (1.5, 0.01, *[-0.3] * 4)}


def results(arms=None, n_worlds=4, synthetic=False, fallback_share=0.2, overrides=(), **changes):
    """Return results with these effects. Only round 4 counts for them, so round 3 has an absurd level."""
    arms = arms or {"to-fm": EFFECTS}
    worlds = dict(list(WORLDS.items())[:n_worlds])
    rounds = []
    effects = []
    for number, world in enumerate(worlds):
        for metric, (level, *_) in arms["to-fm"].items():
            rounds += [(world, "stay", 1, n, "all", metric, level if n == 4 else 99.0) for n in (3, 4)]
        for arm, of_arm in arms.items():
            for metric, (_, margin, *differences) in of_arm.items():
                change = differences[number]
                effects.append((world, arm, "stay", "all", metric, change, change - margin, change + margin))
    rounds.append(("base", "to-fm", 1, 4, "all", "fallback_share", fallback_share))
    frames = {name: table(name, []) for name in TABLES}
    frames["rounds"] = pd.DataFrame(rounds, columns=TABLES["rounds"].column_names)
    frames["effects"] = pd.DataFrame(effects, columns=TABLES["effects"].column_names)
    frames["verdicts"] = verdicts_of(frames["effects"], worlds)
    scenario = load_scenario(small_scenario("views.csv", **changes), overrides=overrides)
    dataset = {"synthetic": synthetic, "users": 400, "untrained_test_share": 0.0, "tested_users": {"all": 400}}
    manifest = {"calibration": {name: world.to_json() for name, world in worlds.items()}, "notes": []}
    return Results(scenario, dataset, manifest, **frames)


def test_each_effect_holds_depends_or_is_unclear():
    (finding,) = arm_findings(results())
    assert (finding.arm, finding.plan) == ("to-fm", "mostpop, then fm from round 2")
    assert finding.sentences == {
        "Holds: gains": [
            "The catalogue's coverage in lists rises from 7.0% to 57.0% [+40.0 to +60.0 points over the worlds].",
            "The error against taste falls from 1.50 to 1.00 [-0.50 to -0.50 over the worlds].",
        ],
        "Holds: costs": ["The Error of Exposure rises from 1.00 to 1.25 [+0.20 to +0.30 over the worlds]."],
        "Depends": [
            "Consumption depends on popularity_as_taste (+3.0% at 0.25, -1.0% at 0.5, -4.0% at 1; "
            "break-even near 0.44).",
            "The lists' match to taste depends on popularity_as_taste (+5.2% at 0.25, +2.5% at 0.5, +0.0% at 1; "
            "within chance at 0.5, 1).",
            "The top ten's share of consumption depends on tastes (-0.1 points at item_to_item, "
            "-8.0 points at low_rank; within chance at item_to_item).",
        ],
    }


def test_an_effect_that_only_chance_sets_apart_is_unclear_and_one_world_shows_its_interval():
    noisy = {"to-fm": EFFECTS | {"taste_ndcg": (0.4, 0.02, 0.015, 0.021, 0.01, 0.01)}}
    assert results(noisy).verdicts.set_index("metric")["verdict"]["taste_ndcg"] == "unclear"
    opposed = results({"to-fm": EFFECTS | {"eoe": (1.0, 0.02, 0, 0.021, 0, -0.021)}}).verdicts.query("metric == 'eoe'")
    assert opposed["assumption"].tolist() == ["popularity_as_taste", "tastes"]
    (finding,) = arm_findings(results(n_worlds=1))
    assert finding.sentences["Unclear"] == [
        "The lists' match to taste changes by +2.5% [-2.5 to +7.5%], which may be chance."
    ]
    assert finding.sentences["Clear: costs"][0] == "Consumption falls by 1.0% [-1.2 to -0.8%]."


@pytest.mark.parametrize(
    ("goal", "said"),
    [
        ("{lowest: eoe_taste, max_loss: {consumption: 0.05}}", "to-fm meets it in every world tried.$"),
        (
            "{lowest: eoe_taste, max_loss: {consumption: 0.02}}",
            r"broken by to-fm \(popularity_as_taste=1\). to-noisy meets it in every world tried.$",
        ),
        ("{lowest: eoe_taste, max_loss: {consumption: 0.011}}", "to-noisy meets.*within the limits may be chance"),
        ("{lowest: eoe_taste, max_loss: {eoe: 0.1}}", "No arm meets it in every world, as none within the limits"),
        ("{highest: consumption}", r"No arm meets it.*stay .*; to-fm \(popularity_as_taste=0.25\)"),
        ("{lowest: top10_share}", "No arm clearly meets it.*chance \\(tastes=item_to_item\\)"),
        ("{highest: agg_div}", "meets it.*lead over to-.* may be chance"),
    ],
)
def test_the_goal_names_the_arm_that_meets_it_in_every_world(goal, said):
    found = goal_finding(results({"to-fm": EFFECTS, "to-noisy": CAUTIOUS}, overrides=[f"simulation.goal={goal}"]))
    assert pd.Series([found]).str.contains(said).item(), found


def test_caveats_appear_when_they_apply():
    words = ("synthetic", "is a guess", "was not varied", "to-fm (60%)")
    doubtful = " ".join(caveats(results(n_worlds=1, synthetic=True, fallback_share=0.6)))
    sound = " ".join(
        caveats(results(world={"list_share": 0.25}, overrides=["simulation.uncertain={affinity_as_taste: auto}"]))
    )
    assert [word in doubtful for word in words] == [True] * 4
    assert [word in sound for word in words] == [False] * 4


def everywhere(level, difference, margin=0.001):
    return (level, margin, *[difference] * 4)


def sentences_of(effects, **options):
    (finding,) = arm_findings(results({"to-fm": effects}, **options))
    return finding.sentences


@pytest.mark.parametrize("stored", ["clear", "holds"])
def test_nothing_holds_in_one_world_whatever_the_stored_table_says(stored):
    one = results(n_worlds=1, overrides=["simulation.goal={lowest: eoe_taste}"])
    assert set(one.verdicts["verdict"]) == {"clear", "unclear"}
    one = replace(one, verdicts=one.verdicts.replace({"verdict": {"clear": stored}}))
    assert overview.verdict_table(one).loc["eoe", "to-fm"] == "clear"
    assert list(arm_findings(one)[0].sentences) == ["Clear: gains", "Clear: costs", "Unclear"]
    for said in (worlds_tried(one), goal_finding(one)):
        assert "no assumption was varied" in said
        assert not re.search("holds|every world", said)
    assert stored in set(one.verdicts["verdict"])


def test_every_clear_cost_is_told_and_the_lesser_ones_share_a_sentence():
    steps = {"higher": -0.1, "lower": 0.1, "neither": 0.1}
    simulated = [metric for metric in ALL_METRICS.values() if metric.is_simulated]
    said = sentences_of({metric.name: everywhere(0.5, steps[metric.better]) for metric in simulated})
    assert list(said) == ["Holds: costs"]
    *main, others = said["Holds: costs"]
    assert len(main) == len([metric for metric in simulated if metric.headline])
    assert "Niche share falls from 50.0% to 40.0%" in others
    for metric in simulated:
        if not metric.headline:
            assert (metric.label in others) == (metric.better != "neither"), metric.name


def test_a_loss_in_a_metric_of_the_goal_or_of_a_plugin_is_a_cost():
    effects = {
        "blockbuster_share": everywhere(0.4, 0.05),
        "novelty": everywhere(0.9, -0.004),
        "mine": everywhere(-2.0, -1.0),
    }
    goal = "simulation.goal={lowest: blockbuster_share, max_loss: {novelty: 0.5}}"
    own = {"mine": {"name": "some.module.metric", "better": "higher"}}
    assert sentences_of(effects, n_worlds=1, overrides=[goal], metrics=own) == {
        "Clear: costs": [
            "Blockbuster share rises from 40.0% to 45.0% [+4.9 to +5.1 points].",
            "Novelty falls from 0.900 to 0.896 [-0.005 to -0.003].",
            "mine falls from -2.00 to -3.00.",
        ]
    }


def test_a_cost_of_some_worlds_is_told_with_its_worst():
    said = sentences_of({"niche_share": (0.2, 0.001, -0.01, -0.03, 0.02, -0.01)})
    assert said == {
        "Depends": ["Clear costs in some worlds only: Niche share -3.0 points with popularity_as_taste=0.25."]
    }


@pytest.mark.parametrize(
    ("consumed", "gini", "is_gain"),
    [
        (everywhere(0.4, 0.1), everywhere(0.8, -0.1), True),
        (everywhere(1.0, 0.0), everywhere(0.8, -0.1), True),
        (everywhere(1.0, 0.0), everywhere(0.8, 0.0), False),
        (everywhere(0.4, 0.01, margin=0.02), everywhere(0.8, 0.0), False),
        (everywhere(0.4, -0.1), everywhere(0.8, -0.1), False),
        (everywhere(0.4, 0.1), everywhere(0.8, 0.1), False),
        ((0.4, 0.001, 0.1, 0.1, -0.1, 0.1), everywhere(0.8, -0.1), False),
    ],
)
def test_wider_lists_are_a_gain_only_if_consumption_broadens(consumed, gini, is_gain):
    effects = {"agg_div": everywhere(0.1, 0.5), "consumed_coverage": consumed, "consumed_gini": gini}
    said = sentences_of(effects)
    assert ("Holds: gains" in said) == is_gain
    assert ("but consumption did not broaden" in str(said)) != is_gain
    goal = goal_finding(results({"to-fm": effects}, overrides=["simulation.goal={highest: agg_div}"]))
    assert ("but consumption did not broaden" in goal) != is_gain


def test_no_interval_goes_beyond_what_is_possible():
    effects = {
        "agg_div": everywhere(0.07, 0.47, margin=5.97),
        "top10_share": everywhere(0.1, 0.05, margin=0.25),
        "consumption": everywhere(0.5, 0.1, margin=3.0),
    }
    wide = results({"to-fm": effects}, n_worlds=1)
    assert "too few replicates" in introduction(wide)
    assert "too few replicates" not in introduction(results(overrides=["simulation.replicates=4"]))
    assert overview.effects_table(wide)["to-fm"].dropna().to_dict() == {
        "agg_div": "+0.4700 (too few replicates)",
        "consumption": "+0.1000 (too few replicates)",
        "top10_share": "+0.0500 [-0.1000 to +0.3000]",
    }
    assert re.findall(r"\[(.*?)\]", " ".join(arm_findings(wide)[0].sentences["Unclear"])) == [
        "too few replicates for an interval",
        "too few replicates for an interval",
        "-10.0 to +30.0 points",
    ]


@pytest.mark.parametrize(
    ("measured", "true", "verdict"),
    [
        (2, 6, "understates"),
        (-9, -3, "overstates"),
        (4, -4, "wrong sign"),
        (5, 0, "toward b"),
        (5, 5.5, "may be chance"),
    ],
)
def test_an_ab_test_is_judged_against_the_roll_out(measured, true, verdict):
    values = pd.Series({"level": 100, "measured": measured, "true": true, "bias": measured - true})
    rows = pd.DataFrame({"quantity": values.index, "value": values, "low": values - 1, "high": values + 1})
    said = describe_test(rows.assign(world="base", metric="consumption"), ABTest(control="a", treatment="b"), 4)
    assert f"would measure {measured:+.1f}%" in said
    assert verdict in said


def test_an_ab_test_shows_no_impossible_interval_either():
    values = pd.Series({"level": 0.9, "measured": 0.01, "true": 0.02, "bias": -0.01})
    rows = pd.DataFrame({"quantity": values.index, "value": values, "low": values - 3, "high": values + 3})
    said = describe_test(rows.assign(world="base", metric="retention"), ABTest(control="a", treatment="b"), 2)
    assert said.count("too few replicates") == 2


@pytest.mark.parametrize(
    ("n_replicates", "margin", "brackets"),
    [
        (2, 0.0, "too few replicates for an interval"),
        (2, 1e-12, "too few replicates for an interval"),
        (2, 0.001, "+6.7 to +6.9 points"),
        (4, 0.0, "+6.8 to +6.8 points"),
    ],
)
def test_two_replicates_that_agree_give_no_interval(n_replicates, margin, brackets):
    effects = {"top10_share": everywhere(0.4, 0.068, margin)}
    said = sentences_of(effects, n_worlds=1, overrides=[f"simulation.replicates={n_replicates}"])
    assert said == {"Clear: costs": [f"The top ten's share of consumption rises from 40.0% to 46.8% [{brackets}]."]}
