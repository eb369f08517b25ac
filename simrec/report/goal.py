"""Which arm meets the scenario's goal."""

import pandas as pd

from simrec.report.breadth import unbroadened
from simrec.report.changes import changes_by_arm
from simrec.report.evidence import why_no_verdicts
from simrec.report.tables import baseline_levels
from simrec.scenario import Goal
from simrec.store import Results
from simrec.store.verdicts import supports_verdicts


def goal_finding(results: Results) -> str | None:
    """Of the arms that keep within the limits in every world, the one that is best in every world."""
    simulation = results.scenario.simulation
    if simulation is None or simulation.goal is None:
        return None
    if results.effects.empty:
        return "The goal needs a second arm."
    goal, effects = simulation.goal, results.effects[results.effects["users"] == "all"]
    said = [f"The goal is the {'lowest' if goal.lowest else 'highest'} {goal.metric}{_limits(goal)}."]
    if not supports_verdicts(results):
        return f"{said[0]} It cannot be judged, as {why_no_verdicts(results)}."
    if len(unknown := effects[effects["metric"].isin([goal.metric, *goal.max_loss]) & effects["difference"].isna()]):
        metric, world = unknown[["metric", "world"]].iloc[0]
        return f"{said[0]} It cannot be judged, as {metric} has no value in the world {world}."
    within, surely_within = _within_limits(results, goal, effects)
    is_varied = len(within) > 1
    scope = "in every world" if is_varied else "in the one world that was run"
    if not is_varied:
        said[0] = said[0].removesuffix(".") + "; no assumption was varied."

    def worlds_in(is_named: pd.Series) -> str:
        return f" ({', '.join(is_named.index[is_named])})" if is_varied else ""

    if not (everywhere := within.all()).all():
        broken = (f"{arm}{worlds_in(~within[arm])}" for arm in everywhere.index[~everywhere])
        said.append(f"A limit is broken by {'; '.join(broken)}.")

    aims = effects[(effects["metric"] == goal.metric) & effects["arm"].isin(everywhere.index[everywhere])]
    aims = aims.assign(gain=aims["difference"] * (-1 if goal.lowest else 1), margin=aims["high"] - aims["difference"])
    gains, margins = (
        aims.pivot(index="world", columns="arm", values=name).reindex(within.index).assign(**{simulation.baseline: 0.0})
        for name in ("gain", "margin")
    )
    best = gains.iloc[:, ::-1].idxmax(axis=1)  # the baseline wins a tie
    if best.nunique() > 1:
        leaders = "; ".join(f"{arm} ({', '.join(best.index[best == arm])})" for arm in best.unique())
        return " ".join([*said, f"No arm meets it in every world. Within the limits, the best is {leaders}."])
    if (winner := best.iloc[0]) == simulation.baseline:
        return " ".join([*said, f"No arm meets it {scope}, as none within the limits beats {winner}."])

    if not (clear := gains[winner] > margins[winner]).all():
        unsure = f"its gain may be chance{worlds_in(~clear)}"
        return " ".join([*said, f"No arm clearly meets it {scope}. The best is {winner}, but {unsure}."])
    said.append(f"{winner} meets it {scope}{' tried' if is_varied else ''}.")
    if goal.highest == "agg_div" and (objection := unbroadened(changes_by_arm(results)[winner])):
        said.append(f"Its lists cover more of the catalogue, but {objection}.")
    rivals = gains.columns[~(gains + margins).lt(gains[winner] - margins[winner], axis=0).all()].drop(winner)
    if len(rivals):
        said.append(f"Its lead over {', '.join(rivals)} may be chance.")
    if not surely_within[winner].all():
        said.append("That it keeps within the limits may be chance.")
    return " ".join(said)


def _limits(goal: Goal) -> str:
    losses = " and ".join(f"{100 * share:g}% of {metric}" for metric, share in goal.max_loss.items())
    return f" that loses at most {losses}" if losses else ""


def _within_limits(results: Results, goal: Goal, effects: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Worlds x arms: by the effect itself, and by the worse end of its interval."""
    worlds = effects["world"].unique()
    levels = pd.DataFrame({world: baseline_levels(results.in_world(world)) for world in worlds}).T
    within = surely_within = pd.DataFrame(True, worlds, effects["arm"].unique())
    for metric, share in goal.max_loss.items():
        sign, worse_end = (1, "low") if results.scenario.glossary[metric].better == "higher" else (-1, "high")
        by_world = effects[effects["metric"] == metric].pivot(index="world", columns="arm").reindex(worlds)
        least = -share * levels[metric].abs()
        within = within & (sign * by_world["difference"]).ge(least, axis=0)[within.columns]
        surely_within = surely_within & (sign * by_world[worse_end]).ge(least, axis=0)[within.columns]
    return within, surely_within
