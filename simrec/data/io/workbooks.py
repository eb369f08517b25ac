"""Reading Excel workbooks."""

import warnings
import zipfile
from contextlib import closing
from datetime import datetime, time
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.styles.numbers import is_datetime

from simrec.core.errors import InputError, suggestion
from simrec.data.io.cells import HEADER_SEARCH_LINES, OpenTable, cell_text
from simrec.data.io.header_row import HeaderFinder, NoHeaderError
from simrec.data.io.typed import open_rows

MOST_WORKBOOK_BYTES = 2 * 10**9
SUFFIXES = (".xlsx", ".xlsm")
_EXCEL_ROUNDS_FROM = 10**15


def open_workbook(path: Path, find_header: HeaderFinder, sheet: str | None) -> OpenTable:
    """Open the named sheet, or else the one sheet that has such a header."""
    sheets = _sheets(path)
    if sheet is not None:
        if sheet not in sheets:
            raise InputError(f"data.sheet: {path} has no sheet '{sheet}'. {suggestion(sheet, sheets)}")
        sheets = {sheet: sheets[sheet]}
    heads = {name: rows.head(HEADER_SEARCH_LINES).to_numpy().tolist() for name, rows in sheets.items()}
    if not any(heads.values()):
        raise InputError(f"{path} is empty.")
    found = {}
    for name, head in heads.items():
        if header := find_header(head):
            found[name] = header
    if not found:
        raise NoHeaderError(path, [row for head in heads.values() for row in head])
    if len(found) > 1:
        raise InputError(
            f"{path}: the sheets {' and '.join(map(repr, found))} could each be meant. "
            "Name a log's sheet in data.sheet, and give an item or user table a file of its own."
        )
    ((name, header),) = found.items()
    return open_rows(header.names, lambda: [sheets[name][header.rows_to_skip :]], first_row=header.rows_to_skip + 1)


def _sheets(path: Path) -> dict[str, pd.DataFrame]:
    """Return the cells of every sheet as text, by the sheet's name."""
    try:
        with zipfile.ZipFile(path) as archive:
            n_bytes = sum(member.file_size for member in archive.infolist())
        if n_bytes <= MOST_WORKBOOK_BYTES:
            with (
                warnings.catch_warnings(action="ignore", category=UserWarning),  # about styles
                closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book,
            ):
                return {sheet.title: _cells(sheet) for sheet in book.worksheets}
    except Exception as error:  # a damaged workbook can raise nearly anything
        raise InputError(f"Cannot read {path} as an Excel workbook: {error}. Has it a password?") from None
    raise InputError(f"{path} unpacks to over {MOST_WORKBOOK_BYTES / 1e9:g} GB. Save it as CSV.")


def _cells(sheet: Any) -> pd.DataFrame:
    sheet.reset_dimensions()  # some programs store a wrong size, which would cut the sheet short
    rows = [[_text(cell) for cell in row] for row in sheet.rows]
    width = max(map(len, rows), default=0)
    return pd.DataFrame([row + [""] * (width - len(row)) for row in rows], dtype="str")


def _text(cell: Any) -> str:
    """Return a cell as text. A number that Excel may have rounded gets an exponent, which gives a damaged id away."""
    value = cell.value
    if value is None or cell.data_type == "e":  # an error, such as #REF!
        return ""
    if isinstance(value, int | float) and abs(value) >= _EXCEL_ROUNDS_FROM:
        return f"{value:.14E}"
    # A workbook stores a date as midnight, and only the cell's format tells the two apart.
    if isinstance(value, datetime) and value.time() == time() and is_datetime(cell.number_format.lower()) == "date":
        return value.date().isoformat()
    return cell_text(value).strip()
