"""Reading tables whose columns have types, which are data frames and Parquet files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from simrec.core.errors import InputError
from simrec.data.io.cells import CHUNK_ROWS, OpenTable, Table, cell_text, collect, listing

MOST_ROWS = 200_000_000
_PARQUET = (".parquet", ".pq")
# Without nullable types, a column of 19-digit ids with one gap would pass through floats.
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


@dataclass(frozen=True)
class Frame:
    """A data frame, in the place of a file."""

    name: str
    rows: pd.DataFrame

    def __str__(self) -> str:
        return self.name


File = Path | Frame


def open_frame(frame: Frame) -> OpenTable:
    """Open a data frame as a table. Named levels of its index count as columns."""
    in_index = [name for name in frame.rows.index.names if name is not None and name not in frame.rows]
    rows = frame.rows.reset_index(in_index) if in_index else frame.rows
    return open_rows(rows.columns, lambda: [rows])


def open_rows(names: Iterable[Any], chunks: Callable[[], Iterable[pd.DataFrame]], first_row: int = 1) -> OpenTable:
    """Make a table of typed rows. `first_row` is the number under which a person finds the first of them."""
    header = [cell_text(name).strip() for name in names]

    def places(rows: Sequence[int]) -> str:
        return listing("row", (row + first_row for row in rows))

    return OpenTable(header, lambda needed: Table(*collect(chunks(), header, needed), places))


def is_parquet(path: Path) -> bool:
    """Say whether a file is Parquet, by its suffix or else its first bytes, as Hive and Athena write no suffix."""
    if path.suffix.lower() in _PARQUET:
        return True
    if path.suffix or not path.is_file():
        return False
    with _parquet_errors(path), path.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def check_parquet_size(source: Path, files: Iterable[Path]) -> None:
    """Refuse a source whose Parquet files together have too many rows."""
    n_rows = 0
    for file in filter(is_parquet, files):
        with _parquet_errors(file):
            n_rows += pq.read_metadata(file).num_rows
    if n_rows > MOST_ROWS:
        raise InputError(f"{source} has {n_rows:,} rows, and the limit is {MOST_ROWS:,}.")


def open_parquet(path: Path) -> OpenTable:
    """Open a Parquet file as a table, which is read a chunk at a time."""

    def chunks() -> Iterator[pd.DataFrame]:
        # In nanoseconds, Spark's timestamps wrap around after the year 2262.
        with _parquet_errors(path), pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            for batch in file.iter_batches(CHUNK_ROWS):
                yield _with_plain_types(batch).to_pandas(ignore_metadata=True, types_mapper=_NULLABLE.get)

    with _parquet_errors(path):
        return open_rows(pq.read_schema(path).names, chunks)


def _with_plain_types(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Turn dates into text, which Arrow does much faster than Python."""
    columns = [column.cast(pa.string()) if pa.types.is_date(column.type) else column for column in batch.columns]
    return pa.RecordBatch.from_arrays(columns, batch.schema.names)


@contextmanager
def _parquet_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {path} as Parquet: {str(error).splitlines()[0].split(': ')[-1]}") from None
