"""Reporting a plug-in's fault, with where in its code and when in the run it happened."""

import importlib
import pkgutil
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simrec.core.errors import InputError


class PluginError(InputError):
    """A plug-in raised an exception, or gave something that cannot be used."""


@contextmanager
def during(stage: str) -> Iterator[None]:
    """Put the name of a stage of the run before the message of any plug-in's fault in the block."""
    try:
        yield
    except PluginError as error:
        raise InputError(f"{stage}: {error}") from error


def place_of(error: BaseException) -> str:
    """Return where a plug-in raised an exception, as in ` (my_model.py, line 7)`, or an empty text.

    That is the traceback's deepest line in the first file outside simrec and Python's import system.
    """
    package = Path(__file__).parents[2]
    skipped = (str(package), "<frozen", pkgutil.__file__, importlib.__file__)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(skipped)]
    if not frames:
        return ""
    in_plugin = [frame for frame in frames if frame.filename == frames[0].filename]
    deepest = in_plugin[-1]
    return f" ({Path(deepest.filename).name}, line {deepest.lineno})"
