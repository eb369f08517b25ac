"""Reading a folder of files as one table, as Spark, Hive, Dask and pandas write them. Each file is a part."""

import math
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, groupby, takewhile
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from simrec.core.errors import InputError
from simrec.data.ids import natural_order
from simrec.data.io import headers
from simrec.data.io.cells import SAMPLE_ROWS, OpenTable, Table
from simrec.data.io.event_kinds import event_words

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_NOT_DATA = (".", "_", "~$", "readme", "licen", "manifest", "thumbs.db", "desktop.ini")
_TABLE_FORMATS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_HASH = r"(?<![a-z0-9])([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{6,})(?![a-z0-9])"
_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)


def data_files(folder: Path) -> list[Path]:
    """List the files in a folder and below it, without markers such as `_SUCCESS`."""
    for marker, name in _TABLE_FORMATS.items():
        if (folder / marker).is_dir():
            raise InputError(
                f"{folder} is a {name} table, whose files also hold rows that were changed or deleted. "
                "Export it as plain Parquet."
            )
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.stat().st_size)
    files = [path for path in paths if not any(map(_is_marker, path.parts))]
    return [folder / path for path in sorted(files, key=lambda path: natural_order(path.as_posix()))]


def _is_marker(name: str) -> bool:
    return name.casefold().startswith(_NOT_DATA) and "=" not in name


def part_files(folder: Path) -> list[Path]:
    """List a folder's data files, unless their names suggest that they are not the parts of one table."""
    files = data_files(folder)
    paths = [file.relative_to(folder) for file in files]
    is_marked = folder.suffix.lower() in (".parquet", ".pq") or (folder / "_SUCCESS").exists()
    for path in paths[1:]:
        first_words = _telling_words(paths[0])
        words = _telling_words(path)
        is_same_event = event_words(first_words) == event_words(words)
        if words == first_words or (is_marked and is_same_event):
            continue
        advice = "give them names that differ only in a number, such as part-1.csv and part-2.csv"
        if is_same_event:
            advice += ", or put an empty file called _SUCCESS beside them"
        raise InputError(
            f"{folder} has {paths[0]} and {path}, whose names suggest different logs or tables. Name the one to read. "
            f"If they are the parts of one, {advice}. If they are a split, call them train, valid and test."
        )
    return files


def _telling_words(path: Path) -> str:
    """Return a path without what varies among parts: numbers, month names, hashes, and all from a `key=value` on."""
    names = takewhile(lambda name: "=" not in name, path.parts)
    text = "/".join(names).casefold().removesuffix(".gz")
    words = re.findall(r"[^\W\d_]+", re.sub(_HASH, "", text))
    return " ".join(word for word in words if not re.fullmatch(_MONTH, word))


def partition_cells(part: Path, folder: Path) -> dict[str, str | None]:
    """Return the columns that the folders between these two give, such as `day=2024-01-31`."""
    cells = {}
    for name in part.relative_to(folder).parent.parts:
        key, equals, value = name.partition("=")
        if equals:
            text = "" if value == _NO_VALUE else unquote(value).strip()
            cells[unquote(key)] = text or None
    return cells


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
    respelled = {}
    for file, part in parts.items():
        respelled[file] = _spelled_as(header, part)
        header += [name for name in respelled[file].header if name not in header]
    return OpenTable(header, partial(_read, respelled))


def _spelled_as(header: Sequence[str], part: OpenTable) -> OpenTable:
    """Rename a part's columns as the earlier parts spell them, so that `Time` continues `time`."""
    spellings = {headers.plain(name): name for name in header if name not in part.header}
    new_names = {name: spellings.get(headers.plain(name), name) for name in part.header if name not in header}

    def read(needed: Sequence[str]) -> Table:
        table = part.read([name for name in part.header if new_names.get(name, name) in needed])
        cells = table.cells.rename(columns=new_names)
        return replace(table, cells=cells, sample=table.sample.rename(columns=new_names))

    return OpenTable([new_names.get(name, name) for name in part.header], read)


def _read(parts: Mapping[str, OpenTable], needed: Sequence[str]) -> Table:
    """Read all parts, and number their rows on from one part to the next."""
    names = list(parts)
    tables = [part.read(needed) for part in parts.values()]
    sizes = (int(table.cells.index[-1]) + 1 if len(table.cells) else 0 for table in tables)
    starts = list(accumulate(sizes, initial=0))[:-1]
    locators = [table.places for table in tables]

    def places(rows: Sequence[int]) -> str:
        by_part = groupby(rows, key=lambda row: bisect_right(starts, row) - 1)
        phrases = []
        for part, its_rows in by_part:
            lines = locators[part]([row - starts[part] for row in its_rows])
            phrases.append(f"{lines} of {names[part]}")
        return "; ".join(phrases)

    def end_to_end(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
        distinct = (frame.loc[:, ~frame.columns.duplicated()] for frame in frames)
        relabelled = [frame.set_axis(frame.index + start) for frame, start in zip(distinct, starts, strict=True)]
        return pd.concat(relabelled).astype("str")

    n_sampled = math.ceil(SAMPLE_ROWS / len(tables))  # from each part
    return Table(
        end_to_end([table.cells for table in tables]),
        end_to_end([table.sample.head(n_sampled) for table in tables]),
        places,
        [f"{line} of {name}" for name, table in zip(names, tables, strict=True) for line in table.short_lines],
        sum(table.n_continued_lines for table in tables),
    )
