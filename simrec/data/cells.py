"""What every kind of table file comes to: cells of text under a header."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

HEADER_SEARCH_LINES = 50
CHUNK_ROWS = 500_000
_SAMPLE_ROWS = 1000

Header = Sequence[str]
Selection = Callable[[Header], Sequence[str]]
"""From a header to the columns that are needed. The others are not kept, so a wide file costs no more memory."""


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame
    """Strings without surrounding space; an empty cell is missing. Rows with nothing in them are passed over."""
    sample: pd.DataFrame
    """The first rows, with every column."""
    places: Callable[[Sequence[int]], str]
    """From labels of `cells` to where a person finds those rows, such as `line 4, 9`."""
    short_lines: Sequence[int] = ()
    """Lines that were left out for having too few fields."""


def collect(chunks: Iterable[pd.DataFrame], header: Header, select: Selection) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cells and the sample of a Table. Rows are labelled by their position among those of all chunks."""
    needed = set(select(header))
    positions = [position for position, name in enumerate(header) if name in needed]
    kept, samples, n_rows = [], [pd.DataFrame(columns=list(header), dtype="str")], 0
    for chunk in chunks:
        chunk = chunk.set_axis(list(header), axis="columns").set_axis(pd.RangeIndex(n_rows, n_rows + len(chunk)))
        cells = _as_text(chunk.iloc[:, positions])
        if (blank := cells.isna().all(axis=1)).any():
            cells = cells.drop(blank.index[blank][_as_text(chunk[blank]).isna().all(axis=1)])
        if n_rows < _SAMPLE_ROWS:
            samples.append(_as_text(chunk.head(_SAMPLE_ROWS)))
        kept.append(cells)
        n_rows += len(chunk)
    return pd.concat(kept or [samples[0].iloc[:, positions]]), pd.concat(samples)


def listing(word: str, numbers: Iterable[int]) -> str:
    return f"{word} {', '.join(map(str, numbers))}"


def cell_text(value: Any) -> str:
    """A value as a CSV file would hold it. Several values have `|` between them."""
    if isinstance(value, list | tuple | np.ndarray):
        return "|".join(map(cell_text, value))
    if isinstance(value, float | np.floating) and value.is_integer():
        return f"{value:.14E}" if abs(np.spacing(value)) > 1 else str(int(value))
    if isinstance(value, datetime) and value is not pd.NaT and value.timetz() == time():
        return value.date().isoformat()  # a spreadsheet keeps a date as midnight
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    return "" if pd.isna(value) is True else str(value)


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    columns = {position: _column_text(column).str.strip() for position, (_, column) in enumerate(frame.items())}
    text = pd.DataFrame(columns, index=frame.index)
    return text.mask(text == "").set_axis(frame.columns, axis="columns")


def _column_text(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.StringDtype):
        return column.astype("str")
    if column.dtype.kind in "iuM":
        values = pa.array(column)
        if pa.types.is_timestamp(values.type):
            values = values.cast(pa.timestamp(values.type.unit))  # in UTC
            if pc.all(pc.equal(pc.floor_temporal(values, unit="day"), values)).as_py():
                values = values.cast(pa.date32())
        return pd.Series(pd.array(pc.cast(values, pa.large_string()), dtype="str"), column.index)
    if column.dtype.kind == "f":
        codes, distinct = pd.factorize(column.to_numpy(f"f{column.dtype.itemsize}", na_value=np.nan))
        texts = pd.array([cell_text(value) for value in distinct], dtype="str")
        return pd.Series(texts.take(codes, allow_fill=True), column.index)
    return pd.Series([cell_text(value) for value in column], column.index, dtype="str")
