"""The paths in a scenario that has been parsed, but not yet validated."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from simrec.core.errors import InputError
from simrec.data import BUILT_IN, FILE_KEYS, FRAME, NO_LOG


def anchor_paths(document: dict[str, Any], folder: Path) -> None:
    """Make a scenario's paths absolute, in place. Relative ones start from `folder`."""
    for section, key in _path_keys(document):
        with suppress(UnicodeEncodeError):  # `check_paths` explains this, unless an override replaces the path
            expanded = os.path.expanduser(section[key])  # noqa: PTH111 (pathlib's raises for an unknown user)
            section[key] = str((folder / expanded).resolve())


def check_paths(document: dict[str, Any]) -> None:
    """Raise an error for a path that cannot be both opened under the present locale and stored as text."""
    for section, key in _path_keys(document):
        path = section[key]
        try:
            os.fsencode(path)
            path.encode("utf-8")  # this fails for bytes of a file name that Python could not decode
        except UnicodeEncodeError:
            name = f"data.{key}" if key in FILE_KEYS else key
            raise InputError(f"{name}: {_encoding_problem(path)}") from None


def _encoding_problem(path: str) -> str:
    shown = path.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    encoding = sys.getfilesystemencoding()
    if encoding == "utf-8":
        return f"the path {shown} is not valid UTF-8. Rename that file or folder."
    return (
        f"the path {shown} has characters that this locale's encoding, {encoding}, lacks. "
        "Set the environment variable PYTHONUTF8=1, and run it again."
    )


def _path_keys(document: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield each key whose value is a path, after the section that holds it."""
    candidates = [(document.get("data"), key) for key in FILE_KEYS]
    candidates += [(document.get("evidence"), "random_exposure"), (document, "plugin_folder")]
    for section, key in candidates:
        if not isinstance(section, dict):
            continue
        value = section.get(key)
        if value and isinstance(value, str) and value not in (*BUILT_IN, FRAME, NO_LOG):
            yield section, key
