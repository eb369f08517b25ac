"""Sentences on which arm meets the scenario's goal, by the forecast."""

import pandas as pd

from simrec.report.sections.findings.breadth import unbroadened
from simrec.report.sections.findings.changes import changes_by_arm
from simrec.report.selections import drawn_effects, levels_by_world, of_all_users
from simrec.scenario import Goal
from simrec.store import Results

_LEAST_LEAD = 0.9  # the share of the drawn worlds in which an arm must beat a rival


def forecast_outcome(results: Results, goal: Goal, effects: pd.DataFrame) -> list[str]:
    """Name the best arm whose whole range keeps within the limits, or say why there is none.

    Args:
        results: Those of all worlds.
        goal: The scenario's goal.
        effects: The `judged_effects` on all agents, of the arms that can be judged.
    """
    arms = pd.Index(effects["arm"].unique())
    breaks, may_break = (_breaks_a_limit(results, goal, effects, by_range) for by_range in (False, True))
    said = [
        f"A limit {verb} broken by {', '.join(names)}."
        for verb, names in (("is probably", arms[breaks[arms]]), ("may be", arms[may_break[arms] & ~breaks[arms]]))
        if len(names)
    ]
    rows = effects[effects["metric"] == goal.metric]
    sign = -1 if goal.lowest else 1
    all_gains = (sign * rows["difference"]).groupby(rows["arm"]).min()
    gains = all_gains[~may_break]
    if not (gains > 0).any():
        said.append(
            f"No arm meets it, as none that surely keeps within the limits beats {results.simulation.baseline}."
        )
        if ((likely := all_gains[~breaks]) > 0).any():
            said.append(f"By the medians alone, {likely.idxmax()} would.")
        return said
    winner = gains.idxmax()
    if not (sign * rows.loc[rows["arm"] == winner, ["low", "high"]] > 0).all(axis=None):
        return [*said, f"No arm clearly meets it. The best is {winner}, but its range includes no gain."]

    said.append(f"{winner} meets it over the whole range of the forecast.")
    if objection := unbroadened(changes_by_arm(results)[winner]) if goal.highest == "agg_div" else None:
        said.append(f"Its lists cover more of the catalogue, but {objection}.")
    drawn = of_all_users(drawn_effects(results), goal.metric)
    by_world = sign * drawn.pivot(index="world", columns="arm", values="difference")
    leads = by_world[gains.index.drop(winner)].lt(by_world[winner], axis=0).mean()
    if len(rivals := leads.index[leads < _LEAST_LEAD]):
        said.append(f"In some of the drawn worlds, {' or '.join(rivals)} does better.")
    return said


def _breaks_a_limit(results: Results, goal: Goal, effects: pd.DataFrame, by_range: bool) -> pd.Series:
    """Return whether each arm loses too much in some world, by its median or by the worse end of its range."""
    levels = levels_by_world(results)
    is_broken = pd.Series(False, effects.index)
    for metric, share in goal.max_loss.items():
        sign, worse_end = (1, "low") if results.scenario.glossary[metric].better == "higher" else (-1, "high")
        limits = effects["world"].map({world: -share * abs(each[metric]) for world, each in levels.items()})
        gains = sign * effects[worse_end if by_range else "difference"].fillna(effects["difference"])
        is_broken |= (effects["metric"] == metric) & (gains < limits)
    return is_broken.groupby(effects["arm"]).any()
