"""simrec: what a recommender does to a catalogue and its audience once it learns from its own output."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from simrec.base.errors import InputError

if TYPE_CHECKING:
    from simrec.api import load, redraw, run

__all__ = ["InputError", "load", "redraw", "run"]


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that `--help` does not wait for torch."""
    if name in __all__:
        return getattr(import_module("simrec.api"), name)
    raise AttributeError(f"module 'simrec' has no attribute '{name}'")
