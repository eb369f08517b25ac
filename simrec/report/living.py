"""New items and providers, in words and tables."""

import pandas as pd

from simrec.dynamics.new_items import followed_items, horizon_of
from simrec.report.evidence import why_no_verdicts
from simrec.report.findings import ONE_WORLD
from simrec.report.tables import grid
from simrec.store import BASE_WORLD, Results
from simrec.store.verdicts import supports_verdicts

_PROVIDERS_SHOWN = 12


def new_item_answer(results: Results) -> list[str]:
    """An opening, and a sentence for each arm."""
    if results.in_world().new_items.empty:
        return []
    if not supports_verdicts(results):
        return [f"Whether good new items find an audience is not judged, as {why_no_verdicts(results)}."]
    n_rounds = results.simulation.rounds
    everywhere, horizon, said = followed_items(results.new_items, n_rounds), horizon_of(n_rounds), []
    items = everywhere[everywhere["world"] == BASE_WORLD]
    for arm, good in everywhere[everywhere["is_good"]].groupby("arm", sort=False):
        shares = good["wait"].notna().groupby([good["world"], good["replicate"]]).mean().groupby("world").mean()
        if BASE_WORLD in shares:
            waits = good.loc[good["world"] == BASE_WORLD, "wait"].dropna()
            wait = f"; those that do wait {waits.mean():.1f} rounds on average" if len(waits) else ""
            spread = f" [{shares.min():.0%} to {shares.max():.0%} over the worlds]" * (len(shares) > 1)
            said.append(f"Under {arm}, {shares[BASE_WORLD]:.0%} do{spread}{wait}.")
    if not said:
        return ["No new item with more than average appeal arrived early enough to be followed."]
    n_good = items["is_good"].sum() / items.groupby(["arm", "replicate"]).ngroups
    return [
        f"Do good new items find an audience? About {n_good:.0f} in each replicate have more appeal than the average "
        f"item, and were followed for {horizon} rounds. One has found its audience once it is consumed as often as the "
        "average item. Whether a gap between two arms is more than chance is among each arm's findings."
        + (f" {ONE_WORLD}" if len(results.worlds) == 1 else ""),
        *said,
    ]


def provider_table(results: Results) -> pd.DataFrame:
    """The biggest providers x arms: the share of list slots, and in brackets that of consumption."""
    rows = results.providers.groupby(["provider", "arm"], sort=False)[["catalogue", "exposure", "consumption"]].mean()
    text = [f"{listed:.1%} ({taken:.1%})".replace("nan%", "-") for _, listed, taken in rows.itertuples(index=False)]
    cells, by_provider = grid(rows.assign(text=text).reset_index(), "provider", "arm"), rows.groupby("provider").mean()
    cells.insert(0, "Share of items", by_provider["catalogue"].map("{:.1%}".format), allow_duplicates=True)
    return cells.loc[by_provider["consumption"].sort_values(ascending=False, kind="stable").index[:_PROVIDERS_SHOWN]]
