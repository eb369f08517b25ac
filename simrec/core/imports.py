"""Importing the large libraries without the garbage collector, which would take a quarter of the time."""

import gc
import sys
from importlib import import_module


def import_for_good(name: str) -> None:
    """Import a module, and leave all objects that exist by then out of every collection, including those at exit.

    This is for the start of a process that simrec owns. One that already has the module is left as it is.
    """
    if name in sys.modules:
        return
    was_enabled = gc.isenabled()
    gc.disable()  # an import makes many objects, and little garbage
    try:
        import_module(name)
        gc.freeze()
    finally:
        if was_enabled:
            gc.enable()
