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
from simrec.data.account import Account
from simrec.data.cells import cell_text
from simrec.data.events import Events
from simrec.data.features import Features, encode_columns
from simrec.data.merging import merge_items
from simrec.data.prepare import in_order, index_ids, prepare
from simrec.data.settings import DataSettings, GroupSettings
from simrec.data.sources import SPLIT_PARTS, SYNTHETIC, Frames, file_or_frame, read_source
from simrec.data.split import MIN_EVENTS_TO_HOLD_OUT, Split, as_given, leave_one_out
from simrec.data.times import Period, period_of
from simrec.data.titles import known_titles, labels


@dataclass(frozen=True)
class Dataset:
    events: Events
    """The whole prepared log, from which the simulation starts."""
    split: Split
    user_ids: list[str]
    item_ids: list[str]
    titles: list[str]
    item_clusters: Ints
    user_clusters: Ints
    groups: clusters.Groups
    features: Features
    synthetic: bool
    account: Account
    period: Period | None
    list_share: float | None
    """The share of the events that came from the list, where a column says so."""

    def require_holdout(self) -> None:
        if not len(self.split.test) or not len(self.split.valid):
            raise InputError(
                f"No user has {MIN_EVENTS_TO_HOLD_OUT} or more different items after preparation, so nothing can "
                "be held out for testing. Check data.columns and the filters."
            )

    def catalogue(self) -> pd.DataFrame:
        """A row for each item."""
        cluster = np.array(clusters.ITEM_CLUSTERS)[self.item_clusters]
        columns = {"item": self.item_ids, "title": self.titles, "item_cluster": cluster}
        return pd.DataFrame(columns).assign(events=self.events.item_counts())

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
            "period": self.period and [self.period.first.isoformat(" "), self.period.last.isoformat(" ")],
            "list_share": self.list_share,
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
    frames: Frames | None = None,
    further_items: Sequence[Any] = (),
    needs_validation: bool = True,
) -> Dataset:
    """`split_rule` applies unless the source is already split. The features are columns of the two tables."""
    account, frames = Account(), frames or {}
    rows, item_path, user_path = read_source(settings, frames, account)
    logged = {role: pd.Series(rows[role].unique()) for role in ("user", "item")}

    def read_table(path: str | Path | None, role: tables.Role) -> pd.DataFrame | None:
        if not path:
            return None
        file = file_or_frame(path, f"{role}s", frames)
        return tables.spelled_as_in_log(tables.read_table(file, role, settings, account), logged[role])

    item_table = read_table(settings.items or item_path, "item")
    user_table = read_table(settings.users or user_path, "user") if user_features else None
    titles = known_titles(rows, item_table, settings.columns)
    rows = rows.drop(columns="title", errors="ignore")
    if settings.merge_items_by:
        episodes = rows["item"]
        rows, item_table = merge_items(rows, item_table, settings.merge_items_by, account)
        titles = titles.drop(episodes[episodes != rows["item"]].unique(), errors="ignore")
    if settings.groups and settings.groups.drop_others:
        ids = rows["item"].unique()
        members = _groups(item_table if item_table is None else item_table.reindex(ids), settings.groups).members
        rows = account.keep(rows, rows["item"].isin(ids[members.any(axis=1)]), "in_no_group")
    rows = _ordered_and_filtered(rows, settings, account, keep_repeats)

    users, user_ids = index_ids(rows["user"])
    items, item_ids = index_ids(pd.concat([rows["item"], pd.Series(map(cell_text, further_items), dtype="str")]))
    events = Events(users, items[: len(rows)], len(user_ids), len(item_ids))
    split = _given_split(events, rows, needs_validation) if "part" in rows else split_rule(events)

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
        tuple(item_ids),
    )
    return Dataset(
        *(events, split, user_ids, item_ids, labels(titles, item_ids), item_clusters, user_clusters, groups, features),
        synthetic=settings.source == SYNTHETIC,
        account=account,
        period=period_of(rows["time"]) if "time" in rows else None,
        list_share=_list_share(rows["from_list"], account) if "from_list" in rows else None,
    )


def _list_share(from_list: pd.Series, account: Account) -> float | None:
    if unknown := int(from_list.isna().sum()):
        account.notes.append(f"{unknown:,} event(s) do not say whether they came from the list, and count as neither.")
    return float(from_list.astype("float64").mean()) if unknown < len(from_list) else None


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


def _given_split(events: Events, rows: pd.DataFrame, needs_validation: bool) -> Split:
    train, valid, test = (events[((rows["part"] == n) & rows["first"]).to_numpy()] for n in range(len(SPLIT_PARTS)))
    return as_given(train, valid, test) if needs_validation else Split(train, valid, test, np.arange(events.n_users))


def _groups(table: pd.DataFrame | None, settings: GroupSettings) -> clusters.Groups:
    labels = tables.column(table, "item", settings.column, "data.groups.column")
    return clusters.groups_from_labels(labels, settings.values)
