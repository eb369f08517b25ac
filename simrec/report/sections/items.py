"""The section "Which items gain and lose": the largest changes in exposure under each arm."""

from dataclasses import dataclass

import pandas as pd

from simrec.report.intervals import Interval
from simrec.report.section import Content, PageInput, Section
from simrec.report.tables import ITEM_CLUSTER_LABELS

_MOST_ITEMS = 8


@dataclass(frozen=True)
class _ArmItems:
    """The items that gain and lose most under one arm."""

    arm: str
    sentence: str
    tables: dict[str, pd.DataFrame]
    """By heading."""


def _content(page: PageInput) -> Content | None:
    results = page.results
    if results.exposure.empty or results.catalogue.empty:
        return None
    baseline = results.simulation.baseline
    rows = results.exposure.merge(results.catalogue, on="item").set_index("title")
    before = rows.loc[rows["arm"] == baseline, "exposure"].to_numpy()
    by_arm = rows[rows["arm"] != baseline].groupby("arm", sort=False)
    arms = [_arm_items(arm, items.assign(before=before), baseline) for arm, items in by_arm]
    if not arms:
        return None
    values = {"simulation": results.simulation, "arms": arms}
    return Content("Which items gain and lose", values)


def _arm_items(arm: str, items: pd.DataFrame, baseline: str) -> _ArmItems:
    """Describe one arm. `items` are its rows of `exposure`, with the baseline's exposure as `before`."""
    gainers = items[items["difference"] > 0]
    losers = items[items["difference"] < 0]
    n_unlisted = (items["exposure"] == 0).sum()
    n_unlisted_before = (items["before"] == 0).sum()
    sentence = (
        f"{len(gainers):,} items gain exposure and {len(losers):,} lose some. "
        f"{n_unlisted:,} are in no list, against {n_unlisted_before:,} under {baseline}."
    )
    ends = {
        "Gain most": gainers.nlargest(_MOST_ITEMS, "difference"),
        "Lose most": losers.nsmallest(_MOST_ITEMS, "difference"),
    }
    return _ArmItems(arm, sentence, {heading: _table(end) for heading, end in ends.items() if len(end)})


def _table(items: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each item, with its exposure under the baseline and under the arm."""
    changes = [
        Interval.within(item.difference, item.low, item.high, (-item.before, 1 - item.before))
        for item in items.itertuples()
    ]
    columns = {
        "Cluster": items["item_cluster"].map(ITEM_CLUSTER_LABELS),
        "Baseline": items["before"].map("{:.1%}".format),
        "This arm": items["exposure"].map("{:.1%}".format),
        "Points": pd.Series([change.scaled(100).text(1, "+") for change in changes], items.index),
    }
    return pd.concat(columns, axis=1).rename_axis(None)


SECTION = Section(anchor="items", template="items.html", content=_content)
