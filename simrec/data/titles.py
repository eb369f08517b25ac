"""The names under which people know the items."""

import pandas as pd

from simrec.core.errors import InputError
from simrec.data.io import headers
from simrec.data.settings import Columns


def known_titles(rows: pd.DataFrame, table: pd.DataFrame | None, columns: Columns) -> pd.Series:
    """Return titles by item id, from the item table or else from the item's last row in the log."""
    titles = pd.Series(dtype="str")
    if "title" in rows:
        titles = rows[["item", "title"]].dropna().drop_duplicates("item", keep="last")
        titles = titles.astype("str").set_index("item")["title"]
    if table is not None and columns.title != headers.ABSENT:
        header = list(table.columns)
        if found := headers.candidates("title", header, columns) or headers.called("name", header):
            titles = table.iloc[:, header.index(found[0])].dropna().combine_first(titles)
    if columns.title not in (None, headers.ABSENT) and titles.empty:
        raise InputError(f"data.columns.title: neither the log nor an item table has titles in '{columns.title}'.")
    return titles


def labels(titles: pd.Series, ids: list[str]) -> list[str]:
    """Return a different label for each item: its title, with the id added if the title is shared, or else the id."""
    own = pd.Series(ids, index=ids, dtype="str")
    named = titles.reindex(ids).fillna(own)
    is_shared = named.duplicated(keep=False) & (named != own)
    return named.mask(is_shared, named + " [" + own + "]").tolist()
