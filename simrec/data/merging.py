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
    """The log and the item table with programmes as their items. An item in no programme stays itself."""
    rows = rows.astype({"item": "str"})
    lists_programmes = table is not None and bool(headers.called(name, [table.index.name]))
    if "programme" in rows:
        # A programme that only some of an episode's rows name holds for the others too.
        named = rows[["item", "programme"]].dropna().drop_duplicates().drop_duplicates("item", keep=False)
        of_episodes = named.set_index("item")["programme"]
        programmes = rows["programme"].fillna(rows["item"].map(of_episodes))
        if table is not None and not lists_programmes:
            lists_programmes = (
                table.index.isin(programmes.unique()).any() and not table.index.isin(rows["item"].unique()).any()
            )
            if len(found := headers.called(name, list(table.columns))) == 1:  # which also knows unlogged episodes
                of_episodes = of_episodes.combine_first(table[found[0]].dropna())
    elif table is None or lists_programmes:
        raise InputError(f"{_SETTING}: the log has no column '{name}', and no item table gives it for each item.")
    else:
        of_episodes = tables.column(table, "item", name, _SETTING)
        programmes = rows["item"].map(of_episodes)
    if programmes.isna().all():
        raise InputError(f"{_SETTING}: no logged item has a value in '{name}'.")

    taken = pd.concat([programmes, of_episodes]).dropna().unique()
    merged = _programme_or_self(programmes, rows["item"], taken)
    note = f"Merged {rows['item'].nunique():,} items into {merged.nunique():,} by '{name}'."
    if alone := rows.loc[programmes.isna(), "item"].nunique():
        note += f" {alone:,} of them had no value there, and stay as they are."
    load_report.notes.append(note)

    if table is not None and not lists_programmes:
        episodes = table.index.to_series()
        table = _merge_rows(table, _programme_or_self(episodes.map(of_episodes), episodes, taken))
    return rows.assign(item=merged, episode=rows["item"]), table


def _programme_or_self(programmes: pd.Series, items: pd.Series, taken: pd.Index) -> pd.Series:
    """Film 5 is not an episode of programme 5."""
    return programmes.astype("str").str.normalize("NFC").fillna(items.mask(items.isin(taken), items + " (item)"))


def _merge_rows(table: pd.DataFrame, programmes: pd.Series) -> pd.DataFrame:
    """A programme has all of its episodes' labels and windows, and the lower median of their numbers."""

    def merge(cells: pd.Series) -> pd.Series:
        if cells.name == WINDOWS:
            return cells.explode().groupby(programmes).agg(list)
        numbers = as_numbers(cells)
        if numbers.count() < cells.count():
            return cells.dropna().groupby(programmes).unique().map("|".join).astype("str")
        medians = numbers.groupby(programmes).transform("quantile", 0.5, interpolation="lower")
        return cells.where(numbers == medians).groupby(programmes).first()

    return pd.concat({place: merge(cells) for place, (_, cells) in enumerate(table.items())}, axis=1).set_axis(
        table.columns, axis=1
    )
