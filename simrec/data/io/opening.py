"""Opening a table in any of its forms: text, JSON, Parquet, a workbook, a data frame, or a folder of parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from simrec.core.errors import InputError
from simrec.data.ids import spellings, without_zero_decimals
from simrec.data.io import headers, parts, workbooks
from simrec.data.io.cells import Header, OpenTable, Table
from simrec.data.io.delimited import find_layout, open_delimited
from simrec.data.io.header_row import FoundHeader, HeaderFinder, NoHeaderError, first_row_that
from simrec.data.io.json_lines import is_json, open_json, refuse_python_dictionaries
from simrec.data.io.text_file import EmptyFileError, TextFile
from simrec.data.io.typed import File, Frame, check_parquet_size, is_parquet, open_frame, open_parquet
from simrec.data.io.values import NA
from simrec.data.settings import DataSettings


@dataclass(frozen=True)
class Wanted:
    """A description of the kind of table that is being looked for."""

    is_header: Callable[[Header], bool]
    """A test of whether a row is such a table's header."""
    known_layout: Callable[[TextFile], OpenTable | None] = lambda _: None
    """A function that opens the text of a public data set which needs no header, and otherwise returns None."""
    find_header: HeaderFinder | None = None
    """How to find the header in text and workbooks, if it is not simply the first row to pass `is_header`."""
    sheet: str | None = None


def open_table(file: File, wanted: Wanted, settings: DataSettings, files: Sequence[Path] = ()) -> OpenTable:
    """Open a file, a data frame, or a folder. Of a folder, `files` are read, or else all of its parts.

    Raises:
        NoHeaderError: If it has no header of the wanted kind.
    """
    if isinstance(file, Frame) or not file.is_dir():
        if isinstance(file, Path):
            check_parquet_size(file, [file])
        return _open_file(file, wanted, settings, {})
    return _open_folder(file, files or parts.part_files(file), wanted, settings)


def _open_folder(folder: Path, files: Sequence[Path], wanted: Wanted, settings: DataSettings) -> OpenTable:
    """Open files of a folder as the parts of one table."""
    check_parquet_size(folder, files)
    opened: dict[str, OpenTable] = {}
    known_columns: set[str] = set()
    for file in files:
        partition = parts.partition_cells(file, folder)
        try:
            table = _open_file(file, wanted, settings, partition)
        except EmptyFileError:  # Spark writes one for each empty partition
            continue
        except NoHeaderError:
            if opened:
                raise _lacks_header(file, next(iter(opened))) from None
            raise
        own_columns = {headers.plain(name) for name in table.header if name not in partition}
        if own_columns and known_columns and own_columns.isdisjoint(known_columns):
            raise _lacks_header(file, next(iter(opened)))
        known_columns |= own_columns
        opened[file.relative_to(folder).as_posix()] = table
    if not opened:
        raise InputError(f"{folder} is a folder with no data in it.")
    return parts.joined(opened)


def _lacks_header(file: Path, first_part: str) -> InputError:
    return InputError(
        f"{file} does not begin with the same header as {first_part}. If they are the parts of one table, give each "
        "that header, or join them into one file. If they are not, name the file to read."
    )


def _open_file(file: File, wanted: Wanted, settings: DataSettings, partition: dict[str, str | None]) -> OpenTable:
    """Open one file by its format, and add the columns that its `key=value` folders give it."""

    def is_header(names: Header) -> bool:
        return wanted.is_header([*names, *(name for name in partition if name not in names)])

    def find_header(rows: Sequence[Header]) -> FoundHeader | None:
        return (wanted.find_header or first_row_that(is_header))(rows)

    def checked(table: OpenTable) -> OpenTable:
        if not is_header(table.header):
            raise NoHeaderError(file, [table.header])
        return table

    if isinstance(file, Frame):
        table = checked(open_frame(file))
    elif is_parquet(file):
        table = checked(open_parquet(file))
    elif file.suffix.lower() in workbooks.SUFFIXES:
        table = workbooks.open_workbook(file, find_header, wanted.sheet)
    else:
        text = TextFile(file, settings.encoding)
        refuse_python_dictionaries(text)
        if is_json(text):
            table = checked(open_json(text))
        else:
            table = wanted.known_layout(text) or open_delimited(text, find_layout(text, find_header, settings.quotes))
    whole = parts.with_cells(table, partition)
    return OpenTable(whole.header, lambda needed: _with_whole_numbers(whole.read(needed), settings.missing_values))


def _with_whole_numbers(table: Table, missing_values: Sequence[str]) -> Table:
    """Turn `104.0` into `104`. This is done for each file, as the parts of one table may differ in it."""
    return _with_each_column(table, lambda column: without_zero_decimals(column, missing_values))


def with_empty_cells(table: Table, missing_values: Sequence[str], numeric: Sequence[str] = ()) -> Table:
    """Empty the cells that hold a word such as `NULL`. In the columns that `numeric` names, `NA` is such a word too."""
    missing_words = {}

    def emptied(column: pd.Series) -> pd.Series:
        words = spellings(list(missing_values))
        if words and column.name in numeric:
            words.append(NA)
        is_missing = column.isin(words)
        if not is_missing.any():
            return column
        missing_words[column.name] = column[is_missing].unique().tolist()
        return column.mask(is_missing)

    return replace(_with_each_column(table, emptied), missing_words=missing_words)


def _with_each_column(table: Table, change: Callable[[pd.Series], pd.Series]) -> Table:
    """Apply a change to every column of the sample, and then of the cells."""

    def changed(cells: pd.DataFrame) -> pd.DataFrame:
        # Columns go by position, as two may share a name.
        columns = [column for _, column in cells.items()]
        by_position = dict(enumerate(map(change, columns)))
        if all(by_position[position] is column for position, column in enumerate(columns)):
            return cells
        return pd.DataFrame(by_position, cells.index, copy=False).set_axis(cells.columns, axis="columns")

    return replace(table, sample=changed(table.sample), cells=changed(table.cells))
