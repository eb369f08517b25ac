"""Importing the classes that a registry lists."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any


def import_classes(package: str, paths: Iterable[str]) -> Iterator[Any]:
    """Yield the class that each path names within a package, such as `ease.EASESettings` in `simrec.models`."""
    for path in paths:
        module, name = path.rsplit(".", maxsplit=1)
        yield getattr(import_module(f"{package}.{module}"), name)
