"""Filters and ordering, each applied once and in a fixed order."""

from typing import Literal

import numpy as np
import pandas as pd

from simrec.base.arrays import Ints
from simrec.data.account import Account
from simrec.data.settings import NOBODY, DataSettings

_MANY_REPEATS = 0.1


def index_ids(ids: pd.Series) -> tuple[Ints, list[str]]:
    """Indices in the order of the ids, in which whole numbers go by value: 2 comes before 10."""
    codes, distinct = pd.factorize(ids)
    names: list[str] = distinct.tolist()
    order = sorted(range(len(names)), key=lambda index: _id_order(names[index]))
    return np.argsort(order)[codes], [names[index] for index in order]


def _id_order(name: str) -> tuple[float, str, str]:
    digits = name.lstrip("0")
    return (len(digits), digits, name) if name.isdigit() else (np.inf, name, name)


def in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Oldest first, ties by row order, with `first` marking each pair's first event. Anonymous ones all are."""
    if keys := [key for key in ("part", "time") if key in rows]:
        rows = rows.sort_values(keys, kind="stable")
    return rows.assign(first=~rows.duplicated(["user", "item"]) | (rows["user"] == NOBODY))


def settle_repeats(rows: pd.DataFrame, wanted: bool | Literal["auto"], account: Account) -> pd.DataFrame:
    """Keep the repeat views or drop them. A row that was logged twice is never a repeat view."""
    is_view = pd.Series(True, rows.index)
    if "time" in rows and not rows["first"].all():
        view = rows[["user", "episode" if "episode" in rows else "item", "time"]]
        is_copy, is_anonymous = view.duplicated(), rows["user"] == NOBODY
        # Two anonymous rows may be two people, unless the users' rows show that the export holds copies.
        is_view = ~is_copy | (is_anonymous & (is_copy[~is_anonymous].mean() < _MANY_REPEATS))
    n_signed_in = (is_view & (rows["user"] != NOBODY)).sum()
    share = account.repeat_share = float((is_view & ~rows["first"]).sum() / max(n_signed_in, 1))
    account.keeps_repeats = share > _MANY_REPEATS if wanted == "auto" else wanted
    if wanted == "auto" and account.keeps_repeats:
        account.notes.append(
            f"{share:.0%} of the views are repeats, so world.repeats is on: every view counts, and lists may hold "
            "watched items. Set it to false to count first views alone."
        )
    return account.keep(rows, is_view & (rows["first"] | account.keeps_repeats), "repeated")


def prepare(
    rows: pd.DataFrame, settings: DataSettings, account: Account, keep_repeats: bool | Literal["auto"]
) -> pd.DataFrame:
    """The filters count first events only, so users and items are the same with and without repeats."""
    if settings.min_rating is not None:
        rows = account.keep(rows, rows["rating"] >= settings.min_rating, "min_rating")
    if settings.min_watch is not None:
        rows = account.keep(rows, rows["duration"] >= settings.min_watch, "min_watch")
    rows = settle_repeats(in_order(rows), keep_repeats, account)
    if settings.top_items:
        rows = account.keep(rows, _of_top_items(rows, settings.top_items), "top_items")
    if settings.drop_top_items:
        rows = account.keep(rows, ~_of_top_items(rows, settings.drop_top_items), "drop_top_items")
    for role, least in (("item", settings.min_item_events), ("user", settings.min_user_events)):
        if least:
            enough = rows.groupby(role)["first"].transform("sum") >= least
            rows = account.keep(rows, enough | (rows[role] == NOBODY), f"min_{role}_events")
    return rows


def _of_top_items(rows: pd.DataFrame, n_items: int) -> pd.Series:
    items, _ = index_ids(rows["item"])
    top = np.argsort(-np.bincount(items, weights=rows["first"]), kind="stable")[:n_items]
    return pd.Series(np.isin(items, top), index=rows.index)
