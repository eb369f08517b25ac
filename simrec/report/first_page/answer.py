"""The answer of a run that compares options: which to choose, what it gains and costs, and how sure that is."""

from simrec.report.changes import Changes
from simrec.report.first_page.words import limit_in_words, listed, metric_in_words, visits_respond, why_untrusted
from simrec.scenario import Goal
from simrec.store import Results
from simrec.store.decision import Decision, breadth_metric, judged_options, options

_MISJUDGED = "The simulated viewers failed validation: they misjudge every option against the baseline."


def sentences(results: Results, decision: Decision, changes: Changes) -> list[str]:
    """Return two or three sentences, of which the first is the conclusion."""
    if decision.outcome == "untrusted":
        return [why_untrusted(results) or _MISJUDGED, "So no option is recommended."]
    goal = results.simulation.goal
    if goal is None:
        return _trade_off(results, decision.arm, changes)
    if decision.outcome == "no value":
        return ["No option is recommended, as the goal cannot be judged.", "One of its metrics has no value."]
    return [
        _conclusion(results, decision),
        _gains_and_costs(results, goal, decision, changes),
        _certainty(results, goal, decision),
    ]


def _conclusion(results: Results, decision: Decision) -> str:
    baseline = results.simulation.baseline
    unlike = "" if decision.baseline_keeps_limits else f", which {baseline} does not"
    option = (
        "option that could be judged"
        if results.failed_arms or judged_options(results) != options(results)
        else "option"
    )
    return {
        "sure": f"Choose {decision.arm}: it meets the goal{unlike}.",
        "likely": f"Test {decision.arm} before you choose it: it probably meets the goal{unlike}.",
        "stay": f"Keep {baseline}: no other {option} meets the goal.",
        "none": f"No {option} meets the goal.",
    }[decision.outcome]


def _gains_and_costs(results: Results, goal: Goal, decision: Decision, changes: Changes) -> str:
    """Give the change in the goal's metric and in plays. If those are the same, add what a limit or breadth says."""
    other = next((name for name in goal.metrics if name != "consumption"), breadth_metric(results))
    subject = "it" if decision.outcome in ("sure", "likely") else f"the nearest, {decision.arm},"
    changed = _changed(results, decision.arm, [other, "consumption"], changes)
    return f"Against {results.simulation.baseline}, {subject} changes {changed}."


def _changed(results: Results, arm: str, metrics: list[str], changes: Changes) -> str:
    """Return the objects of the verb `changes`, such as `plays by +2% [+1 to +3]`."""
    clauses = []
    for metric in dict.fromkeys(metrics + ["visits"] * visits_respond(results)):
        change = changes.of(arm, metric)
        what = metric_in_words(results, metric)
        clauses.append(f"{what} by {change.text(plain=True) if change else 'an unknown amount'}")
    return f"{', '.join(clauses[:-1])}, and {clauses[-1]}"


def _certainty(results: Results, goal: Goal, decision: Decision) -> str:
    limit = decision.doubtful_limit
    limit_words = limit_in_words(results, limit) if limit else ""
    if decision.outcome in ("stay", "none"):
        if limit and decision.breaks_limit:
            return f"It fails at {limit_words}."
        return f"It does not {'lower' if goal.lowest else 'raise'} {metric_in_words(results, goal.metric)}."
    if decision.outcome == "likely":
        said = f"It may fail at {limit_words}" if limit else "Its gain is not certain"
    elif results.has_forecast or len(results.worlds) > 1:
        said = "That holds over the whole range"
    else:
        said = "That is more than chance, but no assumption was varied"
    if results.has_forecast:
        said += f"; it met the goal with {decision.n_draws_met} of {len(results.manifest['draws'])} simulated audiences"
    if decision.rivals:
        said += f", and {listed(decision.rivals)} may be as good"
    return f"{said}."


def _trade_off(results: Results, broadest: str, changes: Changes) -> list[str]:
    """Without a goal, set the option with the broadest viewing against the one with the most plays."""
    baseline = results.simulation.baseline
    breadth = breadth_metric(results)

    def size(arm: str, metric: str) -> float:
        change = changes.of(arm, metric)
        return change.difference.mean if change else 0.0

    most_played = max(judged_options(results), key=lambda arm: size(arm, "consumption"))
    broadens = size(broadest, breadth) > 0
    adds_plays = size(most_played, "consumption") > 0
    leaders = list(dict.fromkeys([broadest] * broadens + [most_played] * adds_plays)) or [most_played]
    for_breadth = broadest if broadens else baseline
    for_plays = most_played if adds_plays else baseline
    leads = [changes.of(arm, metric) for arm in leaders for metric in (breadth, "consumption")]
    is_sure = all(change and change.sign for change in leads)
    is_sure &= _leads_clearly(results, broadest, breadth, changes) or not broadens
    is_sure &= _leads_clearly(results, most_played, "consumption", changes) or not adds_plays
    hedge = "" if is_sure else "probably "
    plays = metric_in_words(results, "consumption")
    if for_breadth == for_plays:
        conclusion = f"No goal was set, but {for_plays} {hedge}gives both the broadest viewing and the most {plays}."
    else:
        conclusion = (
            f"The trade-off: {for_breadth} {hedge}gives the broadest viewing, and {for_plays} the most {plays}."
        )
    details = [f"{arm} changes {_changed(results, arm, [breadth, 'consumption'], changes)}" for arm in leaders]
    return [conclusion, f"Against {baseline}, {details[0]}.", *(f"The option {each}." for each in details[1:])]


def _leads_clearly(results: Results, leader: str, metric: str, changes: Changes) -> bool:
    """Return whether an option's range lies above that of every other option."""
    own = changes.of(leader, metric)
    others = [changes.of(arm, metric) for arm in judged_options(results) if arm != leader]
    return own is not None and all(own.difference.low > other.difference.high for other in others if other)
