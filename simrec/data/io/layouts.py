"""The layouts of folders: which file is the log, which are the parts of a split, and which are tables."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from simrec.core.errors import InputError
from simrec.data.io import netflix
from simrec.data.io.logs import NCF_SUFFIXES
from simrec.data.io.parts import part_files
from simrec.data.io.row_filters import event_words
from simrec.data.io.text_file import TextFile

SPLIT_PARTS = ("train", "valid", "test")
_PART_WORDS = {"train": "train(ing)?", "valid": "val|valid|validation|dev", "test": "test(ing)?"}
_NAMED_SPLIT = r"(?P<name>.+)\.(train|valid|test)\.(?P<kind>rating|inter)"
_NOT_EVENTS = (".negative", ".md", ".py", ".ipynb", ".yaml", ".yml")
_RECBOLE = ".inter"


@dataclass(frozen=True)
class Files:
    """What a path holds. It is either one log or a split."""

    log: Path | None = None
    parts: list[Path] = field(default_factory=list)
    """The files of a log that is a folder."""
    split: dict[str, Path] = field(default_factory=dict)
    """By the names in SPLIT_PARTS."""
    item_table: Path | None = None
    user_table: Path | None = None


def files_at(path: Path, encoding: str | None) -> Files:
    if path.is_dir():
        return _files_in(path, encoding)
    if not (named := re.fullmatch(_NAMED_SPLIT, path.name)):
        return Files(path)
    split = {part: path.with_name(f"{named['name']}.{part}.{named['kind']}") for part in SPLIT_PARTS}
    if path.suffix != _RECBOLE:
        return Files(split={part: file for part, file in split.items() if part != "valid" or file.exists()})
    if not split["train"].exists() or not split["test"].exists():
        return Files(path)
    return _recbole_files(path, named["name"], split={part: file for part, file in split.items() if file.exists()})


def _files_in(folder: Path, encoding: str | None) -> Files:
    if split := _split_in(folder, r"({})(\..*)?"):
        return Files(split=split, item_table=_only_file(folder, "items.*"), user_table=_user_table(folder))
    if ratings := _only_file(folder, "ratings.*", "u.data"):
        return Files(ratings, item_table=_only_file(folder, "movies.*", "u.item"), user_table=_user_table(folder))
    if train := _only_file(folder, f"[!.]*{NCF_SUFFIXES[0]}", f"[!.]*.train{_RECBOLE}"):
        return files_at(train, encoding)
    if log := _only_file(folder, f"[!.]*{_RECBOLE}"):
        return _recbole_files(log, log.stem, split={})
    if (by_movie := netflix.rating_files(folder)) and netflix.has_layout(TextFile(by_movie[0], encoding)):
        return Files(folder, by_movie)
    if split := _split_in(folder, r"(.*[-_.= ])?({})(set|data)?([-_. ].*)?"):
        return Files(split=split, item_table=_only_file(folder, "items.*"), user_table=_user_table(folder))
    parts = part_files(folder)
    _refuse_kinds_of_event(folder, parts)
    return Files(folder, parts)


def _split_in(folder: Path, pattern: str) -> dict[str, Path]:
    """Find the files or folders whose names fit the pattern, with a word such as `train` in the place of its `{}`."""
    entries = [path for path in sorted(folder.iterdir()) if path.name[0] != "." and path.suffix not in _NOT_EVENTS]
    found = {
        part: [path for path in entries if re.fullmatch(pattern.format(words), path.name, re.IGNORECASE)]
        for part, words in _PART_WORDS.items()
    }
    if not found["train"]:
        return {}
    if not found["test"]:
        raise InputError(
            f"{folder} has {found['train'][0].name} but no test file. A split needs train and test, and may have "
            "valid. For a single log, name the file."
        )
    return {part: _only_one(folder, paths) for part, paths in found.items() if paths}


def _recbole_files(file: Path, name: str, split: dict[str, Path]) -> Files:
    items, users = (
        table if (table := file.with_name(f"{name}.{role}")).exists() else None for role in ("item", "user")
    )
    return Files(None if split else file, split=split, item_table=items, user_table=users)


def _refuse_kinds_of_event(folder: Path, parts: list[Path]) -> None:
    """`clicks.csv` and `impressions.csv` have the same columns, and are not the parts of one log."""
    by_kind = {}
    for part in parts:
        names = [name for name in part.relative_to(folder).parts if "=" not in name]
        by_kind[event_words("/".join(names))] = part
    if len(by_kind) > 1:
        first, second, *_ = (part.relative_to(folder) for part in by_kind.values())
        raise InputError(f"{folder} has {first} and {second}, which seem to be different logs. Name the one to read.")


def _user_table(folder: Path) -> Path | None:
    """Few runs need it, so two candidates are no reason to stop: data.users then says which."""
    found = [*folder.glob("users.*"), *folder.glob("u.user")]
    return found[0] if len(found) == 1 else None


def _only_file(folder: Path, *patterns: str) -> Path | None:
    found = sorted(file for pattern in patterns for file in folder.glob(pattern))
    return _only_one(folder, found) if found else None


def _only_one(folder: Path, found: list[Path]) -> Path:
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}. Name one, or keep only one there.")
    return found[0]
