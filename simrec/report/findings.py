"""The report's opening sentences, computed from the results."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from simrec.metrics import METRICS
from simrec.report.tables import baseline_levels, policy_means
from simrec.scenario import SimulationSettings
from simrec.store import BASE_WORLD, Results

SUBJECTS = {
    "consumption": "Consumption",
    "taste_ndcg": "The lists' match to taste",
    "agg_div": "The catalogue's coverage in lists",
    "top10_share": "The top ten's share of consumption",
    "eoe": "The Error of Exposure",
    "eoe_taste": "The error against taste",
    "data_quality": "The log's worth as training data",
    "retention": "Retention",
    "visits": "The number of visits",
    "good_items_found": "The share of good new items that find an audience",
    "provider_gini": "The Gini of providers' exposure",
}
_SHARES = ("agg_div", "top10_share", "retention", "good_items_found")
_DISTANCES = ("eoe", "eoe_taste", "provider_gini")


@dataclass(frozen=True)
class Finding:
    arm: str
    plan: str
    sentences: dict[str, list[str]]
    """By heading: the gains and the costs that hold, what depends, and what is unclear."""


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
        f"{marks or 'Brackets hold'} the 95% interval of each change, over {simulation.replicates} replicates."
        if simulation.replicates > 1
        else "With one replicate there are no intervals, and any change may be chance."
    )
    if not marks and simulation.replicates > 1 and len(results.manifest["calibration"]) > 1:
        chance = f"Each world has {simulation.replicates} replicates."
    baseline = f"{simulation.baseline} ({describe_arm(simulation, simulation.baseline)})"
    return f"Each arm is compared with the arm {baseline}, {window}. {chance}"


def offline_leaders(results: Results) -> list[str]:
    """Which policy leads on each main metric. Random lists would lead on most, and serve no one."""
    scenario, k = results.scenario, results.scenario.offline.main_k
    choosing = scenario.has_sweep and not results.offline_valid.empty
    means = policy_means(results.offline_valid if choosing else results.offline, k)
    means = means.loc[[name for name, policy in scenario.policies.items() if policy.model.name != "random"]]
    said = []
    for metric in ("hr", "agg_div", "eoe", *(("rsp", "reo") if scenario.compares_groups else ())):
        values, better = means[metric].dropna(), METRICS[metric].better
        if values.nunique() > 1:
            best, worst = (values.max(), values.min()) if better == "higher" else (values.min(), values.max())
            leaders, last = (", ".join(values.index[values == end]) for end in (best, worst))
            said.append(
                f"{METRICS[metric].label} at k = {k}{', on validation events,' * choosing} is best with {leaders} "
                f"({best:.3f}) and worst with {last} ({worst:.3f})."
            )
    return said


def describe_arm(simulation: SimulationSettings, arm: str) -> str:
    (_, first), *switches = sorted(simulation.arms[arm].items())
    if not switches:
        return f"{first} throughout"
    return first + "".join(f", then {policy} from round {number}" for number, policy in switches)


def worlds_tried(results: Results) -> str:
    values: dict[str, set[Any]] = {}
    for name, world in results.manifest["calibration"].items():
        if name != BASE_WORLD:
            values.setdefault(world["assumption"], {world["base"]}).add(world["value"])
    if not values:
        return "Only one world was tried, so an effect that holds may still depend on its assumptions."
    lists = (f"{key} at {', '.join(map(_value, sorted(tried, key=_value_order)))}" for key, tried in values.items())
    return (
        f"The worlds tried have {'; '.join(lists)}. An effect holds if it is clear and has one sign in all of them, "
        "depends if an assumption changes that, and is otherwise unclear."
    )


def arm_findings(results: Results) -> list[Finding]:
    if results.effects.empty:
        return []
    levels = {world: baseline_levels(results.in_world(world)) for world in results.manifest["calibration"]}
    verdicts, findings = results.verdicts[results.verdicts["users"] == "all"], []
    for arm, effects in results.effects[results.effects["users"] == "all"].groupby("arm", sort=False):
        if results.simulation.test_in(arm):
            continue  # its groups are what matters, and have a finding of their own
        sentences: dict[str, list[str]] = {"Holds: gains": [], "Holds: costs": [], "Depends": [], "Unclear": []}
        for metric in SUBJECTS:
            by_world = effects[effects["metric"] == metric].set_index("world")
            if len(by_world) and by_world["difference"].notna().all():
                by_world["level"] = [levels[world][metric] for world in by_world.index]
                verdict = verdicts[(verdicts["arm"] == arm) & (verdicts["metric"] == metric)]
                heading, sentence = _judged(metric, by_world, verdict, results.manifest["calibration"])
                sentences[heading].append(sentence)
        filled = {heading: said for heading, said in sentences.items() if said}
        findings.append(Finding(arm, describe_arm(results.simulation, arm), filled))
    return findings


def _judged(metric: str, by_world: pd.DataFrame, verdict: pd.DataFrame, worlds: dict[str, Any]) -> tuple[str, str]:
    """A heading and a sentence."""
    subject, base = SUBJECTS[metric], by_world.loc[BASE_WORLD]
    if metric in _SHARES:
        scales, decimals, unit = 100.0, 1, " points"
    elif metric in _DISTANCES or not by_world["level"].all():
        scales, decimals, unit = 1.0, 2, ""
    else:
        scales, decimals, unit = 100 / by_world["level"], 1, "%"
    changes = by_world[["difference", "low", "high"]].mul(scales, axis=0)
    is_clear = by_world["low"] * by_world["high"] > 0

    if verdict["verdict"].iloc[0] == "depends":
        clauses = []
        for key, break_even in verdict[["assumption", "break_even"]].itertuples(index=False):
            own = {name: world for name, world in worlds.items() if world.get("assumption") == key}
            at = {next(iter(own.values()))["base"]: BASE_WORLD} | {world["value"]: name for name, world in own.items()}
            values = sorted(at, key=_value_order)
            steps = ", ".join(f"{changes['difference'][at[v]]:+.{decimals}f}{unit} at {_value(v)}" for v in values)
            if pd.notna(break_even):
                steps += f"; break-even near {break_even:.2g}"
            elif unsure := [_value(value) for value in values if not is_clear[at[value]]]:
                steps += f"; within chance at {', '.join(unsure)}"
            clauses.append(f"{key} ({steps})")
        return "Depends", f"{subject} depends on {', and on '.join(clauses)}."

    low, high = changes.loc[BASE_WORLD, ["low", "high"]]
    beside = "" if pd.isna(low) else f" [{_span(low, high, decimals, unit)}]"
    if verdict["verdict"].iloc[0] == "unclear":
        elsewhere = f" with {', '.join(is_clear.index[~is_clear])}" if is_clear[BASE_WORLD] else ""
        change = f"{changes['difference'][BASE_WORLD]:+.{decimals}f}{unit}{beside}"
        return "Unclear", f"{subject} changes by {change}, which may be chance{elsewhere}."
    if len(by_world) > 1:
        beside = f" [{_span(changes['difference'].min(), changes['difference'].max(), decimals, unit)} over the worlds]"
    level, after = base["level"], base["level"] + base["difference"]
    change = {" points": f"from {level:.1%} to {after:.1%}", "": f"from {level:.2f} to {after:.2f}"}.get(
        unit, f"by {abs(changes['difference'][BASE_WORLD]):.1f}%"
    )
    is_gain = (after > level) == (METRICS[metric].better == "higher")
    return (
        f"Holds: {'gains' if is_gain else 'costs'}",
        f"{subject} {'rises' if after > level else 'falls'} {change}{beside}.",
    )


def _span(low: float, high: float, decimals: int, unit: str) -> str:
    decimals += any(end and not round(end, decimals) for end in (low, high))  # show on which side of 0 an end is
    return f"{low:+.{decimals}f} to {high:+.{decimals}f}{unit}"


def _value_order(value: Any) -> Any:
    return value if isinstance(value, int | float) else str(value)


def _value(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    return value if isinstance(value, str) else str(value).lower()
