"""A prepared log with its split, clusters and groups."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simrec.base.arrays import Ints
from simrec.base.errors import InputError, suggestion
from simrec.data import clusters, headers
from simrec.data.events import Events
from simrec.data.items import read_items
from simrec.data.logs import Account
from simrec.data.prepare import in_order, index_ids, prepare
from simrec.data.settings import DataSettings, GroupSettings
from simrec.data.sources import SPLIT_PARTS, SYNTHETIC, read_source
from simrec.data.split import MIN_EVENTS_TO_HOLD_OUT, Split, leave_one_out


@dataclass(frozen=True)
class Dataset:
    events: Events
    """The whole prepared log, from which the simulation starts."""
    split: Split
    user_ids: list[str]
    item_ids: list[str]
    item_clusters: Ints
    user_clusters: Ints
    groups: clusters.Groups
    synthetic: bool
    account: Account

    def summary(self) -> dict[str, Any]:
        return {
            "users": self.events.n_users,
            "items": self.events.n_items,
            "interactions": len(self.events),
            "top10_share": clusters.top10_share(self.split.train.item_counts()),
            "item_clusters": np.bincount(self.item_clusters, minlength=3).tolist(),
            "user_clusters": np.bincount(self.user_clusters, minlength=3).tolist(),
            "groups": dict(zip(self.groups.names, self.groups.members.sum(axis=0).tolist(), strict=True)),
            "synthetic": self.synthetic,
            "dropped": dict(self.account.dropped),
            "notes": self.account.notes,
        }

    def checksum(self) -> str:
        """Of the prepared data, so that the same log saved in another way has the same checksum."""
        digest = hashlib.sha256(json.dumps([self.user_ids, self.item_ids, self.groups.names]).encode())
        for events in (self.events, self.split.valid, self.split.test):
            digest.update(np.stack([events.users, events.items]).astype("<i4").tobytes())
        digest.update(self.groups.members.tobytes())
        return digest.hexdigest()


def load_dataset(settings: DataSettings, keep_repeats: bool = False) -> Dataset:
    account = Account()
    source = read_source(settings, account)
    if "part" in source.rows:
        rows = in_order(source.rows)
        rows = rows if keep_repeats else account.keep(rows, rows["first"], "repeated")
    else:
        rows = prepare(source.rows, settings, account, keep_repeats)
        if "time" not in rows:
            account.notes.append("The log has no time column, so its rows are taken to be oldest first.")
    if repeats := int((~rows["first"]).sum()):
        account.notes.append(f"{repeats:,} repeated events are kept in the simulation, but not offline.")

    users, user_ids = index_ids(rows["user"])
    items, item_ids = index_ids(rows["item"])
    events = Events(users, items, len(user_ids), len(item_ids))
    split = _given_split(events, rows) if "part" in rows else leave_one_out(events)
    if not len(split.test):
        raise InputError(
            f"No user has {MIN_EVENTS_TO_HOLD_OUT} or more different items after preparation, so nothing can "
            "be held out for testing. Check data.columns and the filters."
        )

    item_clusters = clusters.cluster_items(split.train.item_counts())
    user_clusters = clusters.cluster_users(
        split.train, item_clusters, settings.short_head_from, settings.long_tail_below
    )
    table_path = Path(settings.items) if settings.items else source.item_table
    table = _match_items(read_items(table_path, settings, account), item_ids, account) if table_path else None
    groups = _groups(table, settings.groups) if settings.groups else clusters.groups_from_clusters(item_clusters)
    synthetic = settings.source == SYNTHETIC
    return Dataset(events, split, user_ids, item_ids, item_clusters, user_clusters, groups, synthetic, account)


def _given_split(events: Events, rows: pd.DataFrame) -> Split:
    parts = [events[((rows["part"] == index) & rows["first"]).to_numpy()] for index in range(len(SPLIT_PARTS))]
    for name, part in zip(SPLIT_PARTS, parts, strict=True):
        if not len(part):
            raise InputError(f"Every event of the split's {name} file is also in an earlier one.")
    train, valid, test = parts
    return Split(train, valid, test, np.arange(events.n_users))


def _match_items(table: pd.DataFrame, item_ids: list[str], account: Account) -> pd.DataFrame:
    """One row for each logged item. The catalogue is the log's: the table adds no item to it."""
    matched = int(table.index.isin(item_ids).sum())
    if unlogged := len(table) - matched:
        account.notes.append(f"{unlogged:,} item(s) of the item table are not in the prepared log, and play no part.")
    if unlisted := len(item_ids) - matched:
        account.notes.append(f"{unlisted:,} logged item(s) are missing from the item table.")
    return table.reindex(item_ids)


def _groups(table: pd.DataFrame | None, settings: GroupSettings) -> clusters.Groups:
    if table is None:
        raise InputError("data.groups names a column of the item table, but there is none. Set data.items.")
    found = [name for name in table.columns if headers.plain(name) == headers.plain(settings.column)]
    if len(found) != 1:
        raise InputError(
            f"data.groups.column: the item table has {len(found) or 'no'} columns called '{settings.column}'. "
            + suggestion(settings.column, table.columns)
        )
    return clusters.groups_from_labels(table[found[0]], settings.values)
