"""Which arm a run recommends, and how sure that is. An **option** is an arm that a service could adopt as it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from simrec.data.segments import NEW_FOR_ROUNDS
from simrec.ranking import LEAST_TESTED_USERS
from simrec.scenario import Goal, Limit
from simrec.store.results import Results
from simrec.store.verdicts import drawn_effects, failed_checks, judged_effects, misjudged_pair, supports_verdicts
from simrec.store.worlds import BASE_WORLD

_LEAST_LEAD = 0.9  # the share of the drawn worlds in which an option must beat a rival


@dataclass(frozen=True)
class Decision:
    """What follows from a run that compares options."""

    outcome: Literal["sure", "likely", "stay", "none", "no goal", "no value", "untrusted"]
    """An option meets the goal over its whole range (`sure`), or by its central values (`likely`). Otherwise the
    baseline is best (`stay`), or it too breaks a limit (`none`). With `no value`, a metric of the goal has none, and
    with `untrusted` the agents failed their checks."""
    arm: str
    """The option that meets the goal, or else the one that comes nearest. Without a goal, it broadens viewing most."""
    doubtful_limit: Limit | None = None
    """A limit that this option breaks, or else one that it may break."""
    breaks_limit: bool = False
    rivals: tuple[str, ...] = ()
    """The other options that keep the limits as surely, and may be as good."""
    n_draws_met: int = 0
    """In how many of the forecast's worlds the option meets the goal."""
    baseline_keeps_limits: bool = True
    """If it does not, an option need not beat it."""


def options(results: Results) -> list[str]:
    """Return the arms that are compared with the baseline, and that run no A/B test."""
    return [] if results.effects.empty else [arm for arm in results.arms[1:] if not results.simulation.test_in(arm)]


def judged_options(results: Results) -> list[str]:
    """Return the options on which the agents can be trusted. If they fail a check, there are none."""
    if not supports_verdicts(results) or failed_checks(results):
        return []
    return [arm for arm in options(results) if not misjudged_pair(results, arm)]


def breadth_metric(results: Results) -> str:
    """Return the metric that stands for the breadth of viewing. A folder of simrec 0.3.0 lacks the usual one."""
    return "titles_80" if (BASE_WORLD, "all", "titles_80") in results.levels.index else "consumed_coverage"


def judged_segments(results: Results) -> list[str]:
    """Return the segments of a run that have enough agents to judge by."""
    return large_segments(results.dataset, results.scenario.world.agents, results.worlds[BASE_WORLD].turnover)


def large_segments(dataset: Mapping[str, Any], n_agents: int | None, turnover: float) -> list[str]:
    """Return the segments with enough agents. `dataset` is a data set's summary, and `turnover` a share per round."""
    if not dataset.get("segments"):
        return []
    n_agents = n_agents or dataset["users"]
    # Agents that are copies of one user count once, as they add nothing about the segment's people.
    sizes = {name: size * min(n_agents / dataset["users"], 1) for name, size in dataset["segments"].items()}
    sizes = {"new": n_agents * (1 - (1 - turnover) ** NEW_FOR_ROUNDS), **sizes}
    return [name for name, size in sizes.items() if size >= LEAST_TESTED_USERS]


def decide(results: Results) -> Decision | None:
    """Return the decision, or None if the run compares no options."""
    if not options(results):
        return None
    arms = judged_options(results)
    effects = judged_effects(results)
    goal = results.simulation.goal
    if not arms or not goal:
        breadth = _rows(effects, breadth_metric(results), arms or options(results))
        return Decision("no goal" if arms else "untrusted", _worst_by_arm(breadth, "difference").idxmax())
    if any(_rows(effects, metric, arms)["difference"].isna().any() for metric in goal.metrics):
        return Decision("no value", arms[0])
    limits = goal.limits(results.glossary, judged_segments(results))
    return _by_goal(results, goal, limits, effects[effects["arm"].isin(arms)])


def _by_goal(results: Results, goal: Goal, limits: list[Limit], effects: pd.DataFrame) -> Decision:
    """Choose the option with the greatest gain among those that surely meet the goal, or else that probably do."""
    arms = list(effects["arm"].unique())
    slacks = _slacks(results, effects, limits)
    gains = _gains(_rows(effects, goal.metric, arms), goal)
    gain = _worst_by_arm(gains, "gain")
    baseline_keeps = bool((_slacks(results, effects.assign(difference=0.0), limits)["slack"] >= 0).all())

    def meeting(slack: str, least_gain: str) -> pd.Index:
        keeps = ~gain.index.isin(slacks.loc[~(slacks[slack] >= 0), "arm"])
        # Where the baseline itself breaks a limit, an option need not beat it.
        return gain.index[keeps & ((_worst_by_arm(gains, least_gain) > 0) | (not baseline_keeps))]

    sure = meeting("least_slack", "least_gain")
    eligible = sure if len(sure) else meeting("slack", "gain")
    arm = gain[eligible].idxmax() if len(eligible) else _nearest(slacks, gain)
    own = slacks[slacks["arm"] == arm].sort_values("slack", kind="stable")
    doubtful = pd.concat([own[own["slack"] < 0], own[~(own["least_slack"] >= 0)]])
    doubtful_limit = limits[doubtful["limit"].iloc[0]] if len(doubtful) else None
    if not len(eligible):
        return Decision("stay" if baseline_keeps else "none", arm, doubtful_limit, bool((own["slack"] < 0).any()))

    drawn = drawn_effects(results)
    drawn_gains = _gains(_rows(drawn, goal.metric, eligible), goal)
    failed_worlds = set(_slacks(results, drawn[drawn["arm"] == arm], limits).query("slack < 0")["world"])
    if baseline_keeps:
        failed_worlds |= set(drawn_gains.query("arm == @arm and not gain > 0")["world"])
    rivals = _rivals(arm, gains[gains["arm"].isin(eligible)], drawn_gains)
    n_met = drawn["world"].nunique() - len(failed_worlds)
    return Decision("sure" if len(sure) else "likely", arm, doubtful_limit, False, rivals, n_met, baseline_keeps)


def _rows(effects: pd.DataFrame, metric: str, arms: Sequence[str], users: str = "all") -> pd.DataFrame:
    return effects[(effects["metric"] == metric) & (effects["users"] == users) & effects["arm"].isin(arms)]


def _worst_by_arm(rows: pd.DataFrame, column: str) -> pd.Series:
    """Return each arm's lowest value over the worlds, or minus infinity if one is missing."""
    return rows[column].fillna(-float("inf")).groupby(rows["arm"], sort=False).min()


def _gains(rows: pd.DataFrame, goal: Goal) -> pd.DataFrame:
    """Add the `gain` toward the goal, and the worse and the better end of its range."""
    ends = goal.good_sign * rows[["low", "high"]]
    return rows.assign(
        gain=goal.good_sign * rows["difference"], least_gain=ends.min(axis=1), most_gain=ends.max(axis=1)
    )


def _slacks(results: Results, effects: pd.DataFrame, limits: Sequence[Limit]) -> pd.DataFrame:
    """Return how far each arm keeps each limit in each world, and at the worse end of its range.

    Both are shares of the baseline's level, so that limits can be compared. A segment without a value has no row.
    """
    frames = [effects[:0].assign(limit=0, slack=0.0, least_slack=0.0)]
    for number, limit in enumerate(limits):
        rows = effects[(effects["metric"] == limit.metric) & (effects["users"] == limit.users)]
        if limit.kind != "max_loss":  # a floor or a ceiling goes by the level that the report shows
            rows = rows.assign(level=results.levels.get((BASE_WORLD, limit.users, limit.metric), float("nan")))
        rows = rows.dropna(subset=["difference", "level"])
        scale = rows["level"].abs().replace(0, 1)
        slack, least_slack = (
            limit.slack(rows["level"], rows[column]) / scale
            for column in ("difference", "low" if limit.good_sign > 0 else "high")
        )
        frames.append(rows.assign(limit=number, slack=slack, least_slack=least_slack))
    return pd.concat(frames, ignore_index=True)


def _nearest(slacks: pd.DataFrame, gain: pd.Series) -> str:
    """Return the option that breaks the limits least, among those with a gain if there are any."""
    merits = pd.DataFrame({"gains": gain > 0, "slack": _worst_by_arm(slacks, "slack").clip(upper=0), "gain": gain})
    return str(merits.fillna(0).sort_values(list(merits), ascending=False, kind="stable").index[0])


def _rivals(arm: str, gains: pd.DataFrame, drawn_gains: pd.DataFrame) -> tuple[str, ...]:
    """Return the options that `arm` does not clearly beat: in the drawn worlds, or else by the intervals."""
    if len(drawn_gains):
        by_world = drawn_gains.pivot(index="world", columns="arm", values="gain")
        is_beaten = by_world.lt(by_world[arm], axis=0).mean() >= _LEAST_LEAD
    else:
        by_world = gains.pivot(index="world", columns="arm")
        is_beaten = by_world["most_gain"].lt(by_world["least_gain"][arm], axis=0).all()
    return tuple(other for other in gains["arm"].unique() if other != arm and not is_beaten[other])
