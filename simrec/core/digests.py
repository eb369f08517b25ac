"""Short names for settings and for code, which are equal only for what gives equal results."""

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
    """Of plain values and settings. `plugin_code` counts only if there are a plug-in's settings among them."""

    def plain(settings: Settings) -> Any:
        return [dict(settings), plugin_code * (settings.model_extra is not None)]

    return hashlib.sha256(json.dumps(things, default=plain).encode()).hexdigest()[:24]


def source_digest(files: Iterable[Path]) -> str:
    return digest(
        sorted((file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in set(files) if file.is_file())
    )


@cache
def versions() -> dict[str, str]:
    """Without the part that names a build, such as +cpu."""
    return {name: version(name).partition("+")[0] for name in _LIBRARIES}


@cache
def own_code() -> str:
    """simrec's source, and the versions of the libraries that decide its results."""
    files = Path(__file__).parents[1].rglob("*.py")
    return digest(source_digest(file for file in files if file.parent.name != "scenarios"), versions())
