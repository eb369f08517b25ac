"""From a YAML file and overrides to a checked scenario, or to one message that points at the mistake."""

import os
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError

from simrec.core.errors import InputError
from simrec.core.shipped import locate
from simrec.data import BUILT_IN, FILE_KEYS, FRAME, NO_LOG
from simrec.scenario.schema import Scenario
from simrec.scenario.sweeps import family_of
from simrec.scenario.yaml_text import load_yaml

_MOST_BYTES = 10**6
_MOST_VALUES = 100_000
_DEEPEST = 50


def load_scenario(
    source: str | Path | Mapping[str, Any], data: Mapping[str, str] | None = None, overrides: Sequence[str] = ()
) -> Scenario:
    """`data` replaces keys of that part. Paths in a file are relative to it, and all others to the working folder."""
    if isinstance(source, Mapping):
        document, origin = _plain(source), "The scenario"
        as_written, folder = None, Path.cwd()
    else:
        path, origin = locate(source), str(source)
        as_written, folder = _read(path), path.parent
        document = _plain(as_written)
        _anchor_paths(document, folder)

    overridden = [_override(document, override) for override in overrides]
    for key, value in (data or {}).items():
        _assign(document, ["data", key], value)
    _anchor_paths(document, Path.cwd())
    try:
        scenario = Scenario.model_validate(document)
    except ValidationError as error:
        raise InputError(_explain(error, origin, as_written, overridden)) from None
    if scenario.plugins and scenario.plugin_folder is None:
        return scenario.model_copy(update={"plugin_folder": str(folder.resolve())})
    return scenario


def _read(path: Path) -> CommentedMap:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is over 1 MB, so it is not a scenario. For a log, start with: simrec init LOG")
        document = _parse(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"Cannot read the scenario {path}: {error.strerror}.") from None
    if not isinstance(document, CommentedMap):
        raise InputError(
            f"{path} is not a scenario: it needs the keys 'data' and 'policies'. For a log, start with: simrec init LOG"
        )
    return document


def _parse(text: str | bytes, origin: str, keys: Sequence[str] = ()) -> Any:
    try:
        return load_yaml(text, keys)
    except RecursionError:
        raise InputError(f"{origin} is nested too deeply.") from None
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or f"{str(error).splitlines()[0]}; is it saved as UTF-8?"
        if problem.startswith("but "):
            problem = f"{getattr(error, 'context', '')}, {problem}"
        where = f"{origin}, line {mark.line + 1}" if mark else origin
        raise InputError(f"{where}: {problem.split(' with value ')[0]}") from None


def _plain(document: Any) -> Any:
    """A copy of plain values, in which keys are text, and in which YAML aliases no longer share anything."""
    counter = count()

    def copy(node: Any, depth: int) -> Any:
        if next(counter) > _MOST_VALUES or depth > _DEEPEST:
            raise InputError(f"A scenario holds at most {_MOST_VALUES:,} values, nested at most {_DEEPEST} deep.")
        if isinstance(node, Mapping):
            return {str(key): copy(value, depth + 1) for key, value in node.items()}
        if isinstance(node, list | tuple | range | np.ndarray):
            return [copy(value, depth + 1) for value in node]
        if isinstance(node, float):
            return float(node)
        return str(node) if isinstance(node, Path) else node.item() if isinstance(node, np.generic) else node

    return copy(document, 0)


def _anchor_paths(document: dict[str, Any], folder: Path) -> None:
    data = document.get("data")
    places = [(data, key) for key in FILE_KEYS if isinstance(data, dict)]
    for holder, key in (*places, (document, "plugin_folder")):
        path = holder.get(key)
        if path and isinstance(path, str) and path not in (*BUILT_IN, FRAME, NO_LOG):
            holder[key] = str((folder / os.path.expanduser(path)).resolve())  # noqa: PTH111 (pathlib's can raise)


def _override(document: dict[str, Any], override: str) -> list[str]:
    key, equals, value = override.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {override}: write it as KEY=VALUE, such as simulation.rounds=6.")
    keys = key.strip().split(".")
    # To YAML, a time format's leading % would begin a directive.
    _assign(document, keys, value if value.startswith("%") else _plain(_parse(value, f"--set {key}", keys)))
    return keys


def _assign(node: dict[str, Any], keys: list[str], value: Any) -> None:
    for depth, key in enumerate(keys[:-1]):
        child = node.get(key)
        if not isinstance(child, dict):
            # Spell out the short forms, `model: fm` and `stay: mostpop`, so that there is a key to set.
            implied = "1" if keys[:depth] == ["simulation", "arms"] else "name"
            node[key] = {implied: child} if child is not None and key != "data" else {}
        node = node[key]
    node[keys[-1]] = value


def _explain(error: ValidationError, origin: str, as_written: Any, overridden: list[list[str]]) -> str:
    first = error.errors()[0]
    location = (*first["loc"], *first.get("ctx", {}).get("below", ()))
    keys = [family_of(str(key)) for key in location if key != "[key]"]
    if any(keys[: len(given)] == given[: len(keys)] for given in overridden):
        origin = "--set"
    elif line := _line_of(as_written, keys):
        origin += f", line {line}"

    problem = first["msg"]
    if first["type"] == "missing":
        problem = "is required."
    elif first["type"] in ("model_type", "dict_type"):
        problem = f"should hold keys and values; found {first['input']!r}."
    elif first["type"] == "too_short":
        problem = f"needs {first['ctx']['min_length']} or more entries."
    elif first["type"] != "mistake":
        problem = f"{problem.removeprefix('Input ')}; found {first['input']!r}."
    return f"{origin}: {'.'.join(keys)}: {problem}"


def _line_of(node: Any, keys: list[str]) -> int | None:
    """The line of the deepest of these keys that the file has."""
    line = None
    for key in keys:
        written = {str(name): name for name in node.lc.data or ()} if isinstance(node, CommentedMap) else {}
        if key not in written:
            break
        line, node = node.lc.key(written[key])[0] + 1, node[written[key]]
    return line
