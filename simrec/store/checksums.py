"""Checksums of a run's result files, by which one that was cut short or changed is refused."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from simrec.core.errors import InputError


def damaged(file: Path, fault: str) -> InputError:
    """Return the error for a result file that is not as its run wrote it."""
    return InputError(f"{file} {fault}. Restore it from a copy, or run the scenario again.")


def read_result_file(file: Path) -> bytes:
    """Return a result file's bytes, or refuse the folder if they cannot be read."""
    try:
        return file.read_bytes()
    except OSError as error:
        raise damaged(file, f"cannot be read ({error.strerror})") from None


def checksums_of(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Return each file's SHA-256. Carriage returns are left out, as git and Windows change the ends of lines."""
    return {name: hashlib.sha256(read_result_file(folder / name).replace(b"\r", b"")).hexdigest() for name in names}


def require_unchanged(folder: Path, names: Iterable[str], recorded: Mapping[str, str]) -> None:
    """Refuse the first of these files whose checksum is not the recorded one."""
    for name, checksum in checksums_of(folder, names).items():
        if checksum != recorded.get(name):
            raise damaged(folder / name, "was cut short or changed after the run wrote it")
