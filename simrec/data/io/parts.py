"""A folder of files as one table, as Spark, Hive, Dask and pandas write them."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from simrec.core.errors import InputError
from simrec.data.ids import natural_order
from simrec.data.io.cells import SAMPLE_ROWS, OpenTable, Table

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_NOT_DATA = (".", "_", "~$", "readme", "licen", "manifest", "thumbs.db", "desktop.ini")
_TABLE_FORMATS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


def part_files(folder: Path) -> list[Path]:
    """List the files in a folder and below it, without markers such as `_SUCCESS`."""
    for marker, name in _TABLE_FORMATS.items():
        if (folder / marker).is_dir():
            raise InputError(
                f"{folder} is a {name} table, whose files also hold rows that were changed or deleted. "
                "Export it as plain Parquet."
            )
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.stat().st_size)
    files = [
        path
        for path in paths
        if not any(name.casefold().startswith(_NOT_DATA) and "=" not in name for name in path.parts)
    ]
    return [folder / path for path in sorted(files, key=lambda path: natural_order(path.as_posix()))]


def partition_cells(part: Path, folder: Path) -> dict[str, str | None]:
    """Return the columns that the folders between these two give, such as `day=2024-01-31`."""
    pairs = (name.split("=", 1) for name in part.relative_to(folder).parent.parts if "=" in name)
    return {unquote(key): None if value == _NO_VALUE else unquote(value).strip() or None for key, value in pairs}


def with_cells(table: OpenTable, cells: Mapping[str, str | None]) -> OpenTable:
    """Add columns that have one value in all rows."""
    added = {name: value for name, value in cells.items() if name not in table.header}

    def extended(rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        return rows.assign(**{name: pd.Series(added[name], rows.index, "str") for name in added if name in names})

    def read(needed: Sequence[str]) -> Table:
        rows = table.read(needed)
        return replace(rows, cells=extended(rows.cells, needed), sample=extended(rows.sample, list(added)))

    return OpenTable([*table.header, *added], read) if added else table


def joined(parts: Mapping[str, OpenTable]) -> OpenTable:
    """Join tables, given by their files' names, end to end. A column that a part lacks is empty there."""
    header: list[str] = []
    for part in parts.values():
        header += [name for name in part.header if name not in header]
    return OpenTable(header, partial(_read, parts))


def _read(parts: Mapping[str, OpenTable], needed: Sequence[str]) -> Table:
    names = list(parts)
    tables = [part.read(needed) for part in parts.values()]
    sizes = (int(table.cells.index[-1]) + 1 if len(table.cells) else 0 for table in tables)
    starts = list(accumulate(sizes, initial=0))[:-1]
    locators = [table.places for table in tables]

    def places(rows: Sequence[int]) -> str:
        by_part = groupby(rows, key=lambda row: bisect_right(starts, row) - 1)
        return "; ".join(f"{locators[n]([row - starts[n] for row in own])} of {names[n]}" for n, own in by_part)

    def end_to_end(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
        distinct = (frame.loc[:, ~frame.columns.duplicated()] for frame in frames)
        relabelled = [frame.set_axis(frame.index + start) for frame, start in zip(distinct, starts, strict=True)]
        return pd.concat(relabelled).astype("str")

    share = -(-SAMPLE_ROWS // len(tables))
    return Table(
        end_to_end([table.cells for table in tables]),
        end_to_end([table.sample.head(share) for table in tables]),
        places,
        [f"{line} of {name}" for name, table in zip(names, tables, strict=True) for line in table.short_lines],
        {column: words for table in tables for column, words in table.missing_words.items()},
    )
