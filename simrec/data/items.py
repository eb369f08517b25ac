"""Item tables: one row for each item, with its title, groups and so on."""

from pathlib import Path

import pandas as pd

from simrec.base.errors import InputError
from simrec.data import headers
from simrec.data.delimited import Layout, find_header, first_lines, parse, read_text
from simrec.data.logs import Account
from simrec.data.settings import Columns, DataSettings

_ML_100K_GENRES = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary"),
    *("Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller"),
    *("War", "Western"),
)


def read_items(path: Path, settings: DataSettings, account: Account) -> pd.DataFrame:
    """The table's other columns as text, indexed by item id."""
    text = read_text(path, settings.encoding)
    layout = _layout(text, path, settings.columns)
    table = parse(text, layout, str(path))
    account.note_short_lines(path, table.short_lines)
    cells = table.cells.drop_duplicates()
    if path.name == "u.item":
        flags = cells[list(_ML_100K_GENRES)] == "1"
        cells = cells[["item", "title"]].assign(genres=["|".join(flags.columns[row]) for row in flags.to_numpy()])

    found = _id_columns(list(cells.columns), settings.columns)
    if len(found) > 1:
        raise InputError(
            f"{path}: both '{found[0]}' and '{found[1]}' could be the item column. Name one in data.columns.item."
        )
    items = cells.dropna(subset=found).set_index(found[0])
    if items.index.has_duplicates:
        raise InputError(f"{path}: item '{items.index[items.index.duplicated()][0]}' has two different rows.")
    return items


def _id_columns(header: list[str], columns: Columns) -> list[str]:
    """Named as in the log, or in a usual way, or plainly `id`."""
    return (
        headers.candidates("item", header, columns)
        or headers.candidates("item", header, Columns())
        or headers.candidates("item", header, Columns(item="id"))
    )


def _layout(text: str, path: Path, columns: Columns) -> Layout:
    if path.name == "u.item":
        return Layout("|", ("item", "title", "release", "video_release", "address", *_ML_100K_GENRES), quote="")
    if any(line.count("::") == 2 and line[0].isdigit() for line in first_lines(text.lstrip())[:1]):
        return Layout("::", ("item", "title", "genres"), quote="")
    layout = find_header(text, lambda names: sum(map(bool, names)) > 1 and bool(_id_columns(list(names), columns)))
    if layout is None:
        raise InputError(
            f"{path}: found no header with an item column and at least one other. "
            "Call the id column 'item', or as in the log."
        )
    return layout
