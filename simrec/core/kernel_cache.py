"""A cache on disk for compiled kernels that survives a full disk, a power cut, and two processes writing at once."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile


class KernelCache(FunctionCache):  # type: ignore[misc]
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
