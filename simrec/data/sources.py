"""From `data.source` to rows: a built-in name, a log file, a MovieLens folder or a given split."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from simrec.base.errors import InputError
from simrec.data.downloads import PUBLIC_DATA, fetch
from simrec.data.logs import Account, read_log
from simrec.data.settings import DataSettings
from simrec.data.synthetic import psm_like

SYNTHETIC = "psm-like"
BUILT_IN = (SYNTHETIC, *PUBLIC_DATA)
SPLIT_PARTS = ("train", "valid", "test")
FILTERS = ("min_rating", "top_items", "min_item_events", "min_user_events")


@dataclass(frozen=True)
class Source:
    rows: pd.DataFrame
    """As `read_log` gives them. A given split adds `part`, an index into SPLIT_PARTS."""
    item_table: Path | None = None


def read_source(settings: DataSettings, account: Account) -> Source:
    if settings.source == SYNTHETIC:
        if settings.min_rating is not None:
            raise InputError(f"data.min_rating is set, but {SYNTHETIC} has no ratings.")
        return Source(psm_like())
    path = Path(settings.source)
    if settings.source in PUBLIC_DATA:
        path = fetch(settings.source)
        account.notes.append(f"Data: {PUBLIC_DATA[settings.source].credit}")
    if not path.exists():
        raise InputError(f"data.source: there is no file or folder {path}. Built in: {', '.join(BUILT_IN)}.")
    if not path.is_dir():
        return Source(read_log(path, settings, account))
    if _only_file(path, "train.*"):
        return _read_given_split(path, settings, account)
    if ratings := _only_file(path, "ratings.*", "u.data"):
        return Source(read_log(ratings, settings, account), _only_file(path, "movies.*", "u.item"))
    raise InputError(
        f"{path} is neither a MovieLens folder (ratings.* or u.data) nor a split (train.*, valid.*, test.*). "
        "For a single log, name the file."
    )


def _read_given_split(folder: Path, settings: DataSettings, account: Account) -> Source:
    if unused := [f"data.{name}" for name in FILTERS if getattr(settings, name) is not None]:
        account.notes.append(f"A given split is used as it is, so {', '.join(unused)} had no effect.")
    unfiltered = settings.model_copy(update=dict.fromkeys(FILTERS))
    parts = []
    for index, name in enumerate(SPLIT_PARTS):
        file = _only_file(folder, f"{name}.*")
        if file is None:
            raise InputError(f"{folder} has train.* but no {name}.*; a split needs train, valid and test.")
        parts.append(read_log(file, unfiltered, account).assign(part=index))
    rows = pd.concat(parts, ignore_index=True)
    if not all("time" in part for part in parts):
        rows = rows.drop(columns="time", errors="ignore")
    return Source(rows, _only_file(folder, "items.*"))


def _only_file(folder: Path, *patterns: str) -> Path | None:
    found = sorted(file for pattern in patterns for file in folder.glob(pattern))
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one of them there.")
    return found[0] if found else None
