"""The items that gain and lose exposure under each arm, as tables of text."""

from dataclasses import dataclass

import pandas as pd

from simrec.report.intervals import Interval
from simrec.report.tables import ITEM_CLUSTER_LABELS
from simrec.store import Results

_SHOWN = 8


@dataclass(frozen=True)
class Movers:
    arm: str
    sentence: str
    tables: dict[str, pd.DataFrame]
    """By heading."""


def movers(results: Results) -> list[Movers]:
    if results.exposure.empty or results.catalogue.empty:
        return []
    baseline, found = results.simulation.baseline, []
    rows = results.exposure.merge(results.catalogue, on="item").set_index("title")
    before = rows.loc[rows["arm"] == baseline, "exposure"]
    for arm, items in rows[rows["arm"] != baseline].groupby("arm", sort=False):
        items = items.assign(before=before.to_numpy())
        gainers, losers = items[items["difference"] > 0], items[items["difference"] < 0]
        sentence = (
            f"{len(gainers):,} items gain exposure and {len(losers):,} lose some. {(items['exposure'] == 0).sum():,} "
            f"are in no list, against {(before == 0).sum():,} under {baseline}."
        )
        ends = {
            "Gain most": gainers.nlargest(_SHOWN, "difference"),
            "Lose most": losers.nsmallest(_SHOWN, "difference"),
        }
        found.append(Movers(arm, sentence, {name: _table(end) for name, end in ends.items() if len(end)}))
    return found


def _table(items: pd.DataFrame) -> pd.DataFrame:
    changes = [
        Interval.within(item.difference, item.low, item.high, (-item.before, 1 - item.before))
        for item in items.itertuples()
    ]
    columns = [
        items["item_cluster"].map(ITEM_CLUSTER_LABELS),
        items["before"].map("{:.1%}".format),
        items["exposure"].map("{:.1%}".format),
        pd.Series([change.scaled(100).as_cell(1, "+") for change in changes], items.index),
    ]
    return pd.concat(columns, axis=1, keys=["Cluster", "Baseline", "This arm", "Points"]).rename_axis(None)
