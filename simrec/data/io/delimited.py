"""Reading delimited text, such as CSV, as a table of strings."""

import csv
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simrec.core.errors import InputError
from simrec.data.io.cells import CHUNK_ROWS, Header, OpenTable, Table, collect, listing
from simrec.data.io.header_row import HeaderFinder, NoHeaderError
from simrec.data.io.quoting import MultilineCell, Quotes, swallowing_row, with_doubled_quotes
from simrec.data.io.text_file import TextFile

_MOST_COLUMNS = 10_000
_DELIMITERS = ("\x01", "\t", "::", ";", ",", "|")  # the earlier ones are less often in a field; Hive uses \x01
_SPACES = " "
_QUOTED_BETWEEN_SPACES = re.compile(r'(?<![^ ])"(?:[^"\\]|\\.|"")*"(?![^ ])')  # a delimiter in there is mere text
_FAULTS = {"TOO MANY COLUMNS": "more fields than the header", "LINE SIZE OVER MAXIMUM": "over 2 MB, or an open quote"}
_UNMATCHED = "an unmatched quote"


@dataclass(frozen=True)
class Layout:
    """The rules by which a text file is cut into fields."""

    delimiter: str
    names: Header
    lines_to_skip: int = 0
    quotes: Quotes | Literal["auto", "none"] = "none"


class _RowError(InputError):
    """A row that cannot be cut into fields, at least with these quotes."""

    def __init__(self, message: str, may_be_bare: bool = True) -> None:
        super().__init__(message)
        self.may_be_bare = may_be_bare


def find_layout(file: TextFile, find_header: HeaderFinder, quotes: Quotes | Literal["auto"]) -> Layout:
    """Find the delimiter and the header, by taking the delimiter that gives the earliest header.

    A library's sniffer would take a title above the header for the header.
    """
    splits = {delimiter: [_fields(line, delimiter) for line in file.head] for delimiter in (*_DELIMITERS, _SPACES)}
    by_evenness = sorted(_DELIMITERS, key=lambda delimiter: -_n_even_rows(splits[delimiter]))
    # Spaces also separate the words of a title, so they count only where nothing else separates the rows.
    unquoted = [_QUOTED_BETWEEN_SPACES.sub("", line) for line in file.head]
    n_even_otherwise = max(_n_even_rows([_fields(line, each) for line in unquoted]) for each in _DELIMITERS)
    is_spaced = _n_even_rows(splits[_SPACES]) > 2 * n_even_otherwise
    delimiters = [_SPACES, *by_evenness] if is_spaced else by_evenness
    layouts = []
    for delimiter in delimiters:
        if found := find_header(splits[delimiter]):
            layouts.append(Layout(delimiter, found.names, found.rows_to_skip, quotes))
    if not layouts:
        raise NoHeaderError(file.path, splits[delimiters[0]])
    named = [layout for layout in layouts if layout.lines_to_skip and layout.delimiter != _SPACES]
    return min(named, key=lambda layout: (layout.lines_to_skip, -len(layout.names)), default=layouts[0])


def _n_even_rows(rows: Sequence[Header]) -> int:
    """Count the rows that have the most usual number of fields, where that is two or more."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _fields(line: str, delimiter: str) -> list[str]:
    """Cut one of a file's first lines into fields."""
    line = line[: csv.field_size_limit()]
    if len(delimiter) > 1:
        return [field.strip(' "') for field in line.split(delimiter)]
    if delimiter == _SPACES:
        line = _single_spaced(line).removeprefix("# ")  # NumPy writes its header as a comment
        line = re.sub(r'\\"(?!$)', '""', line)  # R puts a backslash before a quote within a text
    return [field.strip() for field in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _single_spaced(text: str) -> str:
    """Put one space between the fields of each line, and none around them."""
    return re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]{2,}|\t", " ", text))


def open_delimited(file: TextFile, layout: Layout) -> OpenTable:
    """Open delimited text whose layout is known."""
    if len(layout.names) > _MOST_COLUMNS:
        raise InputError(f"{file.path} has {len(layout.names):,} columns, and the limit is {_MOST_COLUMNS:,}.")
    return OpenTable(layout.names, partial(_read, file, layout))


def _read(file: TextFile, layout: Layout, needed: Sequence[str]) -> Table:
    """Read the needed columns. With `auto`, quotes are read in the first way that makes every line part of a row."""
    if layout.quotes != "auto":
        return _parse(file, layout, needed, is_a_guess=False)
    try:
        return _parse(file, replace(layout, quotes="doubled"), needed, is_a_guess=True)
    except _RowError as error:
        # Each other way is worth a try only if the file holds its sign.
        signs: dict[Quotes, str] = {"backslash": '\\"'}
        if error.may_be_bare:
            signs["bare"] = '"'
        for quotes, sign in signs.items():
            if any(sign in block for block in file.blocks(layout.lines_to_skip)):
                try:
                    return _parse(file, replace(layout, quotes=quotes), needed, is_a_guess=True)
                except _RowError:
                    continue
        raise InputError(str(error)) from None


def _body(file: TextFile, layout: Layout) -> Iterator[str]:
    """Yield the text below the header, in a form that DuckDB reads."""
    for block in file.blocks(layout.lines_to_skip):
        text = _single_spaced(block) if layout.delimiter == _SPACES else block
        yield with_doubled_quotes(text, layout.delimiter) if layout.quotes == "bare" and '"' in text else text


@contextmanager
def in_duckdb(file: TextFile, blocks: Iterable[str]) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """Give a database, and the path of a copy of the text in UTF-8, which is all that DuckDB reads."""
    config: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=config) as database:
        path = Path(folder) / "rows"
        try:
            with path.open("w", encoding="utf-8", newline="") as copy:
                copy.writelines(blocks)
            yield database, str(path)
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            cause = str(error).splitlines()[0].replace(f' in file "{path}"', "")
            raise InputError(f"Cannot read {file.path}: {cause[:200]}") from None


def _parse(file: TextFile, layout: Layout, needed: Sequence[str], is_a_guess: bool) -> Table:
    """Read the needed columns with one way of quoting. If that way is a guess, look for rows that it swallowed."""
    quote = "" if layout.quotes == "none" else '"'
    parameters = {
        "delimiter": layout.delimiter,
        "quote": quote,
        "escape": "\\" if layout.quotes == "backslash" else quote,
        "columns": {f"c{index}": "VARCHAR" for index in range(len(layout.names))},
    }
    multiline: list[MultilineCell] = []
    with in_duckdb(file, _body(file, layout)) as (database, path):
        batches = database.sql(
            """SELECT * FROM read_csv($path, delim = $delimiter, quote = $quote, escape = $escape, comment = '',
               columns = $columns, header = false, auto_detect = false, store_rejects = true)""",
            params=parameters | {"path": path},
        ).to_arrow_reader(CHUNK_ROWS)
        cells, sample = collect(_chunks(batches, multiline), layout.names, needed)
        rejects = database.execute(
            "SELECT DISTINCT line, error_type, csv_line FROM reject_errors ORDER BY line"
        ).fetchall()

    short_lines = list(_short_lines(file, layout, rejects, is_a_guess))
    if is_a_guess and multiline:
        is_padded = f"{layout.delimiter} " in file.head[max(layout.lines_to_skip - 1, 0)]
        found = swallowing_row(multiline, layout.delimiter, sample, is_padded)
        if found is not None:
            row = int(cells.index.searchsorted(found))
            raise _RowError(
                f"{file.path}, {_lines_of(file, layout, [row])}: a quote joins lines that look like rows of their own. "
                "If they are, set data.quotes to bare. If they are one text, set it to doubled."
            )
    n_continued_lines = sum(cell.text.count("\n") for cell in multiline)
    places = partial(_lines_of, file, layout)
    return Table(cells.reset_index(drop=True), sample, places, short_lines, n_continued_lines)


def _chunks(batches: Iterable[pa.RecordBatch], multiline: list[MultilineCell]) -> Iterator[pd.DataFrame]:
    """Yield each batch as a data frame, and add the cells that run over several lines to `multiline`."""
    n_rows = 0
    for batch in batches:
        for position, column in enumerate(batch.columns):
            # Searching a column's bytes at once is many times faster than searching each cell.
            if b"\n" not in bytes(column.buffers()[-1] or b""):
                continue
            rows = pc.indices_nonzero(pc.match_substring(column, "\n"))
            for row, text in zip(rows.to_pylist(), column.take(rows).to_pylist(), strict=True):
                multiline.append(MultilineCell(n_rows + row, position, text))
        n_rows += len(batch)
        yield batch.to_pandas()


def _short_lines(
    file: TextFile, layout: Layout, rejects: Iterable[tuple[int, str, str]], is_a_guess: bool
) -> Iterator[int]:
    """Yield the lines with too few fields. Any other fault is an error, as the rows around it may be misread too."""
    for line, kind, content in rejects:
        if not content.strip(f' \t\n"\x1a{layout.delimiter}'):
            continue
        first_line, *further_lines = content.strip("\n").split("\n")
        may_be_cut_text = is_a_guess and layout.quotes == "bare" and '"' in content
        if kind == "MISSING COLUMNS" and not further_lines and not may_be_cut_text:
            yield line + layout.lines_to_skip
            continue
        # Programs that separate by tabs seldom quote. Among commas, a quote that never closes may be damage.
        never_closes = kind == "UNQUOTED VALUE" and first_line.count('"') % 2 == 1
        advice = _advice_on_row(file, layout, content)
        raise _RowError(
            f"{file.path}, line {line + layout.lines_to_skip}: the row has {_FAULTS.get(kind, _UNMATCHED)}. {advice}",
            may_be_bare=layout.delimiter == "\t" or not never_closes,
        )


def _advice_on_row(file: TextFile, layout: Layout, content: str) -> str:
    """Say how to mend a row that could not be cut into fields."""
    first_rows = [_fields(line, layout.delimiter) for line in file.head[layout.lines_to_skip :] if line.strip()]
    has_one_more = all(len(row) == len(layout.names) + 1 for row in first_rows)
    if has_one_more and len({row[0] for row in first_rows}) == len(first_rows) > 1:
        return (
            "Each row seems to begin with a row name, as R's write.table and pandas' to_string write them. Save the "
            "file with row.names = FALSE or index=False, or give every column a name in the header."
        )
    if has_one_more and len(first_rows) > 1:
        return (
            f"So have the rows after it. Give every column a name in the header, and put a field that holds "
            f"{layout.delimiter!r} in double quotes."
        )
    advice = f"A field that holds {layout.delimiter!r} or a quote goes in double quotes, with its own ones doubled."
    if '"' in content and layout.quotes != "bare":
        advice += " If the quotes are part of the text, set data.quotes to bare."
    return advice


def _lines_of(file: TextFile, layout: Layout, rows: Sequence[int]) -> str:
    """Return a phrase that names the lines on which these rows begin.

    DuckDB numbers only the lines that it rejects, so the others are counted here, when a message needs one.
    """
    blocks = (block.replace(layout.delimiter, layout.delimiter[0]) for block in _body(file, layout))
    reader = csv.reader(
        (line for block in blocks for line in block.removesuffix("\n").split("\n")),
        delimiter=layout.delimiter[0],
        quotechar=None if layout.quotes == "none" else '"',
        escapechar="\\" if layout.quotes == "backslash" else None,
        skipinitialspace=True,
    )

    def first_lines() -> Iterator[int]:
        start = 1
        for fields in reader:
            if len(fields) >= len(layout.names) and "".join(fields).strip():
                yield start
            start = reader.line_num + 1

    try:
        found = [line for row, line in enumerate(islice(first_lines(), max(rows) + 1)) if row in rows]
    except csv.Error:  # a field of over 128 KB
        return f"near line {reader.line_num + layout.lines_to_skip}"
    return listing("line", (line + layout.lines_to_skip for line in found))
