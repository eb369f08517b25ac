"""From `data.source` to rows: a built-in name, a log file, or a folder in one of the known layouts."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from simrec.base.errors import InputError
from simrec.data import netflix
from simrec.data.account import Account
from simrec.data.broadcaster import broadcaster_like
from simrec.data.delimited import TextFile
from simrec.data.downloads import PUBLIC_DATA, fetch
from simrec.data.logs import NCF_SUFFIXES, read_log
from simrec.data.settings import FRAME, DataSettings
from simrec.data.synthetic import psm_like
from simrec.data.typed import File, Frame, is_typed

PSM_LIKE, BROADCASTER_LIKE = SYNTHETIC = ("psm-like", "broadcaster-like")
BUILT_IN = (*SYNTHETIC, *PUBLIC_DATA)
SPLIT_PARTS = ("train", "valid", "test")
FILTERS = ("min_rating", "min_watch", "top_items", "drop_top_items", "min_item_events", "min_user_events")

Frames = Mapping[str, pd.DataFrame]
"""What stands behind FRAME: `source` or the parts of a split, `items` and `users`."""


class Source(NamedTuple):
    rows: pd.DataFrame
    """As `read_log` gives them. A given split adds `part`, an index into SPLIT_PARTS."""
    item_table: File | None = None
    user_table: Path | None = None


def read_source(settings: DataSettings, frames: Frames, account: Account) -> Source:
    if settings.source == FRAME:
        if "train" in frames:
            parts = {name: file_or_frame(FRAME, name, frames) for name in SPLIT_PARTS if name in frames}
            return Source(_read_parts(parts, settings, account))
        return Source(read_log(file_or_frame(FRAME, "source", frames), settings, account))
    if settings.source == BROADCASTER_LIKE:
        log, programmes = (Frame(BROADCASTER_LIKE, rows) for rows in broadcaster_like())
        return Source(read_log(log, settings, account), programmes)
    if settings.source == PSM_LIKE:
        if settings.min_rating is not None or settings.min_watch is not None:
            raise InputError(f"data.min_rating or data.min_watch is set, but {PSM_LIKE} has no such column.")
        return Source(psm_like())
    path = Path(settings.source)
    if settings.source in PUBLIC_DATA:
        path = fetch(settings.source)
        account.notes.append(f"Data: {PUBLIC_DATA[settings.source].credit}")
    if not path.exists():
        raise InputError(
            f"data.source: there is no file or folder {path}. A run takes another with --data. "
            f"Built in: {', '.join(BUILT_IN)}."
        )
    if path.is_dir() and not is_typed(path):
        return _read_folder(path, settings, account)
    if path.name.endswith(NCF_SUFFIXES):
        return _read_ncf_split(path, settings, account)
    return Source(read_log(path, settings, account))


def file_or_frame(path: str | Path, key: str, frames: Frames) -> File:
    if path != FRAME:
        return Path(path)
    if key not in frames:
        raise InputError(f"data.{key} was a data frame, which a scenario does not store. Give it again.")
    return Frame("The data frame" + ("" if key == "source" else f" of {key}"), frames[key])


def _read_folder(folder: Path, settings: DataSettings, account: Account) -> Source:
    if _only_file(folder, "train.*"):
        files = {name: _only_file(folder, f"{name}.*") for name in SPLIT_PARTS}
        if missing := [name for name, file in files.items() if file is None]:
            raise InputError(f"{folder} has train.* but no {missing[0]}.*; a split needs train, valid and test.")
        rows = _read_parts({name: file for name, file in files.items() if file}, settings, account)
        return Source(rows, _only_file(folder, "items.*"), _user_table(folder))
    if ratings := _only_file(folder, "ratings.*", "u.data"):
        rows = read_log(ratings, settings, account)
        return Source(rows, _only_file(folder, "movies.*", "u.item"), _user_table(folder))
    if train := sorted(folder.glob(f"[!.]*{NCF_SUFFIXES[0]}")):
        if len(train) > 1:
            raise InputError(f"{folder} has both {train[0].name} and {train[1].name}. Name the file of the one to use.")
        return _read_ncf_split(train[0], settings, account)
    if (by_movie := netflix.rating_files(folder)) and netflix.has_layout(TextFile(by_movie[0], settings.encoding)):
        return Source(pd.concat([read_log(file, settings, account) for file in by_movie], ignore_index=True))
    raise InputError(
        f"{folder} is neither a MovieLens folder (ratings.* or u.data), a split (train.*, valid.*, test.*, or "
        "NAME.train.rating and NAME.test.rating) nor the Netflix Prize's. For a single log, name the file."
    )


def _read_ncf_split(file: Path, settings: DataSettings, account: Account) -> Source:
    name = file.name.rsplit(".", 2)[0]
    train, test = (file.with_name(name + suffix) for suffix in NCF_SUFFIXES)
    return Source(_read_parts({"train": train, "test": test}, settings, account))


def _read_parts(files: Mapping[str, File], settings: DataSettings, account: Account) -> pd.DataFrame:
    if unused := [f"data.{name}" for name in FILTERS if getattr(settings, name) is not None]:
        account.notes.append(f"A given split is used as it is, so {', '.join(unused)} had no effect.")
    if "valid" not in files:
        account.notes.append("The split has no validation file, so each user's last training event is for validation.")
    unfiltered = settings.model_copy(update=dict.fromkeys(FILTERS))
    parts = [read_log(file, unfiltered, account).assign(part=SPLIT_PARTS.index(name)) for name, file in files.items()]
    if len({part["time"].dtype.kind == "M" for part in parts if "time" in part}) > 1:
        raise InputError("Some parts of the split have dates for times, and others numbers. Write them all alike.")
    rows = pd.concat(parts, ignore_index=True)
    return rows if all("time" in part for part in parts) else rows.drop(columns="time", errors="ignore")


def _user_table(folder: Path) -> Path | None:
    """Few runs need it, so two candidates are no reason to stop: data.users then says which."""
    found = [*folder.glob("users.*"), *folder.glob("u.user")]
    return found[0] if len(found) == 1 else None


def _only_file(folder: Path, *patterns: str) -> Path | None:
    found = sorted(file for pattern in patterns for file in folder.glob(pattern))
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one of them there.")
    return found[0] if found else None
