"""The report's opening sentences, computed from the results."""

import math
from dataclasses import dataclass
from typing import Any

from simrec.metrics import METRICS
from simrec.report.tables import baseline_levels, overall_effects, policy_means
from simrec.scenario import SimulationSettings
from simrec.store import BASE_WORLD, Results

_SUBJECTS = {
    "consumption": "Consumption",
    "taste_ndcg": "The lists' match to taste",
    "agg_div": "The catalogue's coverage in lists",
    "top10_share": "The top ten's share of consumption",
    "eoe": "The Error of Exposure",
}
_SHARES = ("agg_div", "top10_share")
_SHRUNK = 0.95
_MUCH_FALLBACK = 1 / 3
_LEAST_TASTE_GAIN = 0.01  # nats an event


@dataclass(frozen=True)
class Finding:
    arm: str
    plan: str
    sentences: dict[str, list[str]]
    """By heading: gains, costs, and what is unclear."""


def introduction(results: Results, marks: str = "Brackets hold") -> str:
    simulation = results.scenario.simulation
    if simulation is None:
        return "This scenario has no simulation. The offline table shows one round of lists, not what follows them."
    if results.effects.empty:
        return f"There is one arm, {simulation.baseline}, so there is nothing to compare it with."
    first, last = simulation.first_effect_round, simulation.rounds
    window = f"averaged over rounds {first} to {last}" if first < last else f"in round {last}"
    window += f" (a round is {simulation.round_in_words})" if simulation.round else ""
    chance = (
        f"{marks} the 95% interval of each change, over {simulation.replicates} replicates."
        if simulation.replicates > 1
        else "With one replicate there are no intervals, and any change may be chance."
    )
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


def arm_findings(results: Results) -> list[Finding]:
    simulation = results.scenario.simulation
    if simulation is None or results.effects.empty:
        return []
    levels, findings = baseline_levels(results), []
    for arm, effects in results.effects[results.effects["users"] == "all"].groupby("arm", sort=False):
        sentences: dict[str, list[str]] = {"Gains": [], "Costs": [], "Within chance": [], "Changes": []}
        for effect in effects.set_index("metric").loc[list(_SUBJECTS)].dropna(subset="difference").itertuples():
            metric = effect.Index
            sentences[_verdict(metric, effect)].append(_sentence(metric, effect, levels[metric]))
        filled = {heading: said for heading, said in sentences.items() if said}
        findings.append(Finding(arm, describe_arm(simulation, arm), filled))
    return findings


def data_finding(results: Results) -> str | None:
    """Whether an arm's log trains a better model than the baseline's does."""
    effects = overall_effects(results, "data_quality")
    if effects.empty:
        return None
    level = baseline_levels(results)["data_quality"]
    leads = {
        "Gains": "is better after",
        "Costs": "is worse after",
        "Within chance": "is not clearly changed by",
    }
    arms: dict[str, list[str]] = {}
    for effect in effects.itertuples():
        size = f"{effect.difference / level:+.1%}{_bracket(effect, 100 / level, 1, '%')}"
        lead = leads.get(_verdict("data_quality", effect), "differs after")
        arms.setdefault(lead, []).append(f"{effect.arm} ({size})")
    clauses = [f"{lead} {', '.join(named)}" for lead, named in arms.items()]
    return f"As training data for a later model, the log {'; it '.join(clauses)}."


def caveats(results: Results) -> list[str]:
    """What a reader must know before acting on the findings."""
    said = []
    if results.dataset["synthetic"]:
        said.append("The log is synthetic, so this shows what simrec does, and says nothing about real viewers.")
    world, simulation = results.scenario.world, results.scenario.simulation
    if simulation is None:
        return said
    calibration = results.manifest["calibration"][BASE_WORLD]
    said.append(
        "Intervals cover chance alone, not the assumptions. One that can reverse a verdict is how far popular items "
        f"are liked rather than merely known (world.popularity_as_taste, here {world.popularity_as_taste:g})."
    )
    if world.list_share == "auto":
        said.append(
            f"That {calibration['list_share']:.0%} of consumption comes from the list is a guess, and the size of "
            "every effect on consumption scales with it. Measure it, and set world.list_share."
        )
    on_offer = calibration.get("items_on_offer")
    if on_offer and on_offer[-1] < _SHRUNK * on_offer[0]:
        said.append(
            f"The items on offer fall from {on_offer[0]:,} to {on_offer[-1]:,} over the rounds, as their windows close "
            "and no new ones arrive. That moves every arm's levels, so read the differences between arms."
        )
    fallbacks = results.rounds[(results.rounds["users"] == "all") & (results.rounds["metric"] == "fallback_share")]
    late = fallbacks[fallbacks["round"] >= simulation.first_effect_round].groupby("arm", sort=False)["value"].mean()
    if len(often := late[late > _MUCH_FALLBACK]):
        arms = ", ".join(f"{arm} ({share:.0%})" for arm, share in often.items())
        said.append(f"Many visits got the fallback list, so the model itself was only partly tested in {arms}.")
    if calibration["taste_gain"] < _LEAST_TASTE_GAIN:
        said.append(
            "The agents predict held-out events no better than popularity does, so this run can say little about "
            "personalisation."
        )
    return said


def _verdict(metric: str, effect: Any) -> str:
    if effect.difference == 0 or effect.low <= 0 <= effect.high:
        return "Within chance"
    if math.isnan(effect.low):
        return "Changes"
    return "Gains" if (effect.difference > 0) == (METRICS[metric].better == "higher") else "Costs"


def _sentence(metric: str, effect: Any, level: float) -> str:
    subject, after = _SUBJECTS[metric], level + effect.difference
    moves = "rises" if effect.difference > 0 else "falls"
    if metric in _SHARES:
        change, bracket = f"from {level:.1%} to {after:.1%}", _bracket(effect, 100, 1, " points")
    elif metric == "eoe" or not level:
        change, bracket = f"from {level:.2f} to {after:.2f}", _bracket(effect, 1, 2)
    else:
        change, bracket = f"by {abs(effect.difference) / level:.1%}", _bracket(effect, 100 / level, 1, "%")
    if _verdict(metric, effect) == "Within chance":
        return f"{subject} shows no clear change{bracket}."
    return f"{subject} {moves} {change}{bracket}."


def _bracket(effect: Any, scale: float, decimals: int, unit: str = "") -> str:
    if math.isnan(effect.low):
        return ""
    low, high = effect.low * scale, effect.high * scale
    decimals += any(end and not round(end, decimals) for end in (low, high))  # show on which side of 0 an end is
    return f" [{low:+.{decimals}f} to {high:+.{decimals}f}{unit}]"
