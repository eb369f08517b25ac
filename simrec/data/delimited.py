"""Delimited text as a table of strings."""

import csv
import gzip
import re
import tempfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import duckdb
import pandas as pd
from charset_normalizer import from_bytes

from simrec.base.errors import InputError

_DELIMITERS = (",", ";", "\t", "::", "|")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEADER_SEARCH_LINES = 50


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: Sequence[str]
    lines_to_skip: int = 0
    quote: str = '"'


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame
    """Strings without surrounding space; an empty cell is missing."""
    short_lines: list[int]
    """Lines that were left out for having too few fields."""


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, with every line ending in a line feed alone."""
    try:
        raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    try:
        decoded = raw.decode(encoding) if encoding else from_bytes(raw, cp_isolation=_ENCODINGS, threshold=1.0).best()
    except (UnicodeError, LookupError):
        decoded = None
    if decoded is None or "\0" in str(decoded):
        raise InputError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Save it as UTF-8 text; a log's encoding can also be named in data.encoding."
        )
    text = str(decoded).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    return text


def first_lines(text: str) -> list[str]:
    return [line[0].rstrip("\n") for line in islice(re.finditer(r".*\n|.+", text), _HEADER_SEARCH_LINES)]


def find_header(text: str, is_header: Callable[[Sequence[str]], bool]) -> Layout | None:
    """The first line that passes as a header. Sniffers take a title above it for the header."""
    for number, line in enumerate(first_lines(text), start=1):
        splits = [(delimiter, _fields(line, delimiter)) for delimiter in _DELIMITERS]
        delimiter, names = max(splits, key=lambda split: (is_header(split[1]), len(split[1])))
        if is_header(names):
            return Layout(delimiter, names, lines_to_skip=number)
    return None


def _fields(line: str, delimiter: str) -> list[str]:
    line = line[: csv.field_size_limit()]
    if len(delimiter) > 1:
        return [field.strip(' "') for field in line.split(delimiter)]
    return [field.strip() for field in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def parse(text: str, layout: Layout, file: str) -> Table:
    """The rows below the header. Rows with nothing in them are not events, and are passed over."""
    body = text.split("\n", layout.lines_to_skip)[layout.lines_to_skip :]
    columns = {f"c{index}": "VARCHAR" for index in range(len(layout.names))}
    config: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=config) as database:
        copy = Path(folder) / "rows.csv"
        copy.write_text("".join(body), encoding="utf-8", newline="")
        cells = database.sql(
            """SELECT * FROM read_csv($path, delim = $delim, quote = $quote, escape = $quote, comment = '',
               columns = $columns, header = false, auto_detect = false, store_rejects = true)""",
            params={"path": str(copy), "delim": layout.delimiter, "quote": layout.quote, "columns": columns},
        ).to_arrow_table()
        rejects = database.execute(
            "SELECT DISTINCT line, error_type, csv_line FROM reject_errors ORDER BY line"
        ).fetchall()

    short_lines = []
    for line, kind, content in rejects:
        if not content.strip(f' \t\n"\x1a{layout.delimiter}'):
            continue
        if kind != "MISSING COLUMNS":
            fault = "more fields than the header" if kind == "TOO MANY COLUMNS" else "an unmatched quote"
            raise InputError(
                f"{file}, line {line + layout.lines_to_skip}: the row has {fault}. A field that holds "
                f"{layout.delimiter!r} or a quote goes in double quotes, with its own quotes doubled."
            )
        short_lines.append(line + layout.lines_to_skip)

    frame = cells.to_pandas().astype("str").apply(lambda column: column.str.strip())
    frame = frame.mask(frame == "").dropna(how="all").reset_index(drop=True)
    return Table(frame.set_axis(list(layout.names), axis="columns"), short_lines)
