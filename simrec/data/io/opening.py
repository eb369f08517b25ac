"""Opening a table in any of its forms: text, JSON, Parquet, a workbook, a data frame, or a folder of parts."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from simrec.core.errors import InputError
from simrec.data.ids import without_zero_decimals
from simrec.data.io import parts, workbooks
from simrec.data.io.cells import Header, OpenTable, Table
from simrec.data.io.delimited import find_layout, open_delimited
from simrec.data.io.header_row import FoundHeader, HeaderFinder, NoHeaderError, first_row_that
from simrec.data.io.json_lines import is_json, open_json
from simrec.data.io.text_file import EmptyFileError, TextFile
from simrec.data.io.typed import File, Frame, check_parquet_size, is_parquet, open_frame, open_parquet
from simrec.data.settings import DataSettings


@dataclass(frozen=True)
class Wanted:
    """What kind of table is being looked for."""

    is_header: Callable[[Header], bool]
    known_layout: Callable[[TextFile], OpenTable | None] = lambda _: None
    """Opens the text of a public data set that needs no header."""
    find_header: HeaderFinder | None = None
    """For text and workbooks, where the header is not simply the first row to pass `is_header`."""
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
    files = files or parts.part_files(file)
    check_parquet_size(file, files)
    opened = {}
    for part in files:
        with suppress(EmptyFileError):  # Spark writes one for each empty partition
            name = part.relative_to(file).as_posix()
            opened[name] = _open_file(part, wanted, settings, parts.partition_cells(part, file))
    if not opened:
        raise InputError(f"{file} is a folder with no data in it.")
    return parts.joined(opened)


def _open_file(file: File, wanted: Wanted, settings: DataSettings, partition: dict[str, str | None]) -> OpenTable:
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
    elif is_json(text := TextFile(file, settings.encoding)):
        table = checked(open_json(text))
    else:
        table = wanted.known_layout(text) or open_delimited(text, find_layout(text, find_header, settings.quotes))
    whole = parts.with_cells(table, partition)
    return OpenTable(whole.header, lambda needed: _tidied(whole.read(needed), settings.missing_values))


def _tidied(table: Table, missing_values: Sequence[str]) -> Table:
    """Undo what exporting did to the cells: `NULL` becomes an empty cell, and `104.0` becomes `104`."""
    missing_words = {}

    def tidied(cells: pd.DataFrame) -> pd.DataFrame:
        columns = {}
        for place, (name, column) in enumerate(cells.items()):
            if (is_missing := column.isin(missing_values)).any():
                missing_words[name] = column[is_missing].unique().tolist()
                column = column.mask(is_missing)
            columns[place] = without_zero_decimals(column)
        return pd.DataFrame(columns, cells.index, copy=False).set_axis(cells.columns, axis="columns")

    return replace(table, sample=tidied(table.sample), cells=tidied(table.cells), missing_words=missing_words)
