"""From a scenario's `data` to a Dataset, one step after another."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from simrec.base.errors import InputError
from simrec.data import clusters, tables
from simrec.data.account import Account
from simrec.data.cells import cell_text
from simrec.data.dataset import Dataset
from simrec.data.events import Events
from simrec.data.features import Features, encode_columns
from simrec.data.friends import read_friends
from simrec.data.merging import merge_items
from simrec.data.prepare import in_order, index_ids, prepare, settle_repeats
from simrec.data.settings import DataSettings, GroupSettings
from simrec.data.sources import SPLIT_PARTS, SYNTHETIC, Frames, file_or_frame, read_source
from simrec.data.split import Split, as_given, leave_one_out
from simrec.data.times import Period, moments_of
from simrec.data.titles import known_titles, labels
from simrec.data.typed import Frame
from simrec.data.users import index_users, note_outsized
from simrec.data.windows import WINDOWS, offer_of, with_windows


def load_dataset(
    settings: DataSettings,
    keep_repeats: bool | Literal["auto"] = False,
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
    note_outsized(rows["user"], account)
    logged = {role: pd.Series(rows[role].unique()) for role in ("user", "item")}

    def read_table(path: str | Path | Frame | None, role: tables.Role) -> pd.DataFrame | None:
        if not path:
            return None
        file = path if isinstance(path, Frame) else file_or_frame(path, f"{role}s", frames)
        return tables.spelled_as_in_log(tables.read_table(file, role, settings, account), logged[role])

    item_table = read_table(settings.items or item_path, "item")
    user_table = read_table(settings.users or user_path, "user") if user_features else None
    titles = known_titles(rows, item_table, settings.columns)
    rows = rows.drop(columns="title", errors="ignore")
    if item_table is not None:
        account.item_columns = list(item_table.columns)
        item_table = with_windows(item_table, rows.get("time"), settings.time_format)
    if settings.merge_items_by:
        rows, item_table = merge_items(rows, item_table, settings.merge_items_by, account)
        titles = titles.drop(rows.loc[rows["episode"] != rows["item"], "episode"].unique(), errors="ignore")
    rows = _while_on_offer(rows, item_table, account)
    if settings.groups and settings.groups.drop_others:
        ids = rows["item"].unique()
        members = _groups(item_table if item_table is None else item_table.reindex(ids), settings.groups).members
        rows = account.keep(rows, rows["item"].isin(ids[members.any(axis=1)]), "in_no_group")
    rows = _ordered_and_filtered(rows, settings, account, keep_repeats)

    users, user_ids, anonymous = index_users(rows["user"])
    items, item_ids = index_ids(pd.concat([rows["item"], pd.Series(map(cell_text, further_items), dtype="str")]))
    times, dated = moments_of(rows["time"]) if "time" in rows else (np.arange(len(rows), dtype=float), False)
    offer = offer_of(item_table, pd.Index(item_ids), dated)
    events = Events(users, items[: len(rows)], len(user_ids), len(item_ids), times, offer, anonymous)
    split = _given_split(events, rows, needs_validation) if "part" in rows else split_rule(events)

    item_clusters = clusters.cluster_items(split.train.item_counts())
    user_clusters = clusters.cluster_users(
        split.train, item_clusters, settings.short_head_from, settings.long_tail_below
    )
    item_table = item_table if item_table is None else tables.match(item_table, "item", item_ids, account)
    if user_table is not None:
        user_table = tables.match(user_table, "user", user_ids[: anonymous.start], account).reindex(user_ids)
    groups = _groups(item_table, settings.groups) if settings.groups else clusters.groups_from_clusters(item_clusters)
    features = Features(
        encode_columns(user_table, "user", user_features, settings.categories, account),
        encode_columns(item_table, "item", item_features, settings.categories, account),
        tuple(item_ids),
    )
    providers, friends = None, None
    if settings.providers:
        named = tables.column(item_table, "item", settings.providers, "data.providers")
        providers = clusters.Providers.from_labels(named)
        if n_unnamed := int((providers.of_items < 0).sum()):
            account.notes.append(f"{n_unnamed:,} item(s) have no provider, and count for none.")
    if settings.friends:
        friends = read_friends(file_or_frame(settings.friends, "friends", frames), user_ids, settings, account)
    return Dataset(
        *(events, split, user_ids, item_ids, labels(titles, item_ids), item_clusters, user_clusters, groups, features),
        synthetic=settings.source in SYNTHETIC,
        account=account,
        period=Period.of(times, dated),
        timed="time" in rows,
        list_share=_list_share(rows["from_list"], account) if "from_list" in rows else None,
        providers=providers,
        friends=friends,
    )


def _while_on_offer(rows: pd.DataFrame, item_table: pd.DataFrame | None, account: Account) -> pd.DataFrame:
    if item_table is None or WINDOWS not in item_table:
        return rows
    (items, ids), (moments, dated) = pd.factorize(rows["item"]), moments_of(rows["time"])
    offer = offer_of(item_table, ids, dated)
    return account.keep(rows, pd.Series(offer.holds(items, moments), rows.index), "unavailable") if offer else rows


def _list_share(from_list: pd.Series, account: Account) -> float | None:
    if unknown := int(from_list.isna().sum()):
        account.notes.append(f"{unknown:,} event(s) do not say whether they came from the list, and count as neither.")
    return float(from_list.astype("float64").mean()) if unknown < len(from_list) else None


def _ordered_and_filtered(
    rows: pd.DataFrame, settings: DataSettings, account: Account, keep_repeats: bool | Literal["auto"]
) -> pd.DataFrame:
    if "part" in rows:
        account.is_split = True
        given = set(rows["part"].unique())
        rows = settle_repeats(in_order(rows), keep_repeats, account)
        if lost := given - set(rows["part"].unique()):
            raise InputError(f"Every event of the split's {SPLIT_PARTS[min(lost)]} file is also in an earlier one.")
    else:
        rows = prepare(rows, settings, account, keep_repeats)
        if "time" not in rows:
            account.notes.append("The log has no time column, so its rows are taken to be oldest first.")
    return rows


def _given_split(events: Events, rows: pd.DataFrame, needs_validation: bool) -> Split:
    train, valid, test = (events[(rows["part"] == n).to_numpy()] for n in range(len(SPLIT_PARTS)))
    return as_given(train, valid, test, needs_validation)


def _groups(table: pd.DataFrame | None, settings: GroupSettings) -> clusters.Groups:
    labels = tables.column(table, "item", settings.column, "data.groups.column")
    return clusters.groups_from_labels(labels, settings.values)
