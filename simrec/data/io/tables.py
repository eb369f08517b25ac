"""Reading item and user tables, which have a row for each id with its title, groups, features and so on."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import pandas as pd

from simrec.core.errors import InputError, suggestion
from simrec.data.ids import distinct_ids
from simrec.data.io import headers
from simrec.data.io.cells import Header, OpenTable, Table
from simrec.data.io.delimited import Layout, open_delimited
from simrec.data.io.header_row import NoHeaderError, is_counting
from simrec.data.io.opening import Wanted, open_table, with_empty_cells
from simrec.data.io.text_file import TextFile
from simrec.data.io.typed import File
from simrec.data.io.values import NA, as_numbers
from simrec.data.load_report import LoadReport
from simrec.data.settings import Columns, DataSettings
from simrec.data.windows import one_row_each

Role = Literal["user", "item"]

_ML_100K_GENRES = (
    "unknown",
    "Action",
    "Adventure",
    "Animation",
    "Children's",
    "Comedy",
    "Crime",
    "Documentary",
    "Drama",
    "Fantasy",
    "Film-Noir",
    "Horror",
    "Musical",
    "Mystery",
    "Romance",
    "Sci-Fi",
    "Thriller",
    "War",
    "Western",
)
_BY_FILE_NAME = {
    "u.item": Layout("|", ("item", "title", "release", "video_release", "address", *_ML_100K_GENRES)),
    "u.user": Layout("|", ("user", "age", "gender", "occupation", "zip")),
}
_MOVIELENS_COLUMNS = {"item": ("item", "title", "genres"), "user": ("user", "gender", "age", "occupation", "zip")}


def read_table(path: File, role: Role, settings: DataSettings, load_report: LoadReport) -> pd.DataFrame:
    """Read an item or a user table as text, indexed by id."""
    table = _table(path, role, settings)
    load_report.note_odd_lines(path.name, table)
    cells = table.cells.drop_duplicates()
    ids, *rivals = _id_columns(list(cells.columns), role, settings)
    if rivals:
        raise InputError(
            f"{path}: both '{ids}' and '{rivals[0]}' could be the {role} column. Name one in data.columns.{role}."
        )
    if without_id := int(cells[ids].isna().sum()):
        load_report.notes.append(f"{path.name}: left out {without_id:,} row(s) without an id.")
    rows = cells.dropna(subset=ids).set_index(ids)
    if settings.missing_values:
        rows = rows.apply(_without_na_among_numbers)
    rows = one_row_each(rows)
    if rows.index.has_duplicates:
        raise InputError(f"{path}: {role} '{rows.index[rows.index.duplicated()][0]}' has two different rows.")
    return rows


def _without_na_among_numbers(cells: pd.Series) -> pd.Series:
    """Empty the cells that hold R's `NA`, if all other cells hold numbers."""
    is_na = cells == NA
    if is_na.any() and as_numbers(cells[~is_na].dropna()).notna().all():
        return cells.mask(is_na)
    return cells


def spelled_as_in_log(table: pd.DataFrame, logged: pd.Series) -> pd.DataFrame:
    """Respell the table's ids as the log does, since an accent can be saved as part of its letter or after it."""
    ids = distinct_ids(logged)
    unmatched = ids.difference(table.index)
    spellings = dict(zip(unmatched.str.normalize("NFC"), unmatched, strict=True))
    others = table.index.difference(ids)
    same = zip(others, others.str.normalize("NFC"), strict=True)
    return table.rename(index={own: spellings.pop(plain) for own, plain in same if plain in spellings})


def match(table: pd.DataFrame, role: Role, ids: list[str], load_report: LoadReport) -> pd.DataFrame:
    """Return the table's row for each logged id, which is empty if it has none. Its other rows are left out."""
    matched = int(table.index.isin(ids).sum())
    if unlogged := len(table) - matched:
        load_report.notes.append(
            f"{unlogged:,} {role}(s) of the {role} table are not in the prepared log, and play no part."
        )
    if unlisted := len(ids) - matched:
        load_report.notes.append(f"{unlisted:,} logged {role}(s) are missing from the {role} table.")
    return table.reindex(ids)


def column(table: pd.DataFrame | None, role: Role, name: str, setting: str) -> pd.Series:
    """Return the column that a setting names, or refuse with that setting's name."""
    if table is None:
        raise InputError(f"{setting} names a column of the {role} table, but there is none. Set data.{role}s.")
    found = headers.called(name, list(table.columns))
    if len(found) != 1:
        raise InputError(
            f"{setting}: the {role} table has {len(found) or 'no'} columns called '{name}'. "
            + suggestion(name, table.columns)
        )
    return table[found[0]]


def _id_columns(header: list[str], role: Role, settings: DataSettings) -> list[str]:
    """Return the columns that may hold the ids: those named as in the log, or in a usual way, or plainly `id`.

    Failing those, an item table may have a row for each programme, whose column then holds the ids.
    """
    programmes = headers.called(settings.merge_items_by, header) if role == "item" else []
    others = [name for name in header if name not in programmes]
    # A position counts the log's columns, and says nothing about a table's.
    is_position = getattr(settings.columns, role) in settings.columns.positions and not is_counting(header)
    as_in_log = Columns() if is_position else settings.columns
    for naming in (as_in_log, Columns(), Columns.model_validate({role: "id"})):
        if found := headers.candidates(role, others, naming):
            return found
    if role == "user":
        return []
    return programmes or [name for name in header if re.fullmatch(headers.SERIES, headers.plain(name))]


def _table(file: File, role: Role, settings: DataSettings) -> Table:
    """Read all columns of an item or a user table, and refuse one without a column of ids."""

    def is_header(names: Header) -> bool:
        return sum(map(bool, names)) > 1 and bool(_id_columns(list(names), role, settings))

    if table := read_headed(file, is_header, settings, role):
        return table
    raise InputError(
        f"{file}: found no header with {'an' if role == 'item' else 'a'} {role} column and at least one other. "
        f"Call the id column '{role}', or as in the log."
    )


def read_headed(
    file: File, is_header: Callable[[Header], bool], settings: DataSettings, role: Role | None = None
) -> Table | None:
    """Read all columns of a table in any format, or return None if it has no such header.

    If a role is given, MovieLens's table of that role is read too, although it has no header.
    """
    try:
        opened = open_table(file, Wanted(is_header, partial(_open_movielens, role=role)), settings)
    except NoHeaderError:
        return None
    return with_empty_cells(opened.read(opened.header), settings.missing_values)


def _open_movielens(text: TextFile, role: Role | None) -> OpenTable | None:
    """Open MovieLens's item or user table, or return None for any other text."""
    layout = _movielens_layout(text, role) if role else None
    if not layout:
        return None

    def read(needed: Sequence[str]) -> Table:
        table = open_delimited(text, layout).read(needed)
        return replace(table, cells=_movielens_meanings(table.cells))

    return OpenTable(layout.names, read)


def _movielens_layout(text: TextFile, role: Role) -> Layout | None:
    """Recognise a MovieLens table by its file name, or by the `::` in its first line."""
    layout = _BY_FILE_NAME.get(text.path.name)
    if layout and layout.names[0] == role:
        return layout
    names = _MOVIELENS_COLUMNS[role]
    fits = re.match(r"\d", text.first_line) and text.first_line.count("::") == len(names) - 1
    return Layout("::", names) if fits else None


def _movielens_meanings(cells: pd.DataFrame) -> pd.DataFrame:
    """Mark MovieLens's codes as categories, and turn ML-100K's flags into a column of genres."""
    if "user" in cells:
        # These are written in digits, but they are codes and not amounts.
        return cells.assign(occupation="occupation " + cells["occupation"], zip="zip " + cells["zip"])
    if "genres" in cells:
        return cells
    flags = cells[list(_ML_100K_GENRES)] == "1"
    return cells[["item", "title"]].assign(genres=["|".join(flags.columns[row]) for row in flags.to_numpy()])
