"""Finding the header among a file's first rows, or numbering the columns where there is none."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from simrec.core.errors import InputError
from simrec.data.io import headers
from simrec.data.io.cells import Header
from simrec.data.settings import Columns, DataSettings

_MOST_DIGITS_IN_A_NAME = 4


class FoundHeader(NamedTuple):
    """The names of a file's columns, and where its data begins."""

    names: Header
    rows_to_skip: int
    """The number of rows above the first row of data."""


HeaderFinder = Callable[[Sequence[Header]], FoundHeader | None]
"""A function from the first rows of a file to its header, or to None if it has none."""


class NoHeaderError(Exception):
    """No header was found among these rows of that file."""

    def __init__(self, file: object, rows: Sequence[Header]) -> None:
        super().__init__(file, rows)
        self.file = file
        self.rows = rows


def first_row_that(is_header: Callable[[Header], bool]) -> HeaderFinder:
    """Make a finder that takes the first row to pass a test."""

    def find(rows: Sequence[Header]) -> FoundHeader | None:
        return next((FoundHeader(row, number) for number, row in enumerate(rows, start=1) if is_header(row)), None)

    return find


def names_user_and_item(row: Header, columns: Columns) -> bool:
    """Say whether a row has a name for the user column and one for the item column."""
    return all(headers.candidates(role, row, columns) for role in ("user", "item"))


def header_by_position(rows: Sequence[Header], settings: DataSettings) -> FoundHeader | None:
    """Find the header of a log whose columns are given by position, as in `{user: 1, item: 2}`.

    The columns are numbered from 1 if the first whole row is not a header.
    """
    columns = settings.columns
    width = _usual_width(rows)
    if width < 2:
        return None
    number = next(number for number, row in enumerate(rows, start=1) if len(row) == width and any(row))
    first = rows[number - 1]
    has_header = settings.header
    if has_header is None:
        if is_counting(first) and "0" not in columns.positions and set(columns.positions) <= set(first):
            raise InputError(
                f"The log begins with {', '.join(first[:4])}, which could be a header or an event. "
                "Set data.header to true or false."
            )
        is_counted_from_0 = is_counting(first) and "0" in columns.positions
        has_header = (
            is_counted_from_0 or names_user_and_item(first, Columns()) or _is_header_above(first, rows[number:])
        )
    if has_header:
        return FoundHeader([name or f"column {position}" for position, name in enumerate(first, start=1)], number)
    return FoundHeader([str(position) for position in range(1, width + 1)], 0)


def is_counting(row: Header) -> bool:
    """Say whether the row is 0, 1, 2 and so on, which is the header that pandas gives to unnamed columns."""
    names = [name for name in row if name]
    return len(names) > 1 and names == [str(number) for number in range(len(names))]


def advice_on_naming(error: NoHeaderError, columns: Columns) -> str:
    """Say how to name the columns of a log in which no header was found."""
    width = _usual_width(error.rows)
    number, first = max(enumerate(error.rows, start=1), key=lambda each: (len(each[1]) == width, any(each[1])))
    fullest = max(error.rows, key=lambda row: sum(map(bool, row)))
    by_position = (
        "name the columns by position, as in data.columns: {user: 1, item: 2, time: 3}. On the command line, "
        "that is --set 'data.columns={user: 1, item: 2, time: 3}'."
    )
    problem = f"{error.file}: found no header with a user and an item column."
    if _is_data(first) and not is_counting(first) and not _is_header_above(first, error.rows[number:]):
        return f"{problem} Its first row, {_shown(first)}, looks like an event. Without a header, {by_position}"
    missing = [role for role in ("user", "item") if not headers.candidates(role, fullest, columns)]
    naming = " ".join(f"--set data.columns.{role}=NAME" for role in missing)
    by_name = f"If its columns are {_shown(fullest)}, say which is which: {naming}."
    return f"{problem} {by_name} If those are data, {by_position}"


def _usual_width(rows: Sequence[Header]) -> int:
    """Return the most frequent number of fields among the rows that are not empty."""
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _is_data(row: Header) -> bool:
    """Say whether a row has a cell of digits and punctuation alone, which a header seldom has."""
    return any(re.fullmatch(r"[\d\W]*\d[\d\W]*", cell) for cell in row)


def _is_header_above(first: Header, others: Sequence[Header]) -> bool:
    """Say whether a row is a header: it has a word above a column of digits, and no cell like those below it."""
    if _is_data(first):
        return False
    columns = zip(*(row for row in others if len(row) == len(first) and any(row)), strict=True)
    above_digits = [
        (cell, column)
        for cell, column in zip(first, columns, strict=False)
        if cell and all(re.search(r"\d", below) for below in column)
    ]
    if any(_is_like(cell, column) for cell, column in above_digits):
        return False
    return any(not re.search(r"\d", cell) for cell, _ in above_digits)


def _is_like(cell: str, column: Sequence[str]) -> bool:
    """Say whether a cell has more digits than a name would, or differs from a cell below it only in its numbers."""
    if len(re.findall(r"\d", cell)) > _MOST_DIGITS_IN_A_NAME:
        return True
    return re.sub(r"\d+", "0", cell) in {re.sub(r"\d+", "0", below) for below in column}


def _shown(row: Header) -> str:
    return ", ".join(repr(cell[:30]) for cell in row[:12])
