"""simrec's own objects as a file of arrays and JSON. Unlike a pickle, reading one calls nothing that the file names.

A file is a compressed series of NumPy arrays: a header with their number and checksum, a JSON tree as bytes, and the
arrays that the tree refers to. A node of the tree is a plain JSON value, or a list that begins with the name of a type.
"""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO
from zlib import crc32

import numpy as np
import pyarrow as pa
from numpy.lib.format import read_array, write_array
from numpy.typing import NDArray
from scipy import sparse

from simrec.core.digests import digest
from simrec.core.plugins import Adapter
from simrec.core.settings import Settings

_RESTORABLE_PACKAGES = tuple(
    f"simrec.{name}." for name in ("audience", "data", "dynamics", "experiment", "models", "simulation")
)


class UnpackableError(ValueError):
    """A value holds something other than simrec's own data, such as a tensor. The message names that."""


def pack(value: Any, file: BinaryIO) -> None:
    """Write a value to a file. Settings objects are stored by their digest alone.

    Raises:
        UnpackableError: If the value holds something that could not be restored safely.
    """
    encoder = _Encoder()
    tree = json.dumps(encoder.encode(value)).encode()
    arrays = [np.frombuffer(tree, np.uint8), *encoder.arrays]
    header = np.array([len(arrays), _checksum(arrays)])
    with pa.CompressedOutputStream(file, "zstd") as stream:
        for array in (header, *arrays):
            write_array(stream, array, allow_pickle=False)


def unpack(file: BinaryIO, settings: Mapping[str, Settings]) -> Any:
    """Return the value that `pack` wrote.

    Args:
        file: The file, open for reading.
        settings: Those of the running scenario, by digest. A file therefore cannot bring a plug-in of its own.
    """
    with pa.CompressedInputStream(file, "zstd") as stream:
        n_arrays, checksum = read_array(stream, allow_pickle=False)
        arrays = [read_array(stream, allow_pickle=False) for _ in range(n_arrays)]
    if _checksum(arrays) != checksum:
        raise ValueError("The file is damaged.")
    tree = json.loads(arrays[0].tobytes())
    return _Decoder(arrays[1:], settings).decode(tree)


class _Encoder:
    """This turns a value into a JSON tree, and collects its arrays."""

    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []
        self._index_by_identity: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        """Return the node that stands for a value."""
        match value:
            case np.generic():
                return ["number", value.dtype.str, value.item()]
            case None | bool() | int() | float() | str():
                return value
            case np.ndarray() if not value.dtype.hasobject:
                return ["array", self._index_of(value)]
            case Settings():
                return ["settings", digest(value)]
            case dict():
                pairs = [[self.encode(key), self.encode(entry)] for key, entry in value.items()]
                return ["dict", *pairs]
            case range():
                return ["range", value.start, value.stop]
            case sparse.csr_array():
                return ["sparse", self.encode((value.data, value.indices, value.indptr)), self.encode(value.shape)]
            case np.random.Generator():
                return ["generator", self.encode(value.bit_generator.state)]
            case Adapter():
                raise UnpackableError(f"the {value.settings.kind} {value.settings.name}")
            case _ if type(value) in (list, tuple):
                return [type(value).__name__, *map(self.encode, value)]
        own_class = _restorable_class(type(value).__module__, type(value).__name__)
        return ["object", own_class.__module__, own_class.__name__, self.encode(value.__getstate__() or {})]

    def _index_of(self, array: NDArray[Any]) -> int:
        """Return an array's index among the collected ones. One that several objects share is stored once."""
        if id(array) not in self._index_by_identity:
            self._index_by_identity[id(array)] = len(self.arrays)
            self.arrays.append(array)
        return self._index_by_identity[id(array)]


@dataclass(frozen=True)
class _Decoder:
    """This turns a JSON tree back into a value."""

    arrays: Sequence[NDArray[Any]]
    settings: Mapping[str, Settings]

    def decode(self, node: Any) -> Any:
        """Return the value that a node stands for."""
        match node:
            case ["number", dtype, number]:
                return np.dtype(dtype).type(number)
            case ["array", index]:
                return self.arrays[index]
            case ["settings", settings_digest]:
                return self.settings[settings_digest]
            case ["dict", *pairs]:
                return {self.decode(key): self.decode(entry) for key, entry in pairs}
            case ["range", start, stop]:
                return range(start, stop)
            case ["sparse", csr_arrays, shape]:
                return sparse.csr_array(self.decode(csr_arrays), shape=self.decode(shape))
            case ["generator", state]:
                generator = np.random.default_rng()
                generator.bit_generator.state = self.decode(state)
                return generator
            case ["list", *entries]:
                return list(map(self.decode, entries))
            case ["tuple", *entries]:
                return tuple(map(self.decode, entries))
            case ["object", module, name, state]:
                return _instance(_restorable_class(module, name), self.decode(state))
        return node


def _instance(own_class: type[Any], state: Any) -> Any:
    """Return an object with this state, without running its constructor."""
    instance = object.__new__(own_class)
    if hasattr(instance, "__setstate__"):
        instance.__setstate__(state)
    else:
        vars(instance).update(state)
    return instance


def _checksum(arrays: Sequence[NDArray[Any]]) -> int:
    """Return the CRC-32 of the arrays' types, shapes and values."""
    checksum = 0
    for array in arrays:
        checksum = crc32(f"{array.dtype}{array.shape}".encode(), checksum)
        checksum = crc32(np.ascontiguousarray(array).data, checksum)
    return checksum


def _restorable_class(module: str, name: str) -> type[Any]:
    """Return the named class if it is simrec's own, is already imported, and cannot stand for a plug-in."""
    found = getattr(sys.modules.get(module), name, None)
    if (
        not isinstance(found, type)
        or not found.__module__.startswith(_RESTORABLE_PACKAGES)
        or issubclass(found, Adapter | Settings | tuple)
    ):
        raise UnpackableError(f"a {module}.{name}")
    return found
