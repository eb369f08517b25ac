"""simrec's own objects as a file of arrays and JSON. Unlike a pickle, reading one calls nothing that the file names."""

import json
import sys
from collections.abc import Mapping
from typing import Any, BinaryIO
from zlib import crc32

import numpy as np
import pyarrow as pa
from numpy.lib.format import read_array, write_array
from scipy import sparse

from simrec.core.digests import digest
from simrec.core.plugins import Adapter
from simrec.core.settings import Settings

_PACKAGES = ("audience", "data", "dynamics", "experiment", "models", "simulation")


class UnpackableError(ValueError):
    """A value holds something other than simrec's own data, such as a tensor. The message names that."""


def pack(value: Any, file: BinaryIO) -> None:
    """Settings are stored by their digest alone."""
    arrays: dict[int, tuple[int, Any]] = {}

    def flat(node: Any) -> Any:
        match node:
            case np.generic():
                return ["number", node.dtype.str, node.item()]
            case None | bool() | int() | float() | str():
                return node
            case np.ndarray() if not node.dtype.hasobject:
                return ["array", arrays.setdefault(id(node), (len(arrays), node))[0]]
            case Settings():
                return ["settings", digest(node)]
            case dict():
                return ["dict", *([flat(key), flat(each)] for key, each in node.items())]
            case range():
                return ["range", node.start, node.stop]
            case sparse.csr_array():
                return ["sparse", flat((node.data, node.indices, node.indptr)), flat(node.shape)]
            case np.random.Generator():
                return ["generator", flat(node.bit_generator.state)]
            case Adapter():
                raise UnpackableError(f"the {node.settings.kind} {node.settings.name}")
            case _ if type(node) in (list, tuple):
                return [type(node).__name__, *map(flat, node)]
        kind = _own_class(type(node).__module__, type(node).__name__)
        return ["object", kind.__module__, kind.__name__, flat(node.__getstate__() or {})]

    tree = json.dumps(flat(value)).encode()
    stored = [np.frombuffer(tree, np.uint8), *(each for _, each in arrays.values())]
    with pa.CompressedOutputStream(file, "zstd") as stream:
        for array in (np.array([len(stored), _checksum(stored)]), *stored):
            write_array(stream, array, allow_pickle=False)


def unpack(file: BinaryIO, settings: Mapping[str, Settings]) -> Any:
    """`settings` are those of the running scenario, by digest, so a file cannot bring a plug-in of its own."""
    with pa.CompressedInputStream(file, "zstd") as stream:
        n_stored, checksum = read_array(stream, allow_pickle=False)
        tree, *arrays = stored = [read_array(stream, allow_pickle=False) for _ in range(n_stored)]
    if _checksum(stored) != checksum:
        raise ValueError("The file is damaged.")

    def built(node: Any) -> Any:
        match node:
            case ["number", kind, number]:
                return np.dtype(kind).type(number)
            case ["array", place]:
                return arrays[place]
            case ["settings", name]:
                return settings[name]
            case ["dict", *pairs]:
                return {built(key): built(each) for key, each in pairs}
            case ["range", start, stop]:
                return range(start, stop)
            case ["sparse", parts, shape]:
                return sparse.csr_array(built(parts), shape=built(shape))
            case ["generator", state]:
                generator = np.random.default_rng()
                generator.bit_generator.state = built(state)
                return generator
            case ["list" | "tuple" as kind, *entries]:
                return (list if kind == "list" else tuple)(map(built, entries))
            case ["object", module, name, state]:
                made = object.__new__(_own_class(module, name))
                (made.__setstate__ if hasattr(made, "__setstate__") else vars(made).update)(built(state))
                return made
        return node

    return built(json.loads(tree.tobytes()))


def _checksum(arrays: list[Any]) -> int:
    total = 0
    for array in arrays:
        total = crc32(np.ascontiguousarray(array).data, crc32(f"{array.dtype}{array.shape}".encode(), total))
    return total


def _own_class(module: str, name: str) -> type[Any]:
    """Only what is already imported, and nothing that can stand for a plug-in."""
    kind = getattr(sys.modules.get(module), name, None)
    is_own = isinstance(kind, type) and kind.__module__.startswith(tuple(f"simrec.{each}." for each in _PACKAGES))
    if kind is None or not is_own or issubclass(kind, Adapter | Settings | tuple):
        raise UnpackableError(f"a {module}.{name}")
    return kind
