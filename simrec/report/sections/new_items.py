"""Sentences on whether good new items find an audience. A good one has more appeal than the average item."""

import pandas as pd

from simrec.dynamics.new_items import followed_items, horizon_of
from simrec.report.evidence import ONE_WORLD, why_no_verdicts
from simrec.store import BASE_WORLD, Results
from simrec.store.verdicts import misjudged_pair, supports_verdicts


def new_item_answer(results: Results) -> list[str]:
    """Return an opening and then a sentence for each arm, or nothing if no item arrived."""
    if results.in_world().new_items.empty:
        return []
    if not supports_verdicts(results):
        return [f"Whether good new items find an audience is not judged, as {why_no_verdicts(results)}."]
    items = followed_items(results.new_items, results.simulation.rounds)
    misjudged = [arm for arm in results.arms if misjudged_pair(results, arm)]
    by_arm = items[items["is_good"] & ~items["arm"].isin(misjudged)].groupby("arm", sort=False)
    said = [_arm_sentence(arm, good) for arm, good in by_arm if (good["world"] == BASE_WORLD).any()]
    if not said:
        return ["No new item with more than average appeal arrived early enough to be followed."]
    return [_opening(results, items[items["world"] == BASE_WORLD]), *said]


def _opening(results: Results, items: pd.DataFrame) -> str:
    n_good = items["is_good"].sum() / items.groupby(["arm", "replicate"]).ngroups
    horizon = horizon_of(results.simulation.rounds)
    said = (
        f"Do good new items find an audience? About {n_good:.0f} in each replicate have more appeal than the average "
        f"item, and were followed for {horizon} rounds. One has found its audience once it is consumed as often as the "
        "average item. Whether a gap between two arms is more than chance is under “Every effect”."
    )
    return f"{said} {ONE_WORLD}" if len(results.worlds) == 1 and not results.has_forecast else said


def _arm_sentence(arm: str, good: pd.DataFrame) -> str:
    """Say what share of one arm's good new items find an audience, and how long they wait."""
    by_replicate = good["wait"].notna().groupby([good["world"], good["replicate"]]).mean()
    shares = by_replicate.groupby("world").mean()
    waits = good.loc[good["world"] == BASE_WORLD, "wait"].dropna()
    said = f"Under {arm}, {shares[BASE_WORLD]:.0%} do"
    if len(shares) > 1:
        said += f" [{shares.min():.0%} to {shares.max():.0%} over the worlds]"
    if len(waits):
        said += f"; those that do wait {waits.mean():.1f} rounds on average"
    return f"{said}."
