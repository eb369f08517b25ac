"""Tables whose cells have types: data frames, Parquet files and Excel workbooks."""

import warnings
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset

from simrec.base.errors import InputError, suggestion
from simrec.data.cells import CHUNK_ROWS, HEADER_SEARCH_LINES, Header, Selection, Table, cell_text, collect, listing

MOST_ROWS = 200_000_000
MOST_WORKBOOK_BYTES = 2 * 10**9
_PARQUET, _EXCEL = (".parquet", ".pq"), (".xlsx", ".xlsm")
_EXCEL_ROUNDS_FROM = 10**15


@dataclass(frozen=True)
class Frame:
    """A data frame, in the place of a file."""

    name: str
    rows: pd.DataFrame

    def __str__(self) -> str:
        return self.name


File = Path | Frame


class NoHeaderError(Exception):
    """Its argument holds the rows among which one was looked for."""


def is_typed(file: File) -> bool:
    return isinstance(file, Frame) or file.suffix.lower() in (*_PARQUET, *_EXCEL)


def read_typed(file: File, is_header: Callable[[Header], bool], select: Selection, sheet: str | None = None) -> Table:
    if isinstance(file, Frame):
        in_index = [name for name in file.rows.index.names if name is not None and name not in file.rows]
        rows = file.rows.reset_index(in_index) if in_index else file.rows
        return _with_header([rows], rows.columns, is_header, select)
    if file.suffix.lower() in _EXCEL:
        return _read_workbook(file, is_header, select, sheet)
    try:
        parts = pyarrow.dataset.dataset(file, partitioning="hive")
        if (n_rows := parts.count_rows()) > MOST_ROWS:
            raise InputError(f"{file} has {n_rows:,} rows, and the limit is {MOST_ROWS:,}.")
        # Without nullable types, a column of 19-digit ids with one gap would pass through floats.
        types = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
        batches = parts.to_batches(batch_size=CHUNK_ROWS, batch_readahead=1, fragment_readahead=1)
        chunks = (batch.to_pandas(ignore_metadata=True, types_mapper=types.get) for batch in batches)
        return _with_header(chunks, parts.schema.names, is_header, select)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {file} as Parquet: {str(error).splitlines()[0].split(': ')[-1]}") from None


def _with_header(
    chunks: Iterable[pd.DataFrame],
    names: Iterable[Any],
    is_header: Callable[[Header], bool],
    select: Selection,
    first_row: int = 1,
) -> Table:
    header = [cell_text(name).strip() for name in names]
    if not is_header(header):
        raise NoHeaderError([header])

    def places(rows: Sequence[int]) -> str:
        return listing("row", (row + first_row for row in rows))

    return Table(*collect(chunks, header, select), places)


def _read_workbook(path: Path, is_header: Callable[[Header], bool], select: Selection, sheet: str | None) -> Table:
    sheets = _sheets(path)
    if sheet is not None:
        if sheet not in sheets:
            raise InputError(f"data.sheet: {path} has no sheet '{sheet}'. {suggestion(sheet, sheets)}")
        sheets = {sheet: sheets[sheet]}
    heads = {name: rows.head(HEADER_SEARCH_LINES).to_numpy().tolist() for name, rows in sheets.items()}
    if not any(heads.values()):
        raise InputError(f"{path} is empty.")
    found = {name: rows for name, head in heads.items() if (rows := [n for n, r in enumerate(head) if is_header(r)])}
    if not found:
        raise NoHeaderError([row for head in heads.values() for row in head])
    if len(found) > 1:
        raise InputError(
            f"{path}: the sheets {' and '.join(map(repr, found))} could each be meant. "
            "Name a log's sheet in data.sheet, and give an item or user table a file of its own."
        )
    ((name, (number, *_)),) = found.items()
    return _with_header([sheets[name][number + 1 :]], heads[name][number], is_header, select, first_row=number + 2)


def _sheets(path: Path) -> dict[str, pd.DataFrame]:
    try:
        with zipfile.ZipFile(path) as archive:
            n_bytes = sum(member.file_size for member in archive.infolist())
        if n_bytes <= MOST_WORKBOOK_BYTES:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
                sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    except Exception as error:  # a damaged workbook can raise nearly anything
        raise InputError(f"Cannot read {path} as an Excel workbook: {error}. Has it a password?") from None
    if n_bytes > MOST_WORKBOOK_BYTES:
        raise InputError(f"{path} unpacks to over {MOST_WORKBOOK_BYTES / 1e9:g} GB. Save it as CSV.")
    return {name: rows.map(_excel_text) for name, rows in sheets.items()}


def _excel_text(value: Any) -> str:
    rounded = isinstance(value, int) and abs(value) >= _EXCEL_ROUNDS_FROM
    return f"{value:.14E}" if rounded else cell_text(value).strip()
