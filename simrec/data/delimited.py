"""Delimited text as a table of strings."""

import csv
import gzip
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import duckdb
import pyarrow as pa
from charset_normalizer import from_bytes

from simrec.base.errors import InputError
from simrec.data.cells import CHUNK_ROWS, HEADER_SEARCH_LINES, Header, Selection, Table, collect, listing

MOST_BYTES = 4 * 10**9
_LONGEST_LINE = 2_000_000
_MOST_COLUMNS = 10_000
_DELIMITERS = (",", ";", "\t", "::", "|")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_FAULTS = {"TOO MANY COLUMNS": "more fields than the header", "LINE SIZE OVER MAXIMUM": "over 2 MB, or an open quote"}


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: Header
    lines_to_skip: int = 0
    quote: str = '"'


class TextFile:
    """Read as a stream, in which every line ends in a line feed alone."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self._named_encoding = path, encoding
        with self._opened("rb") as raw:
            raw.seek(MOST_BYTES)
            if raw.read(1):
                raise InputError(f"{path} holds over {MOST_BYTES / 1e9:g} GB of text. Save it as Parquet, or cut it.")
            raw.seek(0)
            match = None if encoding else from_bytes(raw.read(), cp_isolation=_ENCODINGS, threshold=1.0).best()
        self._encoding = encoding if match is None else match.encoding
        if self._encoding is None:
            raise self._not_text()
        with self.open() as text:
            self.head = [text.readline(_LONGEST_LINE).rstrip("\n") for _ in range(HEADER_SEARCH_LINES)]
        if "\0" in "".join(self.head):
            raise self._not_text()
        self.first_line = next((line.strip() for line in self.head if line.strip()), "")
        if not self.first_line:
            raise InputError(f"{path} is empty.")

    @contextmanager
    def open(self, skip: int = 0) -> Iterator[IO[str]]:
        with self._opened("rt", self._encoding) as text:
            if text.read(1) != "\ufeff":
                text.seek(0)
            for _ in range(skip):
                text.readline()
            yield text

    @contextmanager
    def _opened(self, mode: str, encoding: str | None = None) -> Iterator[IO[Any]]:
        opener: Callable[..., Any] = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            with opener(self.path, mode, encoding=encoding) as stream:
                yield stream
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"Cannot read {self.path}: {getattr(error, 'strerror', None) or error}.") from None
        except (UnicodeError, LookupError):
            raise self._not_text() from None

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.path} is not text in {self._named_encoding or 'UTF-8, UTF-16 or Windows-1252'}, and its name ends "
            "in none of .gz, .parquet and .xlsx. Save it as one of these, or name its encoding in data.encoding."
        )


def find_header(file: TextFile, is_header: Callable[[Header], bool]) -> Layout | None:
    """The first line that passes as a header. Sniffers take a title above it for the header."""
    for number, line in enumerate(file.head, start=1):
        splits = [(delimiter, _fields(line, delimiter)) for delimiter in _DELIMITERS]
        delimiter, names = max(splits, key=lambda split: (is_header(split[1]), len(split[1])))
        if is_header(names):
            return Layout(delimiter, names, lines_to_skip=number)
    return None


def first_rows(file: TextFile) -> list[list[str]]:
    """Split by the delimiter that gives the most fields."""
    by_delimiter = ([_fields(line, delimiter) for line in file.head] for delimiter in _DELIMITERS)
    return max(by_delimiter, key=lambda rows: sum(len(row) for row in rows if len(row) > 1))


def _fields(line: str, delimiter: str) -> list[str]:
    line = line[: csv.field_size_limit()]
    if len(delimiter) > 1:
        return [field.strip(' "') for field in line.split(delimiter)]
    return [field.strip() for field in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def parse(file: TextFile, layout: Layout, select: Selection) -> Table:
    """The rows below the header."""
    if len(layout.names) > _MOST_COLUMNS:
        raise InputError(f"{file.path} has {len(layout.names):,} columns, and the limit is {_MOST_COLUMNS:,}.")
    columns = {f"c{index}": "VARCHAR" for index in range(len(layout.names))}
    config: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=config) as database:
        path = Path(folder) / "rows.csv"
        with file.open(layout.lines_to_skip) as body, path.open("w", encoding="utf-8", newline="") as copy:
            shutil.copyfileobj(body, copy)
        try:
            batches = database.sql(
                """SELECT * FROM read_csv($path, delim = $delim, quote = $quote, escape = $quote, comment = '',
                   columns = $columns, header = false, auto_detect = false, store_rejects = true)""",
                params={"path": str(path), "delim": layout.delimiter, "quote": layout.quote, "columns": columns},
            ).to_arrow_reader(CHUNK_ROWS)
            cells, sample = collect((batch.to_pandas() for batch in batches), layout.names, select)
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise InputError(f"Cannot read {file.path}: {str(error).splitlines()[0][:200]}") from None
        rejects = database.execute(
            "SELECT DISTINCT line, error_type, csv_line FROM reject_errors ORDER BY line"
        ).fetchall()

    short_lines = []
    for line, kind, content in rejects:
        if not content.strip(f' \t\n"\x1a{layout.delimiter}'):
            continue
        if kind != "MISSING COLUMNS":
            fault = _FAULTS.get(kind, "an unmatched quote")
            raise InputError(
                f"{file.path}, line {line + layout.lines_to_skip}: the row has {fault}. A field that holds "
                f"{layout.delimiter!r} or a quote goes in double quotes, with its own quotes doubled."
            )
        short_lines.append(line + layout.lines_to_skip)
    return Table(cells.reset_index(drop=True), sample, partial(_lines_of, file, layout), short_lines)


def _lines_of(file: TextFile, layout: Layout, rows: Sequence[int]) -> str:
    """DuckDB numbers only the lines that it rejects, so the others are counted here when one has to be named."""
    with file.open(layout.lines_to_skip) as body:
        lines = (line.replace(layout.delimiter, layout.delimiter[0]) for line in body)
        reader = csv.reader(lines, delimiter=layout.delimiter[0], quotechar=layout.quote or None, skipinitialspace=True)
        kept = (reader.line_num for fields in reader if len(fields) >= len(layout.names) and "".join(fields).strip())
        try:
            found = [line for row, line in enumerate(islice(kept, max(rows) + 1)) if row in rows]
        except csv.Error:  # a field of over 128 KB
            return f"after line {reader.line_num + layout.lines_to_skip}"
    return listing("line", (line + layout.lines_to_skip for line in found))
