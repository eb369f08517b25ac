"""From `data.source` to rows: a built-in name, a log file, or a folder in one of the known layouts."""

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

PSM_LIKE, BROADCASTER_LIKE = SYNTHETIC = ("psm-like", "broadcaster-like")
BUILT_IN = (*SYNTHETIC, *PUBLIC_DATA)
_FILTERS_BY_COUNT = ("top_items", "drop_top_items", "min_item_events", "min_user_events")

Frames = Mapping[str, pd.DataFrame]
"""What stands behind FRAME: `source` or the parts of a split, `items` and `users`."""


class Source(NamedTuple):
    rows: pd.DataFrame
    """As `read_log` gives them. A given split adds `part`, an index into SPLIT_PARTS."""
    item_table: File | None = None
    user_table: Path | None = None


def read_source(settings: DataSettings, frames: Frames, load_report: LoadReport) -> Source:
    if settings.source == FRAME:
        if "train" in frames:
            logs = {
                name: read_log(file_or_frame(FRAME, name, frames), settings, load_report, split_part=name)
                for name in SPLIT_PARTS
                if name in frames
            }
            return Source(_joined_split(logs, settings, load_report))
        return Source(read_log(file_or_frame(FRAME, "source", frames), settings, load_report))
    if settings.source == BROADCASTER_LIKE:
        log, programmes = (Frame(BROADCASTER_LIKE, rows) for rows in broadcaster_like())
        return Source(read_log(log, settings, load_report), programmes)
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
    if path != FRAME:
        return Path(path)
    if key not in frames:
        raise InputError(f"data.{key} was a data frame, which a scenario does not store. Give it again.")
    return Frame("The data frame" + ("" if key == "source" else f" of {key}"), frames[key])


def _joined_split(parts: Mapping[str, pd.DataFrame], settings: DataSettings, load_report: LoadReport) -> pd.DataFrame:
    for name in settings.where:
        if name not in load_report.where_found:
            hint = suggestion(name, [*load_report.columns.values(), *load_report.others.columns])
            raise InputError(f"data.where: no file of the split has a column called '{name}'. {hint}")
    if unused := [f"data.{name}" for name in _FILTERS_BY_COUNT if getattr(settings, name) is not None]:
        load_report.note_unused(f"A given split keeps its users and items, so {', '.join(unused)} had no effect.")
    for key, column in ROW_MINIMUMS.items():
        if getattr(settings, key) is not None and (lacking := [name for name in parts if column not in parts[name]]):
            load_report.note_unused(
                f"data.{key} had no effect on {', '.join(lacking)}, as there is no {column} column."
            )
    if len({part["time"].dtype.kind == "M" for part in parts.values() if "time" in part}) > 1:
        raise InputError("Some parts of the split have dates for times, and others numbers. Write them all alike.")
    rows = pd.concat([part.assign(part=SPLIT_PARTS.index(name)) for name, part in parts.items()], ignore_index=True)
    return rows if all("time" in part for part in parts.values()) else rows.drop(columns="time", errors="ignore")
