"""Filters and ordering, each applied once and in a fixed order."""

import numpy as np
import pandas as pd

from simrec.base.arrays import Ints
from simrec.data.account import Account
from simrec.data.settings import DataSettings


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
    """Oldest first, ties by row order, with `first` marking each pair's first event."""
    if keys := [key for key in ("part", "time") if key in rows]:
        rows = rows.sort_values(keys, kind="stable")
    return rows.assign(first=~rows.duplicated(["user", "item"]))


def prepare(rows: pd.DataFrame, settings: DataSettings, account: Account, keep_repeats: bool) -> pd.DataFrame:
    """The filters count first events only, so the offline study is the same with and without repeats."""
    if settings.min_rating is not None:
        rows = account.keep(rows, rows["rating"] >= settings.min_rating, "min_rating")
    rows = in_order(rows)
    if not keep_repeats:
        rows = account.keep(rows, rows["first"], "repeated")
    if settings.top_items:
        rows = account.keep(rows, _of_top_items(rows, settings.top_items), "top_items")
    if settings.drop_top_items:
        rows = account.keep(rows, ~_of_top_items(rows, settings.drop_top_items), "drop_top_items")
    for role, least in (("item", settings.min_item_events), ("user", settings.min_user_events)):
        if least:
            rows = account.keep(rows, rows.groupby(role)["first"].transform("sum") >= least, f"min_{role}_events")
    return rows


def _of_top_items(rows: pd.DataFrame, n_items: int) -> pd.Series:
    items, _ = index_ids(rows["item"])
    top = np.argsort(-np.bincount(items, weights=rows["first"]), kind="stable")[:n_items]
    return pd.Series(np.isin(items, top), index=rows.index)
