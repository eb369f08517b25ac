"""Item and user tables: a row for each id, with its title, groups, features and so on."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from simrec.base.errors import InputError, suggestion
from simrec.data import headers
from simrec.data.delimited import Layout, find_header, first_lines, parse, read_text
from simrec.data.logs import Account
from simrec.data.settings import Columns, DataSettings

Role = Literal["user", "item"]

_ML_100K_GENRES = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary"),
    *("Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller"),
    *("War", "Western"),
)
_BY_FILE_NAME = {
    "u.item": Layout("|", ("item", "title", "release", "video_release", "address", *_ML_100K_GENRES), quote=""),
    "u.user": Layout("|", ("user", "age", "gender", "occupation", "zip"), quote=""),
}
_MOVIELENS_COLUMNS = {"item": ("item", "title", "genres"), "user": ("user", "gender", "age", "occupation", "zip")}


def read_table(path: Path, role: Role, settings: DataSettings, account: Account) -> pd.DataFrame:
    """The table's other columns as text, indexed by id."""
    text = read_text(path, settings.encoding)
    layout = _layout(text, path, role, settings)
    table = parse(text, layout, str(path))
    account.note_short_lines(path, table.short_lines)
    cells = table.cells.drop_duplicates()
    if path.name == "u.item":
        flags = cells[list(_ML_100K_GENRES)] == "1"
        cells = cells[["item", "title"]].assign(genres=["|".join(flags.columns[row]) for row in flags.to_numpy()])
    if role == "user" and not layout.lines_to_skip:
        # MovieLens writes these in digits, but they are codes and not amounts.
        cells = cells.assign(occupation="occupation " + cells["occupation"], zip="zip " + cells["zip"])

    found = _id_columns(list(cells.columns), role, settings)
    if len(found) > 1:
        raise InputError(
            f"{path}: both '{found[0]}' and '{found[1]}' could be the {role} column. Name one in data.columns.{role}."
        )
    rows = cells.dropna(subset=found).set_index(found[0])
    if rows.index.has_duplicates:
        raise InputError(f"{path}: {role} '{rows.index[rows.index.duplicated()][0]}' has two different rows.")
    return rows


def spelled_as_in_log(table: pd.DataFrame, logged: pd.Series) -> pd.DataFrame:
    """An accent can be saved as part of its letter or after it, and two programs need not agree."""
    ids = pd.Index(logged.unique())
    unmatched = ids.difference(table.index)
    spellings = dict(zip(unmatched.str.normalize("NFC"), unmatched, strict=True))
    others = table.index.difference(ids)
    same = zip(others, others.str.normalize("NFC"), strict=True)
    return table.rename(index={own: spellings.pop(plain) for own, plain in same if plain in spellings})


def match(table: pd.DataFrame, role: Role, ids: list[str], account: Account) -> pd.DataFrame:
    """One row for each logged id. Audience and catalogue are the log's: a table adds nothing to them."""
    matched = int(table.index.isin(ids).sum())
    if unlogged := len(table) - matched:
        account.notes.append(
            f"{unlogged:,} {role}(s) of the {role} table are not in the prepared log, and play no part."
        )
    if unlisted := len(ids) - matched:
        account.notes.append(f"{unlisted:,} logged {role}(s) are missing from the {role} table.")
    return table.reindex(ids)


def column(table: pd.DataFrame | None, role: Role, name: str, setting: str) -> pd.Series:
    """The column that a setting names."""
    if table is None:
        raise InputError(f"{setting} names a column of the {role} table, but there is none. Set data.{role}s.")
    found = headers.called(name, list(table.columns))
    if len(found) != 1:
        raise InputError(
            f"{setting}: the {role} table has {len(found) or 'no'} columns called '{name}'. "
            + suggestion(name, table.columns)
        )
    return table[found[0]]


def tags(labels: pd.Series, spelled_as: Sequence[str] = ()) -> pd.Series:
    """Each label's parts between `|`, indexed by the label's position. Letter case makes no difference."""
    parts = labels.reset_index(drop=True).str.normalize("NFKC").str.split("|").explode().dropna()
    parts = parts.astype("str").str.strip()
    parts = parts[parts != ""]
    spellings = {name.casefold(): name for name in (*parts.unique()[::-1], *spelled_as)}
    return parts.map(lambda name: spellings[name.casefold()])


def _id_columns(header: list[str], role: Role, settings: DataSettings) -> list[str]:
    """Named as in the log, or in a usual way, or plainly `id`. A table of programmes is keyed by programme."""
    programmes = headers.called(settings.merge_items_by, header) if role == "item" else []
    others = [name for name in header if name not in programmes]
    namings = (settings.columns, Columns(), Columns.model_validate({role: "id"}))
    return next((found for naming in namings if (found := headers.candidates(role, others, naming))), programmes)


def _layout(text: str, path: Path, role: Role, settings: DataSettings) -> Layout:
    if (layout := _BY_FILE_NAME.get(path.name)) and layout.names[0] == role:
        return layout
    names = _MOVIELENS_COLUMNS[role]
    if any(re.match(r"\d", line) and line.count("::") == len(names) - 1 for line in first_lines(text.lstrip())[:1]):
        return Layout("::", names, quote="")
    layout = find_header(text, lambda row: sum(map(bool, row)) > 1 and bool(_id_columns(list(row), role, settings)))
    if layout is None:
        raise InputError(
            f"{path}: found no header with {'an' if role == 'item' else 'a'} {role} column and at least one other. "
            f"Call the id column '{role}', or as in the log."
        )
    return layout
