"""Array types, and the tools for fast work on large arrays: compiled loops, blocks of rows and cheap appending."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from simrec.core.kernel_cache import KernelCache

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

NO_ITEM = -1
"""This index stands in a list's unused slots, and wherever else there is no item to give."""

_BLOCK_CELLS = 250_000  # a float32 block of this size stays in cache
_LEAST_ROWS = 96  # with fewer, a matrix product spends its time rearranging the items
_MOST_BLOCK_CELLS = 7_500_000  # the system would have to map the memory of a larger block anew each time
_GROWTH_FACTOR = 1.2
_CACHE_LINE = 64  # bytes

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a serial loop with numba. Sums may be reordered, so that they vectorise; NaN and infinity are kept.

    A kernel calls only kernels of its own file: numba's cache misses changes made in another.
    """
    compiled = numba.njit(fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")(function)
    with suppress(RuntimeError):  # where no folder can be written to, each process compiles for itself
        compiled._cache = KernelCache(function)  # as `enable_caching` does with numba's own class
    return cast(_Function, compiled)


def blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Yield consecutive slices of the rows, so that a users x items matrix is never held whole."""
    cells = min(max(_BLOCK_CELLS, _LEAST_ROWS * n_columns), _MOST_BLOCK_CELLS)
    size = max(cells // max(n_columns, 1), 1)
    for start in range(0, n_rows, size):
        yield slice(start, min(start + size, n_rows))


def entries_at(table: NDArray[Any], columns: Ints) -> NDArray[Any]:
    """Return each row's entries in its own columns, more quickly than `np.take_along_axis` does.

    The entry for NO_ITEM is an arbitrary one.
    """
    return table.ravel().take(columns + np.arange(0, table.size, table.shape[1])[:, None])


def extended(array: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """Return `array` with `rows` appended. The old array must not be used again.

    The result is the front of a larger buffer, so that the next call seldom has to copy it. It begins at a cache line,
    because vector instructions are slower on rows that straddle two lines.
    """
    size = array.size + rows.size
    space = _aligned(array.base) if isinstance(array.base, np.ndarray) and array.base.ndim == 1 else np.empty(0)
    if space.ctypes.data != array.ctypes.data or space.dtype != array.dtype or len(space) < size:
        space = _aligned(np.empty(int(_GROWTH_FACTOR * size) + _CACHE_LINE, array.dtype))
        space[: array.size] = array.ravel()
    space[array.size : size] = rows.ravel()
    return space[:size].reshape(len(array) + len(rows), *array.shape[1:])


def _aligned(buffer: NDArray[Any]) -> NDArray[Any]:
    """Return a flat array without the entries that come before its first cache line."""
    return buffer[-buffer.ctypes.data % _CACHE_LINE // buffer.itemsize :]
