"""The report's opening sentences, computed from the results."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from simrec.dynamics import ALL_METRICS
from simrec.report import evidence
from simrec.report.breadth import unbroadened
from simrec.report.changes import Change, changes_by_arm
from simrec.report.intervals import signed_range
from simrec.report.tables import policy_means
from simrec.scenario import SimulationSettings
from simrec.store import BASE_WORLD, Results, WorldRecord
from simrec.store.verdicts import supports_verdicts

ONE_WORLD = "Only one world was run, so no assumption was varied."
SUBJECTS = {name: metric.headline for name, metric in ALL_METRICS.items() if metric.headline}


@dataclass(frozen=True)
class Finding:
    arm: str
    plan: str
    sentences: dict[str, list[str]]
    """By heading: the gains, wider lists that are no gain, the costs, what depends, and what is unclear."""


def introduction(results: Results, marks: str = "") -> str:
    simulation = results.scenario.simulation
    if simulation is None:
        return "This scenario has no simulation. The offline table shows one round of lists, not what follows them."
    if results.effects.empty and results.failed_arms:
        return f"No arms are compared, as {', '.join(results.failed_arms)} failed."
    if results.effects.empty and simulation.rounds == 1:
        return "This run checks the agents against the log, and compares no arms."
    if results.effects.empty:
        return f"There is one arm, {simulation.baseline}, so there is nothing to compare it with."
    first, last = simulation.first_effect_round, simulation.rounds
    window = f"averaged over rounds {first} to {last}" if first < last else f"in round {last}"
    window += f" (a round is {simulation.round_in_words})" if simulation.round else ""
    chance = (
        f"{marks or 'Brackets give'} the 95% interval of each change, over {simulation.replicates} replicates."
        if simulation.replicates > 1
        else "With one replicate there are no intervals, and any change may be chance."
    )
    if not marks and simulation.replicates > 1 and len(results.worlds) > 1:
        chance = f"Each world has {simulation.replicates} replicates."
    if simulation.replicates == 2:
        chance += " That is too few replicates to show any but the steadiest effects; run four or more."
    baseline = f"{simulation.baseline} ({describe_arm(simulation, simulation.baseline)})"
    return f"Each arm is compared with the arm {baseline}, {window}. {chance}"


def offline_leaders(results: Results) -> list[str]:
    """Which policy leads on each main metric. Random lists would lead on most, and serve no one."""
    scenario, k = results.scenario, results.scenario.offline.main_k
    choosing = scenario.has_sweep and not results.offline_valid.empty
    if not evidence.can_compare(results, k) or not evidence.can_compare(results, k, validation=choosing):
        return []
    means = policy_means(results.offline_valid if choosing else results.offline, k)
    means = means.loc[[name for name, policy in scenario.policies.items() if not policy.model.is_random]]
    said = []
    for metric in ("hr", "agg_div", "eoe", *(("rsp", "reo") if scenario.compares_groups else ())):
        values, better = means[metric].dropna(), ALL_METRICS[metric].better
        if values.nunique() > 1:
            best, worst = (values.max(), values.min()) if better == "higher" else (values.min(), values.max())
            leaders, last = (", ".join(values.index[values == end]) for end in (best, worst))
            said.append(
                f"{ALL_METRICS[metric].label} at k = {k}{', on validation events,' * choosing} is best with {leaders} "
                f"({best:.3f}) and worst with {last} ({worst:.3f})."
                + (" Only a simulation can say whether consumption would broaden too." if metric == "agg_div" else "")
            )
    return said


def describe_arm(simulation: SimulationSettings, arm: str) -> str:
    (_, first), *switches = sorted(simulation.arms[arm].items())
    if not switches:
        return f"{first} throughout"
    return first + "".join(f", then {policy} from round {number}" for number, policy in switches)


def worlds_tried(results: Results) -> str:
    """Say which assumptions were varied, and what the verdicts mean."""
    values: dict[str, set[Any]] = {}
    for world in results.worlds.values():
        if variation := world.variation:
            values.setdefault(variation.key, {variation.base_value}).add(variation.value)
    if not supports_verdicts(results):
        one_world = "" if values else f" {ONE_WORLD}"
        return f"No effect gets a verdict, as {evidence.why_no_verdicts(results)}.{one_world}"
    if not values:
        return (
            f"{ONE_WORLD} An effect is clear if it is more than chance in this world, and may still vanish or turn "
            "around in another. Name others in simulation.sensitivity."
        )
    lists = (f"{key} at {', '.join(map(_value, sorted(tried, key=_value_order)))}" for key, tried in values.items())
    return (
        f"The worlds tried have {'; '.join(lists)}. An effect holds if it is clear and has one sign in all of them, "
        "depends if an assumption changes that, and is otherwise unclear."
    )


def arm_findings(results: Results) -> list[Finding]:
    """Return what each arm gains and costs. The main metrics get a sentence each, and the other costs share one."""
    if results.effects.empty or not supports_verdicts(results):
        return []
    return [
        Finding(arm, describe_arm(results.simulation, arm), _sentences(results, changes))
        for arm, changes in changes_by_arm(results).items()
        if not results.simulation.test_in(arm)  # its groups are what matters, and have a finding of their own
    ]


def _sentences(results: Results, changes: dict[str, Change]) -> dict[str, list[str]]:
    worlds = results.worlds
    sure = "Holds" if len(worlds) > 1 else "Clear"
    headings = (f"{sure}: gains", f"{sure}: lists only", f"{sure}: costs", "Depends", "Unclear")
    sentences: dict[str, list[str]] = {heading: [] for heading in headings}
    goal = results.simulation.goal
    main = [
        metric
        for metric in dict.fromkeys([*SUBJECTS, *((goal.metric, *goal.max_loss) if goal else ())])
        if metric in changes and changes[metric].by_world["difference"].notna().all()
    ]
    for metric in main:
        change = changes[metric]
        subject = SUBJECTS.get(metric, results.scenario.glossary[metric].label)
        if change.verdict == "depends":
            sentences["Depends"].append(f"{subject} {_dependence(change, worlds)}.")
        elif change.verdict == "unclear":
            sentences["Unclear"].append(f"{subject} {_doubt(change)}.")
        elif change.signs[BASE_WORLD] != _good_sign(results, metric):
            sentences[f"{sure}: costs"].append(f"{subject} {_certainty(change)}.")
        elif metric == "agg_div" and change.signs[BASE_WORLD] > 0 and (objection := unbroadened(changes)):
            sentences[f"{sure}: lists only"].append(f"{subject} {_certainty(change)}, but {objection}.")
        else:
            sentences[f"{sure}: gains"].append(f"{subject} {_certainty(change)}.")

    others = [change for metric, change in changes.items() if metric not in main]
    for verdict, costs in _other_costs(results, others).items():
        if verdict in ("holds", "clear"):
            sentences[f"{sure}: costs"].append(f"{'; '.join(costs)}.")
        else:
            sentences[verdict.capitalize()].append(f"Clear costs in some worlds only: {'; '.join(costs)}.")
    return {heading: said for heading, said in sentences.items() if said}


def _good_sign(results: Results, metric: str) -> int:
    """Return 1 if a rise is a gain, -1 if a fall is, and 0 if neither. The scenario's goal has the last word."""
    goal = results.simulation.goal
    if goal and metric == goal.metric:
        return -1 if goal.lowest else 1
    return {"higher": 1, "lower": -1, "neither": 0}[results.scenario.glossary[metric].better]


def _other_costs(results: Results, changes: list[Change]) -> dict[str, list[str]]:
    """Return a clause for each change that is a clear cost in some world, by its verdict."""
    costs: dict[str, list[str]] = {}
    for change in changes:
        is_cost = change.signs * _good_sign(results, change.metric) < 0
        if not is_cost.any():
            continue
        if is_cost.all():
            size = change.movement()
        else:
            worst = change.by_world["difference"][is_cost].abs().idxmax()
            size = f"{change.size(worst)} {'in the base world' if worst == BASE_WORLD else f'with {worst}'}"
        costs.setdefault(change.verdict, []).append(f"{results.scenario.glossary[change.metric].label} {size}")
    return costs


def _dependence(change: Change, worlds: dict[str, WorldRecord]) -> str:
    clauses = []
    for key, break_even in change.verdicts[["assumption", "break_even"]].itertuples(index=False):
        own = {name: each.variation for name, each in worlds.items() if each.variation and each.variation.key == key}
        at = {next(iter(own.values())).base_value: BASE_WORLD} | {world.value: name for name, world in own.items()}
        values = sorted(at, key=_value_order)
        steps = ", ".join(f"{change.size(at[value])} at {_value(value)}" for value in values)
        if pd.notna(break_even):
            steps += f"; break-even near {break_even:.2g}"
        elif unsure := [_value(value) for value in values if not change.signs[at[value]]]:
            steps += f"; within chance at {', '.join(unsure)}"
        clauses.append(f"{key} ({steps})")
    return f"depends on {', and on '.join(clauses)}"


def _doubt(change: Change) -> str:
    signs = change.signs
    elsewhere = f" with {', '.join(signs.index[signs == 0])}" if signs[BASE_WORLD] else ""
    interval = change.interval().in_brackets(change.decimals, change.unit)
    return f"changes by {change.size()}{interval}, which may be chance{elsewhere}"


def _certainty(change: Change) -> str:
    if len(change.by_world) == 1:
        return change.movement() + change.interval().in_brackets(change.decimals, change.unit)
    sizes = [change.interval(world).mean for world in change.by_world.index]
    return f"{change.movement()} [{signed_range(min(sizes), max(sizes), change.decimals, change.unit)} over the worlds]"


def _value_order(value: Any) -> Any:
    return value if isinstance(value, int | float) else str(value)


def _value(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    return value if isinstance(value, str) else str(value).lower()
