"""Sentences on which arm meets the scenario's goal."""

import pandas as pd

from simrec.report.evidence import NO_TASTES, why_no_verdicts
from simrec.report.sections.findings.breadth import unbroadened
from simrec.report.sections.findings.changes import changes_by_arm
from simrec.report.sections.findings.forecast_goal import forecast_outcome
from simrec.report.selections import levels_by_world
from simrec.scenario import Goal
from simrec.store import Results
from simrec.store.verdicts import judged_effects, misjudged_pair, supports_verdicts, unsupported_metrics


def goal_finding(results: Results) -> str | None:
    """Say which arm keeps within the goal's limits and is best in every world. Return None without a goal."""
    simulation = results.scenario.simulation
    if simulation is None or simulation.goal is None:
        return None
    if results.effects.empty:
        return "The goal needs a second arm."
    goal = simulation.goal
    effects = judged_effects(results).query("users == 'all'")
    if reason := _why_not_judged(results, goal, effects):
        return f"{_statement(goal)}. It cannot be judged, as {reason}."
    misjudged = [arm for arm in effects["arm"].unique() if misjudged_pair(results, arm)]
    effects = effects[~effects["arm"].isin(misjudged)]
    if effects.empty:
        return f"{_statement(goal)}. It cannot be judged, as the agents misjudge the policy of every arm."

    is_varied = len(results.worlds) > 1 or results.has_forecast
    said = [f"{_statement(goal)}." if is_varied else f"{_statement(goal)}; no assumption was varied."]
    if misjudged:
        said.append(f"The agents misjudge the policies of {', '.join(misjudged)}, so only the other arms are judged.")
    if results.has_forecast:
        return " ".join(said + forecast_outcome(results, goal, effects))
    within, surely_within = _within_limits(results, goal, effects)
    breakers = [f"{arm}{_worlds_where(~within[arm])}" for arm in within.columns if not within[arm].all()]
    if breakers:
        said.append(f"A limit is broken by {'; '.join(breakers)}.")
    gains, margins = _gains(goal, effects, within, simulation.baseline)
    said += _outcome(results, goal, gains, margins, surely_within)
    return " ".join(said)


def _statement(goal: Goal) -> str:
    """Return the goal as a sentence without its full stop."""
    said = f"The goal is the {'lowest' if goal.lowest else 'highest'} {goal.metric}"
    if goal.max_loss:
        losses = [f"{100 * share:g}% of {metric}" for metric, share in goal.max_loss.items()]
        said += f" that loses at most {' and '.join(losses)}"
    return said


def _why_not_judged(results: Results, goal: Goal, effects: pd.DataFrame) -> str | None:
    if not supports_verdicts(results):
        return why_no_verdicts(results)
    if {goal.metric, *goal.max_loss} & set(unsupported_metrics(results)):
        return NO_TASTES
    unknown = effects[effects["metric"].isin([goal.metric, *goal.max_loss]) & effects["difference"].isna()]
    if unknown.empty:
        return None
    metric, world = unknown[["metric", "world"]].iloc[0]
    return f"{metric} has no value in the world {world}"


def _within_limits(results: Results, goal: Goal, effects: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return whether each arm (columns) keeps within the limits in each world (rows).

    The first table goes by the effect itself, and the second by the worse end of its interval.
    """
    worlds = effects["world"].unique()
    levels = pd.DataFrame(levels_by_world(results)).T.loc[worlds]
    within = pd.DataFrame(True, worlds, effects["arm"].unique())
    surely_within = within.copy()
    for metric, share in goal.max_loss.items():
        higher_is_better = results.scenario.glossary[metric].better == "higher"
        sign = 1 if higher_is_better else -1
        worse_end = "low" if higher_is_better else "high"
        by_world = effects[effects["metric"] == metric].pivot(index="world", columns="arm").reindex(worlds)
        least = -share * levels[metric].abs()
        within = within & (sign * by_world["difference"]).ge(least, axis=0)[within.columns]
        surely_within = surely_within & (sign * by_world[worse_end]).ge(least, axis=0)[within.columns]
    return within, surely_within


def _gains(goal: Goal, effects: pd.DataFrame, within: pd.DataFrame, baseline: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each arm's gain toward the goal (columns) in each world (rows), and the margins of their intervals.

    The arms are those that keep within the limits in every world, and last the baseline.
    """
    eligible = within.columns[within.all()]
    rows = effects[(effects["metric"] == goal.metric) & effects["arm"].isin(eligible)]

    def by_world_and_arm(values: pd.Series) -> pd.DataFrame:
        table = rows.assign(value=values).pivot(index="world", columns="arm", values="value").reindex(within.index)
        table[baseline] = 0.0
        return table

    sign = -1 if goal.lowest else 1
    return by_world_and_arm(sign * rows["difference"]), by_world_and_arm(rows["high"] - rows["difference"])


def _outcome(
    results: Results, goal: Goal, gains: pd.DataFrame, margins: pd.DataFrame, surely_within: pd.DataFrame
) -> list[str]:
    """Name the arm that meets the goal, with any doubts about it, or say why none does."""
    best = gains.iloc[:, ::-1].idxmax(axis=1)  # reversed, so that the baseline wins a tie
    if best.nunique() > 1:
        leaders = "; ".join(f"{arm}{_worlds_where(best == arm)}" for arm in best.unique())
        return [f"No arm meets it in every world. Within the limits, the best is {leaders}."]
    winner = best.iloc[0]
    is_varied = len(gains) > 1
    scope = "in every world" if is_varied else "in the one world that was run"
    if winner == results.simulation.baseline:
        return [f"No arm meets it {scope}, as none within the limits beats {winner}."]
    is_clear = gains[winner] > margins[winner]
    if not is_clear.all():
        doubt = f"its gain may be chance{_worlds_where(~is_clear)}"
        return [f"No arm clearly meets it {scope}. The best is {winner}, but {doubt}."]

    said = [f"{winner} meets it {scope} tried." if is_varied else f"{winner} meets it {scope}."]
    objection = unbroadened(changes_by_arm(results)[winner]) if goal.highest == "agg_div" else None
    if objection:
        said.append(f"Its lists cover more of the catalogue, but {objection}.")
    is_clearly_behind = (gains + margins).lt(gains[winner] - margins[winner], axis=0).all()
    rivals = gains.columns[~is_clearly_behind].drop(winner)
    if len(rivals):
        said.append(f"Its lead over {', '.join(rivals)} may be chance.")
    if not surely_within[winner].all():
        said.append("That it keeps within the limits may be chance.")
    return said


def _worlds_where(is_named: pd.Series) -> str:
    """Return some of the worlds in brackets, with a leading space, or nothing if only one world was run."""
    return f" ({', '.join(is_named.index[is_named])})" if len(is_named) > 1 else ""
