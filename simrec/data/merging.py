"""Merging episodes into programmes, in the log and in the item table."""

import pandas as pd

from simrec.core.errors import InputError
from simrec.data.io import headers, tables
from simrec.data.io.values import as_numbers
from simrec.data.load_report import LoadReport
from simrec.data.windows import WINDOWS

_SETTING = "data.merge_items_by"


def merge_items(
    rows: pd.DataFrame, table: pd.DataFrame | None, name: str, load_report: LoadReport
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Return the log and the item table with programmes as their items. An item in no programme stays itself.

    Args:
        rows: The log. It gains a column `episode` with the items that it had.
        table: The item table, which may have a row for each episode or for each programme.
        name: The column, of the log or of the table, that names each episode's programme.
        load_report: Is told how many items were merged.
    """
    rows = rows.astype({"item": "str"})
    lists_programmes = table is not None and bool(headers.called(name, [table.index.name]))
    if "programme" in rows:
        programme_of = _programmes_in_log(rows)
        programmes = rows["programme"].fillna(rows["item"].map(programme_of))
        if table is not None and not lists_programmes:
            has_programme_ids = table.index.isin(programmes.unique()).any()
            lists_programmes = has_programme_ids and not table.index.isin(rows["item"].unique()).any()
            found = headers.called(name, list(table.columns))
            if len(found) == 1:  # the table also knows the episodes that nobody watched
                programme_of = programme_of.combine_first(table[found[0]].dropna())
    elif table is None or lists_programmes:
        raise InputError(f"{_SETTING}: the log has no column '{name}', and no item table gives it for each item.")
    else:
        programme_of = tables.column(table, "item", name, _SETTING)
        programmes = rows["item"].map(programme_of)
    if programmes.isna().all():
        raise InputError(f"{_SETTING}: no logged item has a value in '{name}'.")

    programme_ids = pd.concat([programmes, programme_of]).dropna().unique()
    merged = _programme_or_self(programmes, rows["item"], programme_ids)
    note = f"Merged {rows['item'].nunique():,} items into {merged.nunique():,} by '{name}'."
    if n_alone := rows.loc[programmes.isna(), "item"].nunique():
        note += f" {n_alone:,} of them had no value there, and stay as they are."
    load_report.notes.append(note)

    if table is not None and not lists_programmes:
        episodes = table.index.to_series()
        table = _merge_rows(table, _programme_or_self(episodes.map(programme_of), episodes, programme_ids))
    return rows.assign(item=merged, episode=rows["item"]), table


def _programmes_in_log(rows: pd.DataFrame) -> pd.Series:
    """Return the programme of each episode whose rows name just one. It then holds for its other rows too."""
    pairs = rows[["item", "programme"]].dropna().drop_duplicates()
    return pairs.drop_duplicates("item", keep=False).set_index("item")["programme"]


def _programme_or_self(programmes: pd.Series, items: pd.Series, programme_ids: pd.Index) -> pd.Series:
    """Return each item's programme, or else its own id. Film 5 becomes `5 (item)` if there is a programme 5."""
    own_ids = items.mask(items.isin(programme_ids), items + " (item)")
    return programmes.astype("str").str.normalize("NFC").fillna(own_ids)


def _merge_rows(table: pd.DataFrame, programmes: pd.Series) -> pd.DataFrame:
    """Return a row for each programme, with all its episodes' labels and windows, and their lower median numbers."""

    def merge(cells: pd.Series) -> pd.Series:
        if cells.name == WINDOWS:
            return cells.explode().groupby(programmes).agg(list)
        numbers = as_numbers(cells)
        if numbers.count() < cells.count():
            return cells.dropna().groupby(programmes).unique().map("|".join).astype("str")
        medians = numbers.groupby(programmes).transform("quantile", 0.5, interpolation="lower")
        return cells.where(numbers == medians).groupby(programmes).first()

    by_position = {position: merge(cells) for position, (_, cells) in enumerate(table.items())}
    return pd.concat(by_position, axis=1).set_axis(table.columns, axis=1)
