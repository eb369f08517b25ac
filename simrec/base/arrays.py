"""Array types, and the one way in which hot loops are compiled."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

NO_ITEM = -1
"""Stands in a list's unused slots, and wherever else there is no item to give."""

_BLOCK_CELLS = 250_000  # a float32 block of this size stays in cache

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a serial loop. Sums may be reordered, so that they vectorise; NaN and infinity are kept.

    A kernel calls only kernels of its own file: numba's cache misses changes made in another.
    """
    compiled = numba.njit(fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")(function)
    with suppress(RuntimeError):  # where no folder can be written to, each process compiles for itself
        compiled.enable_caching()
    return cast(_Function, compiled)


def blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Cut rows into runs, so that a users x items matrix is never held whole."""
    size = max(16, _BLOCK_CELLS // max(n_columns, 1))
    for start in range(0, n_rows, size):
        yield slice(start, min(start + size, n_rows))
