"""Recognising the layout of a folder: which files are the log, a given split, or the item and user tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from simrec.core.errors import InputError
from simrec.data.io import netflix
from simrec.data.io.logs import NCF_SUFFIXES
from simrec.data.io.parts import data_files
from simrec.data.io.text_file import TextFile

SPLIT_PARTS = ("train", "valid", "test")
_USUAL_WORDS = {"train": "train(ing)?", "valid": "val|valid|validation|dev", "test": "test(ing)?"}
_RARER_WORDS = {"train": "trn", "valid": "vad|eval|evaluation", "test": "tst"}
_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])"  # ratingsTrain1 has the words ratings and Train
_SHARD = r"\d+-of-\d+.*"  # Hugging Face writes train-00000-of-00002.parquet
_NAMED_SPLIT = r"(?P<name>.+)\.(train|valid|test)\.(?P<kind>rating|inter)"
_NOT_EVENTS = (".negative", ".md", ".py", ".ipynb", ".yaml", ".yml", ".sh")
_RECBOLE = ".inter"


@dataclass(frozen=True)
class LogFiles:
    """The file or folder that holds one log."""

    path: Path
    parts: Sequence[Path] = ()
    """The files to read from a folder. If there are none here, all of its files are read."""


@dataclass(frozen=True)
class Files:
    """The files that were found at a path, which hold either one log or a given split."""

    log: LogFiles | None = None
    split: dict[str, LogFiles] = field(default_factory=dict)
    """The logs of a given split, by the names in SPLIT_PARTS."""
    item_table: Path | None = None
    user_table: Path | None = None


def files_at(path: Path, encoding: str | None) -> Files:
    """Find the log or the given split at a path, with any item and user tables that belong to it."""
    if path.is_dir():
        return _files_in(path, encoding)
    named = re.fullmatch(_NAMED_SPLIT, path.name)
    if not named:
        return Files(LogFiles(path))
    siblings = {part: path.with_name(f"{named['name']}.{part}.{named['kind']}") for part in SPLIT_PARTS}
    split = {part: LogFiles(file) for part, file in siblings.items() if part != "valid" or file.exists()}
    if path.suffix != _RECBOLE:
        return Files(split=split)
    if not siblings["train"].exists() or not siblings["test"].exists():
        return Files(LogFiles(path))
    return Files(None, split, *_recbole_tables(path.parent, named["name"]))


def _files_in(folder: Path, encoding: str | None) -> Files:
    """Try the known layouts in turn, the most distinctive first. Any other folder holds the parts of one log."""
    entries = [path for path in sorted(folder.iterdir()) if path.name[0] != "." and path.suffix not in _NOT_EVENTS]
    if _called_just("train", entries):
        return _split_files(folder, entries)
    if ratings := _only_file(folder, "ratings.*", "u.data"):
        movies = _only_file(folder, "movies.*", "u.item")
        return Files(LogFiles(ratings), item_table=movies, user_table=_user_table(folder))
    if train := _only_file(folder, f"[!.]*{NCF_SUFFIXES[0]}", f"[!.]*.train{_RECBOLE}"):
        return files_at(train, encoding)
    if log := _only_file(folder, f"[!.]*{_RECBOLE}"):
        return Files(LogFiles(log), {}, *_recbole_tables(folder, log.stem))
    by_movie = netflix.rating_files(folder)
    if by_movie and netflix.has_layout(TextFile(by_movie[0], encoding)):
        return Files(LogFiles(folder, by_movie))
    mentioned = {part for entry in entries for part in _parts_mentioned(entry)}
    if "train" in mentioned and len(mentioned) > 1:
        return _split_files(folder, entries)
    if inner := _only_subfolder(folder):
        return _files_in(inner, encoding)
    return Files(LogFiles(folder))


def _only_subfolder(folder: Path) -> Path | None:
    """Return the subfolder, such as `data/`, that holds all of the folder's data, if there is one."""
    names = {file.relative_to(folder).parts[0] for file in data_files(folder)}
    if len(names) != 1:
        return None
    entry = folder / names.pop()
    return entry if entry.is_dir() and "=" not in entry.name else None


def _split_files(folder: Path, entries: list[Path]) -> Files:
    """Sort a folder's entries into a split. A plain name such as `test.csv` wins over one such as `test_users.csv`."""
    split = {}
    for part in SPLIT_PARTS:
        found = _called_just(part, entries) or [entry for entry in entries if _parts_mentioned(entry) == {part}]
        if found:
            split[part] = _one_log(folder, found)
    for part in ("train", "test"):
        if part not in split:
            raise InputError(
                f"{folder} seems to hold a split, but has no {part} file. A split needs train and test, and may have "
                "valid. For a single log, name the file."
            )
    return Files(split=split, item_table=_only_file(folder, "items.*"), user_table=_user_table(folder))


def _called_just(part: str, entries: list[Path]) -> list[Path]:
    """Return the entries whose name, without its suffixes, is a usual word for this part of a split."""
    pattern = rf"({_USUAL_WORDS[part]})(\..*)?"
    return [entry for entry in entries if re.fullmatch(pattern, entry.name, re.IGNORECASE)]


def _parts_mentioned(entry: Path) -> set[str]:
    """Return the parts of a split for which the entry's name has a word."""
    if entry.suffix == ".base":  # MovieLens calls its training files u1.base and so on
        return {"train"}
    words = re.findall(_WORD, entry.name)
    mentioned = set()
    for part in SPLIT_PARTS:
        pattern = f"({_USUAL_WORDS[part]}|{_RARER_WORDS[part]})(set|data)?"
        if any(re.fullmatch(pattern, word, re.IGNORECASE) for word in words):
            mentioned.add(part)
    return mentioned


def _one_log(folder: Path, found: list[Path]) -> LogFiles:
    """Join shards, but refuse other namesakes: `train1.csv` and `train2.csv` may be the folds of a cross-validation."""
    prefixes = {re.sub(_SHARD, "", path.name) for path in found}
    if len(found) > 1 and len(prefixes) == 1:
        return LogFiles(folder, found)
    return LogFiles(_only_one(folder, found))


def _recbole_tables(folder: Path, name: str) -> tuple[Path | None, Path | None]:
    """Return RecBole's item table and user table, each if it exists."""
    items = folder / f"{name}.item"
    users = folder / f"{name}.user"
    return (items if items.exists() else None), (users if users.exists() else None)


def _user_table(folder: Path) -> Path | None:
    """Return the folder's one user table. Few runs need it, so two candidates are no reason to stop."""
    found = [*folder.glob("users.*"), *folder.glob("u.user")]
    return found[0] if len(found) == 1 else None


def _only_file(folder: Path, *patterns: str) -> Path | None:
    """Return the one entry that fits any of the patterns, or None. Several are an error."""
    found = sorted(file for pattern in patterns for file in folder.glob(pattern))
    return _only_one(folder, found) if found else None


def _only_one(folder: Path, found: list[Path]) -> Path:
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}. Name one, or keep only one there.")
    return found[0]
