"""Plain words for what several parts of the first page mention."""

from collections.abc import Sequence

from simrec.metrics import Metric
from simrec.report import evidence
from simrec.scenario import Goal, Limit
from simrec.store import BASE_WORLD, Results
from simrec.store.checks import CHECKS
from simrec.store.verdicts import failed_checks, supports_verdicts

_MOST_NAMES = 3
_MOST_LIMITS = 2
_SEGMENTS = {"new": "new viewers", "light": "light viewers", "heavy": "heavy viewers"}


def listed(names: Sequence[str]) -> str:
    """Return names as in a sentence, such as `a, b and c`. Of many, the last are only counted."""
    if len(names) > _MOST_NAMES:
        names = [*names[: _MOST_NAMES - 1], f"{len(names) - _MOST_NAMES + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def segment_in_words(segment: str) -> str:
    """Return a segment for a reader, such as `viewers with region North` for `region=North`."""
    return _SEGMENTS.get(segment) or f"viewers with {segment.replace('=', ' ', 1)}"


def level_in_words(metric: Metric, value: float) -> str:
    """Return a value of a metric. A share is a percentage."""
    if metric.unit.change_in == "points":
        return f"{value:.1%}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def visits_respond(results: Results) -> bool:
    """Return whether a policy can change how often agents visit. Plays per visit are then not all of the plays."""
    return (BASE_WORLD, "all", "visits") in results.levels.index


def metric_in_words(results: Results, metric: str) -> str:
    """Return a metric as the object of a verb, such as `plays` or `the breadth of viewing`."""
    if metric == "consumption":
        return "plays per visit" if visits_respond(results) else "plays"
    return "visits" if metric == "visits" else f"the {results.glossary[metric].in_plain_words}"


def limit_in_words(results: Results, limit: Limit) -> str:
    """Return a limit so that it can follow `while`, such as `losing at most 2% of plays`."""
    metric = results.glossary[limit.metric]
    if limit.kind != "max_loss":
        value = f"{100 * limit.value:g}%" if metric.unit.change_in == "points" else f"{limit.value:g}"
        subject = "plays per visit" if limit.metric == "consumption" else f"the {metric.in_plain_words}"
        return f"keeping {subject} {'at or above' if limit.kind == 'at_least' else 'at or below'} {value}"
    said = f"losing at most {100 * limit.value:g}% of {metric_in_words(results, limit.metric)}"
    return said if limit.users == "all" else f"{said} among {segment_in_words(limit.users)}"


def goal_in_words(results: Results, goal: Goal) -> str:
    """Return the goal as a noun phrase, such as `the highest share of titles listed, while losing at most 2%...`."""
    glossary = results.glossary
    said = f"the {'lowest' if goal.lowest else 'highest'} {glossary[goal.metric].in_plain_words}"
    if goal.metric == "consumption" and visits_respond(results):
        said += " per visit"
    limits = goal.limits(glossary, segments=())
    if len(limits) > _MOST_LIMITS:
        return f"{said} within {len(limits)} limits"
    if limits:
        said += " while " + " and ".join(limit_in_words(results, limit) for limit in limits)
    return f"{said} in every segment" if goal.every_segment else said


def why_untrusted(results: Results) -> str | None:
    """Return a sentence on why nothing may be concluded from the simulation, or None if something may."""
    if not supports_verdicts(results):
        return f"This run has too little to go on: {evidence.why_no_verdicts(results)}."
    if failed := failed_checks(results):
        return f"The simulated viewers failed validation: they {CHECKS[failed[0]].failure}."
    return None
