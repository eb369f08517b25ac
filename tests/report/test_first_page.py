"""Verdicts, the decision and the first page's sentences, on effects that are written by hand."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from helpers import small_scenario

from simrec.report.caveats import caveats
from simrec.report.changes import Changes
from simrec.report.first_page import first_page
from simrec.report.sections.effects import effects_table
from simrec.report.sections.experiments.ab_tests import describe_test
from simrec.report.terminal import terminal_summary
from simrec.scenario import ABTest, load_scenario
from simrec.store import TABLES, Results, Variation, WorldRecord, table, verdicts_of
from simrec.store.decision import decide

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
    "titles_80": (40, 1, 10, 10, 10, 10),
}
CAUTIOUS = EFFECTS | {"consumption": (0.5, 0.001, 0, 0.01, -0.005, 0), "eoe_taste": (1.5, 0.01, *[-0.3] * 4)}


def users_and_metric(key):
    return key if isinstance(key, tuple) else ("all", key)


def results(arms=None, n_worlds=4, synthetic=False, fallback_share=0.2, overrides=(), **changes):
    """Return results with these effects. Only round 4 counts for them, so round 3 has an absurd level."""
    arms = arms or {"to-fm": EFFECTS}
    worlds = dict(list(WORLDS.items())[:n_worlds])
    rounds = []
    effects = []
    for number, world in enumerate(worlds):
        for key, (level, *_) in arms["to-fm"].items():
            rounds += [(world, "stay", 1, n, *users_and_metric(key), level if n == 4 else 99.0) for n in (3, 4)]
        for arm, of_arm in arms.items():
            for key, (_, margin, *differences) in of_arm.items():
                change = differences[number]
                effects.append((world, arm, "stay", *users_and_metric(key), change, change - margin, change + margin))
    rounds.append(("base", "to-fm", 1, 4, "all", "fallback_share", fallback_share))
    frames = {name: table(name, []) for name in TABLES}
    frames["rounds"] = pd.DataFrame(rounds, columns=TABLES["rounds"].column_names)
    frames["effects"] = pd.DataFrame(effects, columns=TABLES["effects"].column_names)
    frames["verdicts"] = verdicts_of(frames["effects"], worlds)
    of_arms = {"stay": "mostpop"} | dict.fromkeys(arms, "fm")
    scenario = small_scenario("views.csv", **changes)
    scenario["simulation"] |= {"arms": of_arms, "replicates": 3}
    scenario = load_scenario(scenario, overrides=overrides)
    dataset = {"synthetic": synthetic, "users": 400, "untrained_test_share": 0.0, "tested_users": {"all": 400}}
    dataset |= {"items": 60, "interactions": 3000, "segments": {"light": 140, "heavy": 120, "age=young": 9}}
    dataset |= {"groups": {}, "dropped": {}, "notes": [], "share_groups": ["genre=News", "genre=Kids"]}
    manifest = {"calibration": {name: world.to_json() for name, world in worlds.items()}, "notes": []}
    return Results(scenario, dataset, manifest, **frames)


def cells_of(found):
    metrics = list(found.effects.query("users == 'all'")["metric"].unique())
    return effects_table(found, Changes(found), metrics)["to-fm"].str.replace("\n", " ").to_dict()


def test_each_effect_holds_depends_or_is_unclear():
    assert cells_of(results()) == {
        "consumption": "-1.0% [-4.2 to +3.2] depends on popularity_as_taste (0 near 0.44)",
        "taste_ndcg": "+2% [-5 to +10] depends on popularity_as_taste",
        "agg_div": "+50 points [+35 to +65] holds: gain",
        "top10_share": "-8.0 points [-9.0 to +0.9] depends on tastes",
        "eoe": "+0.25 [+0.15 to +0.35] holds: COST",
        "eoe_taste": "-0.50 [-0.51 to -0.49] holds: gain",
        "titles_80": "+25% [+22 to +28] holds: gain",
    }


def test_an_effect_that_only_chance_sets_apart_is_unclear_and_one_world_shows_its_interval():
    noisy = {"to-fm": EFFECTS | {"taste_ndcg": (0.4, 0.02, 0.015, 0.021, 0.01, 0.01)}}
    assert results(noisy).verdicts.set_index("metric")["verdict"]["taste_ndcg"] == "unclear"
    opposed = results({"to-fm": EFFECTS | {"eoe": (1.0, 0.02, 0, 0.021, 0, -0.021)}}).verdicts.query("metric == 'eoe'")
    assert opposed["assumption"].tolist() == ["popularity_as_taste", "tastes"]
    cells = cells_of(results(n_worlds=1))
    assert cells["taste_ndcg"] == "+2.5% [-2.5 to +7.5] unclear"
    assert cells["consumption"] == "-1.0% [-1.2 to -0.8] clear: COST"


def test_a_percentage_from_another_world_is_one_of_that_worlds_own_level():
    found = results(n_worlds=2, arms={"to-fm": {"consumption": (0.5, 0.01, -0.05, -0.05)}})
    rounds = found.rounds
    is_other_level = (rounds["world"] != "base") & (rounds["round"] == 4)
    found = replace(found, rounds=rounds.assign(value=rounds["value"].mask(is_other_level, 0.1)))
    assert Changes(found).of("to-fm", "consumption").text() == "-10% [-60 to -8]"


def with_goal(goal, arms=None, **options):
    arms = arms or {"to-fm": EFFECTS, "to-noisy": CAUTIOUS}
    data = {"source": "views.csv", "groups": "genre"}
    return results(arms, overrides=[f"simulation.goal={goal}"], data=data, **options)


@pytest.mark.parametrize(
    ("goal", "outcome", "arm", "said"),
    [
        ("{lowest: eoe_taste, max_loss: {consumption: 0.05}}", "sure", "to-fm", "That holds over the whole range."),
        ("{lowest: eoe_taste, max_loss: {consumption: 0.02}}", "sure", "to-noisy", "Choose to-noisy: it meets the"),
        (
            "{lowest: eoe_taste, max_loss: {consumption: 0.011}}",
            "likely",
            "to-noisy",
            "may fail at losing at most 1.1%",
        ),
        (
            "{lowest: eoe_taste, max_loss: {eoe: 0.1}}",
            "stay",
            "to-fm",
            "It fails at losing at most 10% of the mismatch",
        ),
        ("{highest: consumption}", "stay", "to-noisy", "Keep stay: no other option meets the goal."),
        ("{lowest: top10_share}", "likely", "to-fm", "Its gain is not certain, and to-noisy may be as good."),
        # The baseline is below this floor, so an option meets the goal even though it loses plays.
        ("{at_least: {titles_80: 45}}", "sure", "to-noisy", "meets the goal, which stay does not."),
        ("{at_least: {titles_80: 55}}", "none", "to-noisy", "fails at keeping the breadth of viewing at or above 55."),
        ("{lowest: eoe_taste, at_most: {eoe: 1.2}}", "stay", "to-fm", "at or below 1.2"),
    ],
)
def test_the_answer_names_the_option_that_meets_the_goal_in_every_world(goal, outcome, arm, said):
    found = with_goal(goal)
    assert (decide(found).outcome, decide(found).arm) == (outcome, arm)
    assert said in " ".join(first_page(found).answer)


def everywhere(level, difference, margin=0.001):
    return (level, margin, *[difference] * 4)


WORSE_MATCH = {"taste_ndcg": everywhere(0.4, -0.1)}
BY_SEGMENT = {
    ("light", "consumption"): everywhere(0.4, -0.04),
    ("heavy", "consumption"): everywhere(0.5, 0.02),
    ("age=young", "consumption"): everywhere(0.5, -0.3),
    "play_share:genre=News": everywhere(0.3, -0.06),
    "play_share:genre=Kids": everywhere(0.1, 0.002, margin=0.01),
}


def test_a_limit_on_every_segment_rules_out_an_option_that_suits_the_whole_audience():
    arms = {"to-fm": EFFECTS | BY_SEGMENT}
    assert decide(with_goal("{lowest: eoe_taste, max_loss: {consumption: 0.05}}", arms)).outcome == "sure"
    found = with_goal("{lowest: eoe_taste, max_loss: {consumption: 0.05}, every_segment: true}", arms)
    assert first_page(found).answer[2] == "It fails at losing at most 5% of plays among light viewers."
    # The nine young viewers lose far more, but are too few to judge by.
    lenient = with_goal("{lowest: eoe_taste, max_loss: {consumption: 0.11}, every_segment: true}", arms)
    assert decide(lenient).outcome == "sure"


def test_a_floor_on_a_groups_share_goes_by_the_options_own_level():
    arms = {"to-fm": EFFECTS | BY_SEGMENT}
    goals = [f"{{lowest: eoe_taste, at_least: {{'play_share:genre=News': {floor}}}}}" for floor in (0.23, 0.25)]
    assert [decide(with_goal(goal, arms)).outcome for goal in goals] == ["sure", "stay"]


def test_a_floor_goes_by_the_level_that_the_page_shows_and_not_by_another_worlds():
    found = with_goal("{highest: taste_ndcg, at_least: {consumption: 0.4}}", {"to-fm": EFFECTS | WORSE_MATCH})
    found.rounds.loc[found.rounds.eval("world != 'base' and metric == 'consumption'"), "value"] = 0.3
    page = first_page(found)
    assert (page.answer[0], page.chosen) == ("Keep stay: no other option meets the goal.", "stay")
    assert page.answer[2] == "It does not raise the lists' match to taste."
    assert "simrec tune" in page.next_steps[0]


def test_a_handful_of_newcomers_cannot_rule_out_an_option():
    arms = {"to-fm": EFFECTS | {("new", "consumption"): everywhere(0.5, -0.3)}}
    outcomes = []
    for turnover in (0.005, 0.05):  # about 6 and 57 of the 400 agents are new
        found = with_goal("{lowest: eoe_taste, max_loss: {consumption: 0.05}, every_segment: true}", arms)
        found.manifest["calibration"]["base"] = replace(BASE, turnover=turnover).to_json()
        outcomes.append(decide(found).outcome)
    assert outcomes == ["sure", "stay"]


def test_where_visits_respond_plays_are_per_visit_and_the_visits_are_given_too():
    arms = {"to-fm": EFFECTS | {"visits": everywhere(2.0, 1.0)}}
    said = first_page(with_goal("{lowest: eoe_taste}", arms)).answer[1]
    assert "plays per visit by -1.0% [-4.2 to +3.2], and visits by +50" in said


def test_without_a_goal_a_tie_is_not_called_a_win():
    gains = EFFECTS | {"consumption": everywhere(0.5, 0.05)}
    assert "probably" not in first_page(results({"to-fm": gains})).answer[0]
    assert "probably" in first_page(results({"to-fm": gains, "to-noisy": gains})).answer[0]


def test_the_largest_gains_and_losses_are_named():
    assert first_page(results({"to-fm": EFFECTS | BY_SEGMENT})).outcomes == {
        "Gains": [
            "Plays by heavy viewers: +4.0% [+3.8 to +4.2]",
            "Share of plays for Kids (genre): +0.2 points [-0.8 to +1.2], uncertain",
        ],
        "Losses": [
            "Plays by light viewers: -10.0% [-10.2 to -9.8]",
            "Share of plays for News (genre): -6.0 points [-6.1 to -5.9]",
        ],
    }


def test_the_table_has_each_options_own_values_in_the_users_units():
    table = first_page(with_goal("{lowest: eoe_taste}")).table
    assert table.loc["stay"].tolist() == ["500", "40", "47.0%", "1.50"]
    assert table.loc["to-fm"].tolist() == ["495 [479 to 516]", "50", "39.0%", "1.00"]


def test_without_a_goal_the_answer_is_the_trade_off():
    arms = {
        "to-fm": EFFECTS,
        "to-noisy": EFFECTS | {"consumption": everywhere(0.5, 0.05), "titles_80": everywhere(40, -4)},
    }
    said = first_page(results(arms)).answer
    assert said[0] == "The trade-off: to-fm probably gives the broadest viewing, and to-noisy the most plays."
    assert "to-noisy changes the breadth of viewing by -10" in said[2]


def test_a_failed_check_comes_first_and_no_option_is_recommended():
    found = with_goal("{lowest: eoe_taste}")
    checks = table("validation", [{"check": "policy_rank_tau", "value": 0.2, "baseline": 0.1, "noise": 0.1}])
    page = first_page(replace(found, validation=checks))
    assert page.answer == [
        "The simulated viewers failed validation: they rank recommenders otherwise than real viewers do.",
        "So no option is recommended.",
    ]
    assert page.is_warning and not page.outcomes


def test_an_option_that_the_agents_misjudge_is_left_out():
    found = with_goal("{lowest: eoe_taste}")
    scenario = found.scenario.model_dump()
    scenario["simulation"]["arms"]["to-noisy"] = "noisy"
    found = replace(
        found, scenario=load_scenario(scenario), manifest=found.manifest | {"misjudged": [["mostpop", "fm"]]}
    )
    page = first_page(found)
    assert (page.answer[0], list(page.table.index)) == ("Choose to-noisy: it meets the goal.", ["stay", "to-noisy"])
    assert "misjudge them: to-fm." in page.about_table


def test_many_options_and_notes_still_fit_the_terminal():
    arms = {"to-fm": EFFECTS} | {
        f"{'long-name-' * 5}{n}": EFFECTS | {"eoe_taste": everywhere(1.5, -n / 100)} for n in range(30)
    }
    found = with_goal("{lowest: eoe_taste, max_loss: {consumption: 0.05, eoe: 0.5}}", arms)
    found.manifest["notes"] = ["A note of some length. " * 8] * 9
    lines = terminal_summary(replace(found, folder=Path("runs/a"))).splitlines()
    assert len(lines) <= 25 and max(map(len, lines)) <= 100
    assert lines[-2].startswith("The report has") and lines[-1].startswith("Report: runs")
    assert len(first_page(found).table) == 7


def test_caveats_appear_when_they_apply():
    words = ("synthetic", "is a guess", "was not varied", "to-fm (60%)")
    doubtful = " ".join(caveats(results(n_worlds=1, synthetic=True, fallback_share=0.6)))
    sound = " ".join(
        caveats(results(world={"list_share": 0.25}, overrides=["simulation.uncertain={affinity_as_taste: auto}"]))
    )
    assert [word in doubtful for word in words] == [True] * 4
    assert [word in sound for word in words] == [False] * 4


@pytest.mark.parametrize("stored", ["clear", "holds"])
def test_nothing_holds_in_one_world_whatever_the_stored_table_says(stored):
    one = results(n_worlds=1, overrides=["simulation.goal={lowest: eoe_taste}"])
    assert set(one.verdicts["verdict"]) == {"clear", "unclear"}
    one = replace(one, verdicts=one.verdicts.replace({"verdict": {"clear": stored}}))
    assert cells_of(one)["eoe"].endswith("clear: COST")
    assert first_page(one).answer[2] == "That is more than chance, but no assumption was varied."


def test_a_loss_in_a_metric_of_the_goal_or_of_a_plugin_is_a_cost():
    effects = {name: everywhere(0.4, 0.05) for name in ("blockbuster_share", "diverse_share")}
    own = {"mine": {"name": "some.module.metric", "better": "higher"}}
    goal = "simulation.goal={lowest: blockbuster_share}"
    cells = cells_of(results({"to-fm": effects | {"mine": everywhere(-2.0, -1.0)}}, overrides=[goal], metrics=own))
    assert [cell.rpartition("] ")[2] for cell in cells.values()] == ["holds: COST", "holds", "holds: COST"]


@pytest.mark.parametrize(
    ("breadth", "is_gain"),
    [(everywhere(40, 5), True), (everywhere(40, 1, margin=2), False), ((40, 0.1, 5, 5, -5, 5), False)],
)
def test_wider_lists_are_a_gain_only_if_viewing_broadens(breadth, is_gain):
    found = results({"to-fm": EFFECTS | {"titles_80": breadth}})
    assert cells_of(found)["agg_div"].endswith("gain" if is_gain else "lists only")
    assert first_page(found).only_lists == (
        "" if is_gain else "With to-fm, the lists broaden, but viewing does not clearly."
    )


def test_no_interval_goes_beyond_what_is_possible():
    effects = {
        "agg_div": everywhere(0.07, 0.47, margin=5.97),
        "top10_share": everywhere(0.1, 0.05, margin=0.25),
        "consumption": everywhere(0.5, 0.1, margin=3.0),
    }
    assert cells_of(results({"to-fm": effects}, n_worlds=1)) == {
        "agg_div": "+47 points (too few replicates) unclear",
        "top10_share": "+5 points [-10 to +30] unclear",
        "consumption": "+20% (too few replicates) unclear",
    }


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
    said = describe_test(rows.assign(world="base", metric="consumption"), ABTest(control="a", treatment="b"))
    assert f"would measure {measured:+.1f}%" in said
    assert verdict in said


def test_an_ab_test_shows_no_impossible_interval_either():
    values = pd.Series({"level": 0.9, "measured": 0.01, "true": 0.02, "bias": -0.01})
    rows = pd.DataFrame({"quantity": values.index, "value": values, "low": values - 3, "high": values + 3})
    said = describe_test(rows.assign(world="base", metric="retention"), ABTest(control="a", treatment="b"))
    assert said.count("too few replicates") == 2


@pytest.mark.parametrize(
    ("n_replicates", "margin", "after"),
    [(2, 0.0, " (too few replicates)"), (2, 0.001, " [+6.7 to +6.9]"), (4, 0.0, "")],
)
def test_two_replicates_that_agree_give_no_interval_and_an_exact_change_has_none(n_replicates, margin, after):
    effects = {"top10_share": everywhere(0.4, 0.068, margin)}
    found = results({"to-fm": effects}, n_worlds=1, overrides=[f"simulation.replicates={n_replicates}"])
    assert cells_of(found)["top10_share"] == f"+6.8 points{after} clear: COST"
