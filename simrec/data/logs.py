"""One log file as rows of user, item, time and whatever else is needed."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from simrec.base.errors import InputError
from simrec.data import headers, netflix
from simrec.data.account import Account
from simrec.data.cells import Header, Table
from simrec.data.delimited import Layout, TextFile, find_header, first_rows, parse
from simrec.data.settings import NOBODY, Columns, DataSettings
from simrec.data.times import look_like_dates, moments_of, parse_times
from simrec.data.typed import File, Frame, NoHeaderError, is_typed, read_typed
from simrec.data.values import CellError, are_yes_or_no, check_ids, parse_durations, parse_from_list, parse_ratings

NCF_SUFFIXES = (".train.rating", ".test.rating")
_MOVIELENS_COLUMNS = ("user", "item", "rating", "time")
_NEEDED_IN_EVERY_ROW = ("user", "item", "time", "rating", "duration")

Roles = dict[str, list[str]]
"""The column of each role that the file has. A time may have two."""


def read_log(file: File, settings: DataSettings, account: Account) -> pd.DataFrame:
    """Columns `user` and `item`; `time`, `title` and `from_list` if it has them; others where settings need them."""
    table = _table(file, settings)
    if table.cells.empty:
        raise InputError(f"{file} has a header but no complete rows.")
    account.note_short_lines(file.name, table)
    account.dropped += Counter(too_few_fields=len(table.short_lines))

    roles = _roles(list(table.sample.columns), settings, file)
    others = table.sample.drop(columns=[name for names in roles.values() for name in names])
    unasked = "from_list" in roles and not (settings.columns.from_list or settings.list_values)
    if unasked and not are_yes_or_no(table.cells[roles["from_list"][0]]):
        account.notes.append(
            f"The column '{roles.pop('from_list')[0]}' is not used, as it holds more than yes and no. "
            "Name the values that mean the recommendation list in data.list_values."
        )
    account.columns |= {role: " + ".join(names) for role, names in roles.items()}
    account.sampled_items = table.sample[roles["item"][0]]
    account.others = others.loc[:, others.columns != ""]

    # Files joined end to end repeat their header.
    user, item, cells = roles["user"][0], roles["item"][0], table.cells
    cells = account.keep(cells, (cells[user] != user) | (cells[item] != item), "repeated_header")
    if settings.anonymous:
        nobody = cells[user].isna() | cells[user].isin([name for name in settings.anonymous if name])
        cells = cells.assign(**{user: cells[user].mask(nobody, NOBODY)})
    for role in (role for role in _NEEDED_IN_EVERY_ROW if role in roles):
        missing = cells[roles[role]].isna().any(axis=1)
        if missing.all():
            raise InputError(f"{file}: the {role} column, '{account.columns[role]}', is empty.")
        account.note_rows_without(file.name, table, role, cells.index[missing])
        cells = account.keep(cells, ~missing, f"no_{role}")

    readers: dict[str, Callable[[pd.Series], pd.Series]] = {
        "user": check_ids,
        "item": check_ids,
        "time": partial(parse_times, time_format=settings.time_format),
        "rating": parse_ratings,
        "duration": parse_durations,
        "from_list": partial(parse_from_list, list_values=settings.list_values),
    }
    try:
        columns = {role: readers.get(role, pd.Series)(_text(cells, names)) for role, names in roles.items()}
    except CellError as error:
        raise error.located(str(file), table) from None
    if not settings.columns.time and not ("time" in columns and moments_of(columns["time"])[1]):
        _refuse_unclaimed_times(others, file)
    return pd.DataFrame(columns, copy=False)


def read_pairs(name: str, rows: pd.DataFrame, columns: Columns) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The user and the item of every row, and the first rows of the other columns."""
    header = [str(each) for each in (*rows.index.names, *rows.columns)]
    named = {role: getattr(columns, role) for role in ("user", "item") if headers.candidates(role, header, columns)}
    account, ids_only = Account(), Columns(**named, time=headers.ABSENT)
    pairs = read_log(Frame(name, rows), DataSettings(source=name, columns=ids_only), account)
    if len(pairs) < len(rows):
        raise InputError(f"{name} have {len(rows) - len(pairs):,} row(s) without a user or an item.")
    return pairs[["user", "item"]], account.others


def _text(cells: pd.DataFrame, names: list[str]) -> pd.Series:
    if len(names) == 1:
        return cells[names[0]]
    date, clock = (cells[name] for name in names)
    return (date + " " + clock).rename(" + ".join(names))


def _roles(header: Header, settings: DataSettings, file: File) -> Roles:
    programmes = headers.called(settings.merge_items_by, header)
    if len(programmes) > 1:
        raise InputError(f"{file}: both '{programmes[0]}' and '{programmes[1]}' could be data.merge_items_by.")
    free = [name for name in header if name not in programmes]
    free = free if headers.candidates("item", free, settings.columns) else list(header)
    wanted = ["user", "item", "time", "from_list"] + ["rating"] * (settings.min_rating is not None)
    wanted += ["duration"] * (settings.min_watch is not None)
    roles = {role: names for role in wanted if (names := headers.columns_for(role, free, settings.columns, str(file)))}
    taken = [name for names in roles.values() for name in names]
    if len(set(taken)) < len(taken):
        raise InputError("data.columns gives one column two roles.")
    for setting, role in (("min_rating", "rating"), ("min_watch", "duration"), ("list_values", "from_list")):
        if getattr(settings, setting) not in (None, ()) and role not in roles:
            raise InputError(
                f"data.{setting} is set, but {file} has no {role} column. "
                f"Name it in data.columns.{role}, or remove the setting."
            )
    # A title that the log lacks may be in the item table.
    titles = [name for name in headers.candidates("title", header, settings.columns) if header.count(name) == 1]
    return roles | {role: names for role, names in (("title", titles[:1]), ("programme", programmes)) if names}


def _table(file: File, settings: DataSettings) -> Table:
    def is_header(names: Header) -> bool:
        return all(headers.candidates(role, names, settings.columns) for role in ("user", "item"))

    def select(header: Header) -> list[str]:
        return [name for names in _roles(header, settings, file).values() for name in names]

    try:
        if not isinstance(file, Path) or is_typed(file):
            return read_typed(file, is_header, select, settings.sheet)
        text = TextFile(file, settings.encoding)
        if netflix.has_layout(text):
            return netflix.parse_ratings_by_movie(text)
        return parse(text, find_header(text, is_header) or _layout_without_header(text), select)
    except NoHeaderError as error:
        fullest = max(error.args[0], key=lambda row: sum(map(bool, row)))
        seen = ", ".join(repr(name[:30]) for name in fullest[:12])
        missing = [role for role in ("user", "item") if not headers.candidates(role, fullest, settings.columns)]
        naming = " ".join(f"--set data.columns.{role}=NAME" for role in missing)
        raise InputError(
            f"{file}: found no header with a user and an item column. If its columns are {seen}, "
            f"say which is which: {naming}. If those are data, add a header."
        ) from None


def _layout_without_header(text: TextFile) -> Layout:
    if re.fullmatch(r"[^:]+::[^:]+::[\d.]+::\d+", text.first_line):
        return Layout("::", _MOVIELENS_COLUMNS, quote="")
    if text.path.name == "u.data" or text.path.name.endswith(NCF_SUFFIXES):
        return Layout("\t", _MOVIELENS_COLUMNS, quote="")
    raise NoHeaderError(first_rows(text))


def _refuse_unclaimed_times(others: pd.DataFrame, file: File) -> None:
    """Taking row order, or a column of mere numbers, while the dates go unrecognised would split wrongly."""
    for name, column in others.items():
        if look_like_dates(column):
            raise InputError(
                f"{file}: the column '{name}' seems to hold times. Set data.columns.time to it, "
                f"or to '{headers.ABSENT}' to take the rows in their order."
            )
