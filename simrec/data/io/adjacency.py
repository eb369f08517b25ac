"""Reading adjacency lists, as in LightGCN's data sets: each line has a user, and then that user's items."""

import re

import pandas as pd

from simrec.core.errors import InputError
from simrec.data.io.cells import SAMPLE_ROWS, OpenTable, Table, listing
from simrec.data.io.text_file import TextFile

_NUMBERS = r"[0-9]+([ \t]+[0-9]+)*"
_DIGITS_OF_A_TIME = 9


def has_layout(file: TextFile, is_of_a_split: bool, may_be_equally_long: bool) -> bool:
    """Say whether the lines are lists, and not columns without a header, such as user, item and rating.

    Args:
        file: The file, of which only the first lines are judged.
        is_of_a_split: Whether it is one file of a given split. Such a file may have one item on each line.
        may_be_equally_long: Whether lines that all have the same number of items, two or more, can be lists.
    """
    lines = [line.strip() for line in file.head if line.strip()]
    if not all(re.fullmatch(_NUMBERS, line) for line in lines):
        return False
    rows = [line.split() for line in lines]
    lengths = {len(row) for row in rows}
    if lengths == {2}:
        return is_of_a_split
    users = [int(row[0]) for row in rows]
    if len(set(users)) < len(users):
        return False
    if len(lengths) > 1:
        return max(lengths) > 2
    has_unix_times = any(len(cell) >= _DIGITS_OF_A_TIME for row in rows for cell in row[2:])
    return may_be_equally_long and not has_unix_times


def has_several_items(file: TextFile) -> bool:
    """Say whether any of the first lines has more than one item."""
    return any(len(line.split()) > 2 for line in file.head)


def open_adjacency(file: TextFile) -> OpenTable:
    """Open the lists as a table with the columns user and item, and a row for each pair."""
    with file.open() as text:
        lines = pd.Series(text.read().split("\n"), dtype="str").str.strip()
    lines = lines[lines != ""]
    faulty = lines[~lines.str.fullmatch(_NUMBERS)]
    if len(faulty):
        raise InputError(
            f"{file.path}, line {faulty.index[0] + 1}: {faulty.iloc[0][:60]!r} is not a user's number followed by "
            "items' numbers, as the first lines are."
        )
    numbers = lines.str.split()
    users = numbers.str[0]
    if users.duplicated().any() and (numbers.str.len() > 2).any():
        raise InputError(
            f"{file.path} has no header, and user {users[users.duplicated()].iloc[0]} has several lines, so they are "
            "not lists of items. Name its columns by position, as in data.columns: {user: 1, item: 2, time: 3}."
        )
    items = numbers.str[1:].explode().dropna()
    cells = pd.DataFrame({"user": users.loc[items.index].array, "item": items.array}, dtype="str")
    table = Table(cells, cells.head(SAMPLE_ROWS), lambda rows: listing("line", items.index[list(rows)] + 1))
    return OpenTable(list(cells.columns), lambda _: table)
