"""Filtering and ordering a log's rows. Each filter is applied once, and in a fixed order."""

from typing import Literal

import numpy as np
import pandas as pd

from simrec.data.ids import index_ids
from simrec.data.load_report import LoadReport
from simrec.data.ordering import in_order
from simrec.data.settings import NOBODY, DataSettings

ROW_MINIMUMS = {"min_rating": "rating", "min_watch": "duration"}
"""The filters that judge each row by itself, each with the column that it reads."""
_MANY_REPEATS = 0.1


def _settle_repeats(rows: pd.DataFrame, wanted: bool | Literal["auto"], load_report: LoadReport) -> pd.DataFrame:
    """Keep the repeat views or drop them. With `auto`, they are kept if there are many."""
    is_view = _is_view(rows)
    n_signed_in = (is_view & (rows["user"] != NOBODY)).sum()
    share = float((is_view & ~rows["first"]).sum() / max(n_signed_in, 1))
    load_report.repeat_share = share
    load_report.keeps_repeats = share > _MANY_REPEATS if wanted == "auto" else wanted
    if wanted == "auto" and load_report.keeps_repeats:
        load_report.notes.append(
            f"{share:.0%} of the views are repeats, so world.repeats is on: every view counts, and lists may hold "
            "watched items. Set it to false to count first views alone."
        )
    return load_report.keep(rows, is_view & (rows["first"] | load_report.keeps_repeats), "repeated")


def _is_view(rows: pd.DataFrame) -> pd.Series:
    """Return whether each row is a view of its own, and not the copy of a row that was logged twice."""
    if "time" not in rows or rows["first"].all():
        return pd.Series(True, rows.index)
    # Only rows that share their time can be copies. Except in a given split, such rows are next to each other.
    is_tied = rows["time"].duplicated(keep=False) if "part" in rows else _shares_its_time(rows["time"])
    views = rows.loc[is_tied, ["user", "episode" if "episode" in rows else "item", "time"]]
    is_copy = is_tied.copy()
    is_copy[is_tied.to_numpy()] = views.duplicated().to_numpy()
    # Two anonymous rows may be two people, unless the users' rows show that the export holds copies.
    is_anonymous = rows["user"] == NOBODY
    has_few_copies = is_copy[~is_anonymous].mean() < _MANY_REPEATS
    return ~is_copy | (is_anonymous & has_few_copies)


def _shares_its_time(times: pd.Series) -> pd.Series:
    """Return whether each of these sorted times equals the one before it or the one after it."""
    is_tied = times == times.shift(fill_value=times.iloc[-1])
    return is_tied | is_tied.shift(-1, fill_value=False)


def prepare(
    rows: pd.DataFrame, settings: DataSettings, load_report: LoadReport, keep_repeats: bool | Literal["auto"], seed: int
) -> pd.DataFrame:
    """Filter the rows and put them in order.

    The filters by count go by first events only, so users and items are the same with and without repeats.
    """
    for key, column in ROW_MINIMUMS.items():
        if column in rows:
            # A rating is missing only in a part of a split that has no such column.
            rows = load_report.keep(rows, ~(rows[column] < getattr(settings, key)), key)
    rows = in_order(rows, seed if settings.order == "random" else None)
    rows = _settle_repeats(rows, keep_repeats, load_report)
    return rows if "part" in rows else _filtered_by_counts(rows, settings, load_report)


def _filtered_by_counts(rows: pd.DataFrame, settings: DataSettings, load_report: LoadReport) -> pd.DataFrame:
    """Apply the filters that count an item's or a user's events. A given split is spared these."""
    if settings.top_items:
        rows = load_report.keep(rows, _of_top_items(rows, settings.top_items), "top_items")
    if settings.drop_top_items:
        rows = load_report.keep(rows, ~_of_top_items(rows, settings.drop_top_items), "drop_top_items")
    for role, least in (("item", settings.min_item_events), ("user", settings.min_user_events)):
        if least:
            enough = rows.groupby(role)["first"].transform("sum") >= least
            rows = load_report.keep(rows, enough | (rows[role] == NOBODY), f"min_{role}_events")
    return rows


def _of_top_items(rows: pd.DataFrame, n_items: int) -> pd.Series:
    """Return whether each row's item is among the `n_items` most consumed. Ties go by id."""
    items, _ = index_ids(rows["item"])
    top = np.argsort(-np.bincount(items, weights=rows["first"]), kind="stable")[:n_items]
    return pd.Series(np.isin(items, top), index=rows.index)
