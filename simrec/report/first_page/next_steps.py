"""What to do next: the assumption that matters most, and the live test that would settle it."""

import pandas as pd

from simrec.report.first_page.words import metric_in_words
from simrec.report.intervals import Interval
from simrec.store import Results
from simrec.store.decision import Decision
from simrec.store.trial import WANTED_POWER, planned_test
from simrec.store.verdicts import stated_verdicts, supports_verdicts

_ASSUMPTIONS = {
    "popularity_as_taste": "how far hits are liked rather than merely known",
    "affinity_as_taste": "how much people really differ in taste",
    "position_discount": "how much the first places of a list matter",
    "list_share": "how many plays begin on the list",
    "leave_share": "how many visits end without a play",
    "turnover": "how fast the audience changes",
    "tastes": "what kind of tastes people have",
}


def sentences(results: Results, decision: Decision) -> list[str]:
    """Return the steps for the decision's option."""
    if decision.outcome in ("stay", "none") and not _fails_on_plays(results, decision):
        return ["Try other policies, or let simrec tune search for settings that meet the goal."]
    if decision.outcome != "untrusted":
        return [*_assumption(results, decision.arm), *_live_test(results, decision.arm)]
    if not supports_verdicts(results):
        return ["Run it again as the warning under “Caveats” advises."]
    return ["See which checks failed under “Validation”, and run it again with a longer log or other assumptions."]


def _fails_on_plays(results: Results, decision: Decision) -> bool:
    """Return whether an option was rejected for its plays. Only then could a live test of them overturn that."""
    goal = results.simulation.goal
    reason = decision.doubtful_limit if decision.breaks_limit else goal
    return reason is not None and reason.metric == "consumption"


def _assumption(results: Results, arm: str) -> list[str]:
    """Name the assumption that sways the option's plays most."""
    rows = results.forecast if results.has_forecast else stated_verdicts(results)
    rows = rows[(rows["arm"] == arm) & (rows["users"] == "all") & (rows["metric"] == "consumption")]
    keys = rows["assumption"].dropna()
    if keys.empty:
        return []
    key = keys.iloc[0]
    return [f"The assumption that matters most is {_ASSUMPTIONS.get(key) or 'the ' + key.replace('_', ' ')}."]


def _live_test(results: Results, arm: str) -> list[str]:
    """Say how large a test must be, and what it would get wrong."""
    test = planned_test(results.trial, arm)
    if test is None:
        return []
    length = results.simulation.length_in_words(int(test["rounds"]))
    # With world.agents, a share of the agents is not that share of the real audience.
    share = "" if results.scenario.world.agents else f" ({test['share']:.0%})"
    design = f"{arm} on {test['viewers']:,} active viewers{share} for {length}"
    plays = metric_in_words(results, "consumption")
    if test["power"] >= WANTED_POWER:
        change = f"a change of {abs(test['effect']):.1%} in {plays}"
        said = f"A test of {design} would detect {change}, {min(test['power'], 0.99):.0%} of the time."
    else:
        said = f"Even a test of {design} would reliably detect only a change in {plays} above {test['detectable']:.1%}."
    return [said, *_bias(test)]


def _bias(test: pd.Series) -> list[str]:
    if pd.isna(test["bias"]):
        return []
    if not test["bias_low"] * test["bias_high"] > 0:
        return ["Its groups share training data, but no clear bias from that was found."]
    bias = Interval(test["bias"], test["bias_low"], test["bias_high"]).scaled(100).text(1, "+", " points")
    return [f"As its groups share training data, it would be off by {bias}."]
