"""From a YAML file and overrides to a checked scenario, or to one message that points at the mistake."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError

from simrec.base.errors import InputError
from simrec.data import BUILT_IN
from simrec.scenario.schema import Scenario
from simrec.scenario.sweeps import family_of

_PATH_KEYS = ("source", "items", "users")


def load_scenario(
    source: str | Path | Mapping[str, Any], data: str | Path | None = None, overrides: Sequence[str] = ()
) -> Scenario:
    """Paths in a file are relative to that file; those in `data` and `overrides` to the working folder."""
    if isinstance(source, Mapping):
        document, origin = _plain(source), "The scenario"
        as_written = None
    else:
        as_written, origin = _read(Path(source)), str(source)
        document = _plain(as_written)
        _anchor_paths(document, Path(source).parent)

    overridden = [_override(document, override) for override in overrides]
    if data is not None:
        _assign(document, ["data", "source"], os.fspath(data))
    _anchor_paths(document, Path.cwd())
    try:
        return Scenario.model_validate(document)
    except ValidationError as error:
        raise InputError(_explain(error, origin, as_written, overridden)) from None


def _read(path: Path) -> CommentedMap:
    try:
        document = _parse(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"Cannot read the scenario {path}: {error.strerror}.") from None
    if not isinstance(document, CommentedMap):
        raise InputError(f"{path} is not a scenario: it needs the keys 'data' and 'policies'.")
    return document


def _parse(text: str | bytes, origin: str) -> Any:
    try:
        return YAML().load(text)
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or f"{str(error).splitlines()[0]}; is it saved as UTF-8?"
        if problem.startswith("but "):
            problem = f"{getattr(error, 'context', '')}, {problem}"
        where = f"{origin}, line {mark.line + 1}" if mark else origin
        raise InputError(f"{where}: {problem.split(' with value ')[0]}") from None


def _plain(node: Any) -> Any:
    """A copy in which keys are text, and in which YAML aliases no longer share anything."""
    if isinstance(node, Mapping):
        return {str(key): _plain(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_plain(value) for value in node]
    return str(node) if isinstance(node, Path) else node


def _anchor_paths(document: dict[str, Any], folder: Path) -> None:
    data = document.get("data")
    for key in _PATH_KEYS if isinstance(data, dict) else ():
        path = document["data"].get(key)
        if path and isinstance(path, str) and path not in BUILT_IN:
            document["data"][key] = str((folder / os.path.expanduser(path)).resolve())  # noqa: PTH111 (pathlib's can raise)


def _override(document: dict[str, Any], override: str) -> list[str]:
    key, equals, value = override.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {override}: write it as KEY=VALUE, such as simulation.rounds=6.")
    keys = key.strip().split(".")
    # To YAML, a time format's leading % would begin a directive.
    _assign(document, keys, value if value.startswith("%") else _plain(_parse(value, f"--set {key}")))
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
