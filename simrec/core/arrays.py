"""Array types, and the one way in which hot loops are compiled."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

NO_ITEM = -1
"""Stands in a list's unused slots, and wherever else there is no item to give."""

_BLOCK_CELLS = 250_000  # a float32 block of this size stays in cache
_LEAST_ROWS = 96  # with fewer, a matrix product spends its time rearranging the items
_SPARE_ROOM = 1.2

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a serial loop. Sums may be reordered, so that they vectorise; NaN and infinity are kept.

    A kernel calls only kernels of its own file: numba's cache misses changes made in another.
    """
    compiled = numba.njit(fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")(function)
    with suppress(RuntimeError):  # where no folder can be written to, each process compiles for itself
        compiled._cache = _KernelCache(function)  # as `enable_caching` does with numba's own class
    return cast(_Function, compiled)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """This is numba's cache on disk, except that a failed write neither stops the run nor leaves a wrong kernel."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = f"{self._impl.filename_base}.labelled"  # numba's own class could not read these files
        self._cache_file = _LabelledFiles(self.cache_path, name, self._impl.locator.get_source_stamp())

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # the kernel is in memory, and the next process compiles it again
            super().save_overload(signature, compiled)


class _LabelledFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Each data file says what it was compiled from, and is used for nothing else.

    numba writes its index before the data file, and reuses data files by number. After a failed write, or when two
    processes write at once, the index can therefore point to a kernel of older source, or for other argument types.
    """

    def save(self, key: Any, kernel: Any) -> None:
        super().save(key, (self._label(key), kernel))

    def load(self, key: Any) -> Any:
        try:
            label, kernel = super().load(key) or (None, None)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None
        return kernel if label == self._label(key) else None

    def _label(self, key: Any) -> tuple[Any, ...]:
        return numba.__version__, self._source_stamp, key


def blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Cut rows into runs, so that a users x items matrix is never held whole."""
    size = max(_LEAST_ROWS, _BLOCK_CELLS // max(n_columns, 1))
    for start in range(0, n_rows, size):
        yield slice(start, min(start + size, n_rows))


def extended(array: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """`array` and then `rows`, with room behind them for the next call. The old array must not be used again."""
    room, length = array.base, len(array) + len(rows)
    place = (array.ctypes.data, array.strides)
    if not isinstance(room, np.ndarray) or (room.ctypes.data, room.strides) != place or len(room) < length:
        room = np.empty((int(_SPARE_ROOM * length), *array.shape[1:]), array.dtype)
        room[: len(array)] = array
    room[len(array) : length] = rows
    return room[:length]
