"""A prepared log with its split, clusters, groups and features."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simrec.base.arrays import Ints
from simrec.base.errors import InputError
from simrec.data import clusters, tables
from simrec.data.events import Events
from simrec.data.features import Features, encode_columns
from simrec.data.logs import Account
from simrec.data.merging import merge_items
from simrec.data.prepare import in_order, index_ids, prepare
from simrec.data.settings import DataSettings, GroupSettings
from simrec.data.sources import SPLIT_PARTS, SYNTHETIC, read_source
from simrec.data.split import MIN_EVENTS_TO_HOLD_OUT, Split, as_given, leave_one_out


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
    features: Features
    synthetic: bool
    account: Account

    def summary(self) -> dict[str, Any]:
        counts, names, members = self.split.train.item_counts(), self.groups.names, self.groups.members
        return {
            "users": self.events.n_users,
            "items": self.events.n_items,
            "interactions": len(self.events),
            "top10_share": clusters.top10_share(counts),
            "item_clusters": np.bincount(self.item_clusters, minlength=3).tolist(),
            "user_clusters": np.bincount(self.user_clusters, minlength=3).tolist(),
            "groups": dict(zip(names, members.sum(axis=0).tolist(), strict=True)),
            "training_events": {
                "item_clusters": np.bincount(self.item_clusters[self.split.train.items], minlength=3).tolist(),
                "user_clusters": np.bincount(self.user_clusters[self.split.train.users], minlength=3).tolist(),
                "groups": (counts @ members).tolist(),
            },
            "split": {name: len(getattr(self.split, name)) for name in SPLIT_PARTS},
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
        for matrix in (*self.features.users.values(), *self.features.items.values()):
            digest.update(np.concatenate([matrix.indptr, matrix.indices, matrix.data], dtype="<f8").tobytes())
        return digest.hexdigest()


def load_dataset(
    settings: DataSettings,
    keep_repeats: bool = False,
    split_rule: Callable[[Events], Split] = leave_one_out,
    user_features: Sequence[str] = (),
    item_features: Sequence[str] = (),
) -> Dataset:
    """`split_rule` applies unless the source is already split. The features are columns of the two tables."""
    account = Account()
    source = read_source(settings, account)
    rows = source.rows

    def read_table(path: str | Path | None, role: tables.Role) -> pd.DataFrame | None:
        if not path:
            return None
        return tables.spelled_as_in_log(tables.read_table(Path(path), role, settings, account), source.rows[role])

    item_table = read_table(settings.items or source.item_table, "item")
    user_table = read_table(settings.users or source.user_table, "user") if user_features else None
    if settings.merge_items_by:
        rows, item_table = merge_items(rows, item_table, settings.merge_items_by, account)
    if settings.groups and settings.groups.drop_others:
        logged = rows["item"].unique()
        members = _groups(item_table if item_table is None else item_table.reindex(logged), settings.groups).members
        rows = account.keep(rows, rows["item"].isin(logged[members.any(axis=1)]), "in_no_group")
    rows = _ordered_and_filtered(rows, settings, account, keep_repeats)

    users, user_ids = index_ids(rows["user"])
    items, item_ids = index_ids(rows["item"])
    events = Events(users, items, len(user_ids), len(item_ids))
    split = _given_split(events, rows) if "part" in rows else split_rule(events)
    if not len(split.test) or not len(split.valid):
        raise InputError(
            f"No user has {MIN_EVENTS_TO_HOLD_OUT} or more different items after preparation, so nothing can "
            "be held out for testing. Check data.columns and the filters."
        )

    item_clusters = clusters.cluster_items(split.train.item_counts())
    user_clusters = clusters.cluster_users(
        split.train, item_clusters, settings.short_head_from, settings.long_tail_below
    )
    item_table = item_table if item_table is None else tables.match(item_table, "item", item_ids, account)
    user_table = user_table if user_table is None else tables.match(user_table, "user", user_ids, account)
    groups = _groups(item_table, settings.groups) if settings.groups else clusters.groups_from_clusters(item_clusters)
    features = Features(
        encode_columns(user_table, "user", user_features, settings.categories, account),
        encode_columns(item_table, "item", item_features, settings.categories, account),
    )
    synthetic = settings.source == SYNTHETIC
    return Dataset(
        events, split, user_ids, item_ids, item_clusters, user_clusters, groups, features, synthetic, account
    )


def _ordered_and_filtered(
    rows: pd.DataFrame, settings: DataSettings, account: Account, keep_repeats: bool
) -> pd.DataFrame:
    if "part" in rows:
        given = set(rows["part"].unique())
        rows = in_order(rows)
        if lost := given - set(rows.loc[rows["first"], "part"].unique()):
            raise InputError(f"Every event of the split's {SPLIT_PARTS[min(lost)]} file is also in an earlier one.")
        rows = rows if keep_repeats else account.keep(rows, rows["first"], "repeated")
    else:
        rows = prepare(rows, settings, account, keep_repeats)
        if "time" not in rows:
            account.notes.append("The log has no time column, so its rows are taken to be oldest first.")
    if repeats := int((~rows["first"]).sum()):
        account.notes.append(f"{repeats:,} repeated events are kept in the simulation, but not offline.")
    return rows


def _given_split(events: Events, rows: pd.DataFrame) -> Split:
    return as_given(*(events[((rows["part"] == n) & rows["first"]).to_numpy()] for n in range(len(SPLIT_PARTS))))


def _groups(table: pd.DataFrame | None, settings: GroupSettings) -> clusters.Groups:
    labels = tables.column(table, "item", settings.column, "data.groups.column")
    return clusters.groups_from_labels(labels, settings.values)
