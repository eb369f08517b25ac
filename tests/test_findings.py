"""Verdicts, the goal and the opening sentences, on effects that are written by hand."""

import pandas as pd
import pytest
from helpers import small_scenario

from simrec.report import findings
from simrec.report.caveats import caveats
from simrec.report.goal import goal_finding
from simrec.scenario import load_scenario
from simrec.store import COLUMNS, Results, table, verdicts_of

WORLDS = {
    "base": {"list_share": 0.25},
    "popularity_as_taste=0.25": {"assumption": "popularity_as_taste", "value": 0.25, "base": 0.5},
    "popularity_as_taste=1": {"assumption": "popularity_as_taste", "value": 1.0, "base": 0.5},
    "tastes=item_to_item": {"assumption": "tastes", "value": "item_to_item", "base": "low_rank"},
}
# The baseline's level, the margin of each interval, and the difference in each world.
EFFECTS = {
    "consumption": (0.5, 0.001, -0.005, 0.015, -0.02, -0.006),
    "taste_ndcg": (0.4, 0.02, 0.01, 0.021, 0.0, 0.01),
    "agg_div": (0.07, 0.05, 0.5, 0.4, 0.6, 0.5),
    "top10_share": (0.47, 0.01, -0.08, -0.08, -0.08, -0.001),
    "eoe": (1.0, 0.05, 0.25, 0.2, 0.3, 0.25),
    "eoe_taste": (1.5, 0.01, -0.5, -0.5, -0.5, -0.5),
}
CAUTIOUS = EFFECTS | {"consumption": (0.5, 0.001, 0, 0.01, -0.005, 0), "eoe_taste": (1.5, 0.01, *[-0.3] * 4)}


def results(arms=None, n_worlds=4, synthetic=False, fallback_share=0.2, overrides=(), **changes):
    worlds, rounds, effects = dict(list(WORLDS.items())[:n_worlds]), [], []
    for number, world in enumerate(worlds):
        rounds += [
            (world, "stay", 1, n, "all", m, e[0] if n == 4 else 99.0) for m, e in EFFECTS.items() for n in (3, 4)
        ]
        for arm, of_arm in (arms or {"to-fm": EFFECTS}).items():
            for metric, (_, margin, *differences) in of_arm.items():
                change = differences[number]
                effects.append((world, arm, "stay", "all", metric, change, change - margin, change + margin))
    rounds.append(("base", "to-fm", 1, 4, "all", "fallback_share", fallback_share))
    tables = {name: table(name, []) for name in COLUMNS}
    tables |= {
        name: pd.DataFrame(rows, columns=COLUMNS[name]) for name, rows in (("rounds", rounds), ("effects", effects))
    }
    tables["verdicts"] = verdicts_of(tables["effects"], worlds)
    scenario = load_scenario(small_scenario("views.csv", **changes), overrides=overrides)
    return Results(scenario, {"synthetic": synthetic}, {"calibration": worlds}, **tables)


def test_each_effect_holds_depends_or_is_unclear():
    (finding,) = findings.arm_findings(results())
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
    (finding,) = findings.arm_findings(results(n_worlds=1))
    assert finding.sentences["Unclear"] == [
        "The lists' match to taste changes by +2.5% [-2.5 to +7.5%], which may be chance."
    ]
    assert finding.sentences["Holds: costs"][0] == "Consumption falls by 1.0% [-1.2 to -0.8%]."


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
    sound = " ".join(caveats(results(world={"list_share": 0.25})))
    assert [word in doubtful for word in words] == [True] * 4
    assert [word in sound for word in words] == [False] * 4
