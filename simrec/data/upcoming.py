"""The premieres that an item table announces: items without an event whose first window opens after the log's end."""

import numpy as np
import pandas as pd

from simrec.data import clusters
from simrec.data.groups import members_of, share_members_of
from simrec.data.io import tables
from simrec.data.life_cycles import Upcoming
from simrec.data.settings import DataSettings
from simrec.data.times import Period
from simrec.data.windows import WINDOWS, availability_of


def upcoming_rows(item_table: pd.DataFrame, logged_ids: list[str], period: Period) -> pd.DataFrame:
    """Return the item table's rows of the announced premieres."""
    unlogged = item_table[~item_table.index.isin(logged_ids)]
    if WINDOWS not in item_table or not period.dated:
        return unlogged[:0]
    opens_later = [isinstance(windows, list) and min(windows)[0] > period.end for windows in unlogged[WINDOWS]]
    return unlogged[np.array(opens_later, bool)].sort_index()


def upcoming_of(
    rows: pd.DataFrame,
    groups: clusters.Groups,
    share_groups: clusters.Groups,
    providers: clusters.Providers | None,
    settings: DataSettings,
) -> Upcoming | None:
    """Describe the announced premieres in terms of the logged items' groups and providers. Return None if none is."""
    availability = availability_of(rows, rows.index, dated=True) if len(rows) else None
    if availability is None:
        return None
    members = logged_members = share_members = None
    if settings.groups:
        labels = tables.column(rows, "item", settings.groups[0].column, "data.groups.column")
        members = members_of(labels, groups.names)
        logged_members = groups.members
        share_members = share_members_of(rows, settings.groups, share_groups.names)
    of_items = None
    if providers and settings.providers:
        of_items = providers.indices_of(tables.column(rows, "item", settings.providers, "data.providers"))
    opens = availability.opens[availability.starts[:-1]]
    closes = availability.closes[availability.starts[1:] - 1]
    return Upcoming(tuple(rows.index), opens, closes, members, of_items, logged_members, share_members)
