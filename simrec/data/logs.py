"""One log file as rows of user, item, time and rating."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from simrec.base.errors import InputError
from simrec.data import headers, netflix
from simrec.data.delimited import Layout, Table, find_header, first_lines, parse, read_text
from simrec.data.settings import DataSettings
from simrec.data.values import DATE_PATTERN, parse_ratings, parse_times

NCF_SUFFIXES = (".train.rating", ".test.rating")
_MOVIELENS_COLUMNS = ("user", "item", "rating", "time")


@dataclass
class Account:
    """What was left out on the way, and what else the user should know."""

    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def keep(self, rows: pd.DataFrame, wanted: pd.Series, reason: str) -> pd.DataFrame:
        """The wanted rows. The others are counted under `reason`."""
        if not wanted.any():
            raise InputError(f"No events are left after dropping rows for '{reason}'.")
        if not wanted.all():
            self.dropped[reason] += int((~wanted).sum())
        return rows[wanted]

    def note_short_lines(self, path: Path, lines: list[int]) -> None:
        if lines:
            shown = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
            self.notes.append(f"{path.name}: left out {len(lines):,} row(s) with too few fields (line {shown}).")


def read_log(path: Path, settings: DataSettings, account: Account) -> pd.DataFrame:
    """Columns `user` and `item`, `time` where the file has one, and `rating` and `programme` where needed."""
    table = _table(path, settings)
    if table.cells.empty:
        raise InputError(f"{path} has a header but no complete rows.")
    account.note_short_lines(path, table.short_lines)
    account.dropped += Counter(too_few_fields=len(table.short_lines))

    cells = table.cells
    programmes = headers.called(settings.merge_items_by, list(cells.columns))
    if len(programmes) > 1:
        raise InputError(f"{path}: both '{programmes[0]}' and '{programmes[1]}' could be data.merge_items_by.")
    header = [name for name in cells.columns if name not in programmes]
    if not headers.candidates("item", header, settings.columns):
        header = list(cells.columns)
    roles = ["user", "item", "time"] + ["rating"] * (settings.min_rating is not None)
    found = {role: headers.column_for(role, header, settings.columns, str(path)) for role in roles}
    names = {role: name for role, name in found.items() if name is not None}
    if len(set(names.values())) < len(names):
        raise InputError("data.columns gives one column two roles.")
    if "rating" in roles and "rating" not in names:
        raise InputError(
            f"data.min_rating is set, but {path} has no rating column. "
            "Name it in data.columns.rating, or remove the filter."
        )
    if "time" not in names and settings.columns.time != headers.ABSENT:
        _refuse_unclaimed_times(cells.drop(columns=list(names.values())), path)

    # Files joined end to end repeat their header.
    cells = account.keep(cells, cells[names["user"]] != names["user"], "repeated_header")
    for role, name in names.items():
        if cells[name].isna().all():
            raise InputError(f"{path}: the {role} column, '{name}', is empty.")
        cells = account.keep(cells, cells[name].notna(), f"no_{role}")
    rows = pd.DataFrame({role: cells[name] for role, name in names.items()})
    if programmes:
        rows["programme"] = cells[programmes[0]]
    if "time" in names:
        rows["time"] = parse_times(cells[names["time"]], settings.time_format, str(path))
    if "rating" in names:
        rows["rating"] = parse_ratings(cells[names["rating"]], str(path))
    return rows


def _table(path: Path, settings: DataSettings) -> Table:
    text = read_text(path, settings.encoding)
    if netflix.has_layout(text):
        return Table(netflix.parse_ratings_by_movie(text, str(path)), short_lines=[])
    return parse(text, _layout(text, path, settings), str(path))


def _layout(text: str, path: Path, settings: DataSettings) -> Layout:
    layout = find_header(
        text,
        lambda names: all(headers.candidates(role, names, settings.columns) for role in ("user", "item")),
    )
    if layout:
        return layout
    first_line = next((line.strip() for line in first_lines(text) if line.strip()), "")
    if re.fullmatch(r"[^:]+::[^:]+::[\d.]+::\d+", first_line):
        return Layout("::", _MOVIELENS_COLUMNS, quote="")
    if path.name == "u.data" or path.name.endswith(NCF_SUFFIXES):
        return Layout("\t", _MOVIELENS_COLUMNS, quote="")
    given = {role: name for role in ("user", "item") if (name := getattr(settings.columns, role))}
    raise InputError(
        f"{path}: found no header with a user and an item column; the file starts with {first_line[:80]!r}. "
        + (f"Check data.columns, now {given}." if given else "Name them: data.columns: {user: ..., item: ...}.")
    )


def _refuse_unclaimed_times(others: pd.DataFrame, path: Path) -> None:
    """Taking row order while a time column goes unrecognised would hold out the wrong events."""
    for name, column in others.head(1000).items():
        values = column.dropna()
        if len(values) and values.str.match(rf"{DATE_PATTERN}|[12]\d{{9}}(\d{{3}})?$").mean() > 0.9:
            raise InputError(
                f"{path}: the column '{name}' seems to hold times. Set data.columns.time to it, "
                f"or to '{headers.ABSENT}' to take the rows in their order."
            )
