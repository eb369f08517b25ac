import pandas as pd
from helpers import small_scenario

from simrec.report import findings
from simrec.scenario import load_scenario
from simrec.store import COLUMNS, Results

# The baseline's level, then the difference and its interval.
EFFECTS = {
    "consumption": (0.5, -0.05, -0.06, -0.04),
    "taste_ndcg": (0.4, 0.01, -0.01, 0.03),
    "agg_div": (0.07, 0.5, 0.45, 0.55),
    "top10_share": (0.47, -0.08, -0.09, -0.07),
    "eoe": (1.0, 0.25, 0.2, 0.3),
    "data_quality": (0.5, -0.01, -0.015, -0.0001),
}


def results(synthetic=False, taste_gain=0.2, fallback_share=0.2, **changes):
    rounds = [
        ("base", "stay", 1, number, "all", metric, level if number == 4 else 99.0)
        for metric, (level, *_) in EFFECTS.items()
        for number in (3, 4)
    ]
    rounds.append(("base", "to-fm", 1, 4, "all", "fallback_share", fallback_share))
    effects = [("base", "to-fm", "stay", "all", metric, *change) for metric, (_, *change) in EFFECTS.items()]
    return Results(
        load_scenario(small_scenario("views.csv", **changes)),
        {"synthetic": synthetic},
        {"calibration": {"base": {"list_share": 0.25, "taste_gain": taste_gain}}},
        rounds=pd.DataFrame(rounds, columns=COLUMNS["rounds"]),
        effects=pd.DataFrame(effects, columns=COLUMNS["effects"]),
        **dict.fromkeys(set(COLUMNS) - {"rounds", "effects"}),
    )


def test_effects_are_sorted_by_their_good_direction_and_their_interval():
    (finding,) = findings.arm_findings(results())
    assert (finding.arm, finding.plan) == ("to-fm", "mostpop, then fm from round 2")
    assert finding.sentences == {
        "Gains": [
            "The catalogue's coverage in lists rises from 7.0% to 57.0% [+45.0 to +55.0 points].",
            "The top ten's share of consumption falls from 47.0% to 39.0% [-9.0 to -7.0 points].",
        ],
        "Costs": [
            "Consumption falls by 10.0% [-12.0 to -8.0%].",
            "The Error of Exposure rises from 1.00 to 1.25 [+0.20 to +0.30].",
        ],
        "Within chance": ["The lists' match to taste shows no clear change [-2.5 to +7.5%]."],
    }
    assert findings.data_finding(results()).endswith("the log is worse after to-fm (-2.0% [-3.00 to -0.02%]).")


def test_caveats_appear_when_they_apply():
    words = ("synthetic", "is a guess", "no better than popularity", "to-fm (60%)")
    doubtful = " ".join(findings.caveats(results(synthetic=True, taste_gain=0.0, fallback_share=0.6)))
    sound = " ".join(findings.caveats(results(world={"list_share": 0.25})))
    assert [word in doubtful for word in words] == [True] * 4
    assert [word in sound for word in words] == [False] * 4
