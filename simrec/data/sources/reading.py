"""Reading the rows that `data.source` names: a built-in data set, a log file, or a folder in a known layout."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from simrec.core.errors import InputError, suggestion
from simrec.data.io.layouts import SPLIT_PARTS, files_at
from simrec.data.io.logs import read_log
from simrec.data.io.typed import File, Frame
from simrec.data.load_report import LoadReport
from simrec.data.prepare import ROW_MINIMUMS
from simrec.data.settings import FRAME, DataSettings
from simrec.data.sources.broadcaster_like import broadcaster_like
from simrec.data.sources.downloads import PUBLIC_DATA, fetch
from simrec.data.sources.psm_like import psm_like

PSM_LIKE = "psm-like"
BROADCASTER_LIKE = "broadcaster-like"
SYNTHETIC = (PSM_LIKE, BROADCASTER_LIKE)
BUILT_IN = (*SYNTHETIC, *PUBLIC_DATA)
_FILTERS_BY_COUNT = ("top_items", "drop_top_items", "min_item_events", "min_user_events")

Frames = Mapping[str, pd.DataFrame]
"""The data frames that stand in for files, by key: `source` or a split's parts, `items`, `users` and so on."""


class Source(NamedTuple):
    """A log's rows, and the tables that came with it."""

    rows: pd.DataFrame
    """The rows as `read_log` gives them. A given split adds the column `part`, an index into SPLIT_PARTS."""
    item_table: File | None = None
    user_table: Path | None = None


def read_source(settings: DataSettings, frames: Frames, load_report: LoadReport) -> Source:
    """Read the log that `data.source` names, and find any tables that belong to it."""
    if settings.source == FRAME:
        return Source(_read_frames(settings, frames, load_report))
    if settings.source == BROADCASTER_LIKE:
        log, programmes = broadcaster_like()
        rows = read_log(Frame(BROADCASTER_LIKE, log), settings, load_report)
        return Source(rows, Frame(BROADCASTER_LIKE, programmes))
    if settings.source == PSM_LIKE:
        if settings.min_rating is not None or settings.min_watch is not None or settings.where:
            raise InputError(
                f"data.min_rating, data.min_watch or data.where is set, but {PSM_LIKE} has no such column."
            )
        return Source(psm_like())
    path = Path(settings.source)
    if settings.source in PUBLIC_DATA:
        path = fetch(settings.source)
        load_report.notes.append(f"Data: {PUBLIC_DATA[settings.source].credit}")
    return _read_files(path, settings, load_report)


def _read_frames(settings: DataSettings, frames: Frames, load_report: LoadReport) -> pd.DataFrame:
    """Read one data frame as the log, or several as a given split."""
    if "train" not in frames:
        return read_log(file_or_frame(FRAME, "source", frames), settings, load_report)
    logs = {
        name: read_log(file_or_frame(FRAME, name, frames), settings, load_report, split_part=name)
        for name in SPLIT_PARTS
        if name in frames
    }
    return _joined_split(logs, settings, load_report)


def _read_files(path: Path, settings: DataSettings, load_report: LoadReport) -> Source:
    """Read the log or the given split at a path."""
    if not path.exists():
        raise InputError(
            f"data.source: there is no file or folder {path}. A run takes another with --data. "
            f"Built in: {', '.join(BUILT_IN)}."
        )
    files = files_at(path, settings.encoding)
    if files.log:
        rows = read_log(files.log.path, settings, load_report, files.log.parts)
    else:
        logs = {name: read_log(log.path, settings, load_report, log.parts, name) for name, log in files.split.items()}
        rows = _joined_split(logs, settings, load_report)
    return Source(rows, files.item_table, files.user_table)


def file_or_frame(path: str | Path, key: str, frames: Frames) -> File:
    """Return the file that the setting `data.KEY` names, or the data frame that stands in for it."""
    if path != FRAME:
        return Path(path)
    if key not in frames:
        setting = f"evidence.{key}" if key == "random_exposure" else f"data.{key}"
        raise InputError(f"{setting} was a data frame, which a scenario does not store. Give it again.")
    name = "The data frame" if key == "source" else f"The data frame of {key}"
    return Frame(name, frames[key])


def _joined_split(parts: Mapping[str, pd.DataFrame], settings: DataSettings, load_report: LoadReport) -> pd.DataFrame:
    """Join the logs of a given split, with a column `part`. Times are kept only if every log has them."""
    _check_filters(parts, settings, load_report)
    is_dated = [part["time"].dtype.kind == "M" for part in parts.values() if "time" in part]
    if len(set(is_dated)) > 1:
        raise InputError("Some parts of the split have dates for times, and others numbers. Write them all alike.")
    rows = pd.concat([part.assign(part=SPLIT_PARTS.index(name)) for name, part in parts.items()], ignore_index=True)
    return rows if len(is_dated) == len(parts) else rows.drop(columns="time", errors="ignore")


def _check_filters(parts: Mapping[str, pd.DataFrame], settings: DataSettings, load_report: LoadReport) -> None:
    """Say which filters have no effect on a given split, and refuse a `data.where` that fits none of its files."""
    for name in settings.where:
        if name not in load_report.where_found:
            hint = suggestion(name, [*load_report.columns.values(), *load_report.others.columns])
            raise InputError(f"data.where: no file of the split has a column called '{name}'. {hint}")
    if unused := [f"data.{name}" for name in _FILTERS_BY_COUNT if getattr(settings, name) is not None]:
        load_report.note_unused(f"A given split keeps its users and items, so {', '.join(unused)} had no effect.")
    for key, column in ROW_MINIMUMS.items():
        lacking = [name for name in parts if column not in parts[name]]
        if lacking and getattr(settings, key) is not None:
            load_report.note_unused(
                f"data.{key} had no effect on {', '.join(lacking)}, as there is no {column} column."
            )
