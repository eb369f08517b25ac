"""Digests are short hashes of settings and of code. Work that was saved is reused only under an equal digest."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from simrec.core.settings import Settings

_LIBRARIES = ("simrec", "numpy", "scipy", "numba", "torch", "pandas", "simpy", "networkx")


def digest(*things: Any, plugin_code: str = "") -> str:
    """Return the digest of plain values and settings.

    `plugin_code` is the digest of the plug-ins' source. It counts only if a plug-in's settings are among the things.
    """

    def plain(settings: Settings) -> Any:
        is_plugin = settings.model_extra is not None
        return [dict(settings), plugin_code if is_plugin else ""]

    text = json.dumps(things, default=plain)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def source_digest(files: Iterable[Path]) -> str:
    """Return the digest of these files' names and contents, whatever their order and their folders."""
    hashes = [(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in set(files) if file.is_file()]
    return digest(sorted(hashes))


@cache
def versions() -> dict[str, str]:
    """Return the versions of the libraries that decide results, without a suffix that names a build, such as +cpu."""
    return {name: version(name).partition("+")[0] for name in _LIBRARIES}


@cache
def own_code() -> str:
    """Return the digest of simrec's source and of the versions of the libraries that decide its results."""
    package = Path(__file__).parents[1]
    files = [file for file in package.rglob("*.py") if file.parent.name != "scenarios"]
    return digest(source_digest(files), versions())
