"""The form to which every kind of table file is brought: cells of text under a header."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

HEADER_SEARCH_LINES = 50
CHUNK_ROWS = 500_000
SAMPLE_ROWS = 1000

Header = Sequence[str]


@dataclass(frozen=True)
class Table:
    """The rows of a file, as text."""

    cells: pd.DataFrame
    """The needed columns, as strings without surrounding space. An empty cell is missing, and empty rows are left out.
    """
    sample: pd.DataFrame
    """The first rows, with every column."""
    places: Callable[[Sequence[int]], str]
    """A function from row labels of `cells` to where a person finds those rows, such as `line 4, 9`."""
    short_lines: Sequence[int | str] = ()
    """Lines that were left out for having too few fields."""
    n_continued_lines: int = 0
    """The number of lines that continue a quoted field from the line above."""
    missing_words: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By column, the words such as NULL that were taken for an empty cell."""


@dataclass(frozen=True)
class OpenTable:
    """A file whose header is known, and whose rows have not been read yet."""

    header: Header
    read: Callable[[Sequence[str]], Table]
    """A function that reads the named columns. The others are not kept, so a wide file costs no more memory."""


def collect(chunks: Iterable[pd.DataFrame], header: Header, needed: Sequence[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the cells and the sample of a Table. Rows are labelled by their position among those of all chunks."""
    positions = [position for position, name in enumerate(header) if name in needed]
    kept = []
    samples = []
    n_rows = 0
    for chunk in chunks:
        chunk = chunk.set_axis(list(header), axis="columns").set_axis(pd.RangeIndex(n_rows, n_rows + len(chunk)))
        cells = _as_text(chunk.iloc[:, positions])
        seems_blank = cells.isna().all(axis=1)
        if seems_blank.any():
            is_blank = _as_text(chunk[seems_blank]).isna().all(axis=1)  # in the other columns too
            cells = cells.drop(is_blank.index[is_blank])
        if n_rows < SAMPLE_ROWS:
            samples.append((cells if len(positions) == len(header) else chunk).head(SAMPLE_ROWS))
        kept.append(cells)
        n_rows += len(chunk)
    if not kept:
        empty = pd.DataFrame(columns=list(header), dtype="str")
        return empty.iloc[:, positions], empty
    return pd.concat(kept), pd.concat(map(_as_text, samples))


def listing(word: str, numbers: Iterable[int | str]) -> str:
    """Return a phrase such as `line 4, 9`."""
    return f"{word} {', '.join(map(str, numbers))}"


def all_match(text: pd.Series, pattern: str) -> bool:
    """Say whether every filled cell fits the pattern. The first rows usually show that they do not."""
    return all(part.dropna().str.fullmatch(pattern).all() for part in (text.head(SAMPLE_ROWS), text))


def cell_text(value: Any) -> str:
    """Return a value as a CSV file would hold it. A list is written as in JSON."""
    if isinstance(value, list | tuple | np.ndarray):
        return json.dumps([cell_text(each) for each in value], ensure_ascii=False)
    if isinstance(value, float | np.floating) and value.is_integer():
        may_be_rounded = abs(np.spacing(value)) > 1  # the exponent then gives a damaged id away
        return f"{value:.14E}" if may_be_rounded else str(int(value))
    if isinstance(value, Decimal) and value.is_finite():
        text = f"{value:f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    return "" if pd.isna(value) is True else str(value)


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Return every cell as text without surrounding space, and the empty ones as missing."""
    columns = {}
    for position, (_, column) in enumerate(frame.items()):
        text = pc.utf8_trim_whitespace(pa.array(_column_text(column)))
        columns[position] = pd.array(pc.if_else(pc.equal(text, ""), None, text), dtype="str")
    return pd.DataFrame(columns, index=frame.index).set_axis(frame.columns, axis="columns")


def _column_text(column: pd.Series) -> pd.Series:
    """Return a column as text, in the fastest way that its type allows."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.StringDtype):
        return column.astype("str")
    if column.dtype.kind in "iuM":
        values = pa.array(column)
        if pa.types.is_timestamp(values.type):
            values = values.cast(pa.timestamp(values.type.unit))  # in UTC
        return pd.Series(pd.array(pc.cast(values, pa.large_string()), dtype="str"), column.index)
    if column.dtype.kind in "fb":
        values = column.to_numpy(f"f{column.dtype.itemsize}", na_value=np.nan) if column.dtype.kind == "f" else column
        codes, distinct = pd.factorize(values)
        texts = pd.array([cell_text(value) for value in distinct], dtype="str")
        return pd.Series(texts.take(codes, allow_fill=True), column.index)
    return pd.Series([cell_text(value) for value in column], column.index, dtype="str")
