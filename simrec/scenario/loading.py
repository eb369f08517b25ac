"""From a YAML file and overrides to a checked scenario, or to one message that points at the mistake."""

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
from simrec.scenario.messages import explain
from simrec.scenario.paths import anchor_paths, check_paths
from simrec.scenario.schema import Scenario
from simrec.scenario.yaml_text import load_yaml

_MOST_BYTES = 10**6
_MOST_VALUES = 100_000
_MOST_DEPTH = 50


def load_scenario(
    source: str | Path | Mapping[str, Any], data: Mapping[str, str] | None = None, overrides: Sequence[str] = ()
) -> Scenario:
    """Read and check a scenario. Paths in a file are relative to it, and all others to the working folder.

    Args:
        source: A YAML file, the name of a shipped scenario, or the same keys as a dictionary.
        data: Values that replace keys of the `data` section, after the overrides.
        overrides: Strings such as `simulation.rounds=6`, whose values are YAML.

    Raises:
        InputError: For the first mistake, with its line if it is in a file.
    """
    if isinstance(source, Mapping):
        origin = "The scenario"
        folder = Path.cwd()
        as_written = None
        document = _plain(source)
    else:
        origin = str(source)
        path = locate(source)
        folder = path.parent
        as_written = _read(path)
        document = _plain(as_written)
        anchor_paths(document, folder)

    overridden = [_apply_override(document, override) for override in overrides]
    for key, value in (data or {}).items():
        _assign(document, ["data", key], value)
    anchor_paths(document, Path.cwd())
    check_paths(document)
    try:
        scenario = Scenario.model_validate(document)
    except ValidationError as error:
        raise InputError(explain(error, origin, as_written, overridden)) from None
    if scenario.plugins and scenario.plugin_folder is None:
        return scenario.model_copy(update={"plugin_folder": str(folder.resolve())})
    return scenario


def _read(path: Path) -> CommentedMap:
    """Return a scenario file's keys, with their line numbers."""
    advice = "For a log, start with: simrec init LOG"
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is over 1 MB, so it is not a scenario. {advice}")
        document = _parse(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"Cannot read the scenario {path}: {error.strerror}.") from None
    if not isinstance(document, CommentedMap):
        raise InputError(f"{path} is not a scenario: it needs the keys 'data' and 'policies'. {advice}")
    return document


def _parse(text: str | bytes, origin: str, keys: Sequence[str] = ()) -> Any:
    """Parse a scenario, or the value that stands in one under `keys`. Messages call the text `origin`."""
    try:
        return load_yaml(text, keys)
    except RecursionError:
        raise InputError(f"{origin} is nested too deeply.") from None
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or f"{str(error).splitlines()[0]}; is it saved as UTF-8?"
        if problem.startswith("but "):  # the parser gives the start of that sentence separately
            problem = f"{getattr(error, 'context', '')}, {problem}"
        where = f"{origin}, line {mark.line + 1}" if mark else origin
        raise InputError(f"{where}: {problem.split(' with value ')[0]}") from None


def _plain(document: Any) -> Any:
    """Return a copy of plain Python values, in which keys are text and YAML aliases no longer share anything."""
    counter = count()

    def copy(node: Any, depth: int) -> Any:
        if next(counter) > _MOST_VALUES or depth > _MOST_DEPTH:
            raise InputError(f"A scenario holds at most {_MOST_VALUES:,} values, nested at most {_MOST_DEPTH} deep.")
        if isinstance(node, Mapping):
            return {str(key): copy(value, depth + 1) for key, value in node.items()}
        if isinstance(node, list | tuple | range | np.ndarray):
            return [copy(value, depth + 1) for value in node]
        if isinstance(node, float):  # the parser has a subclass of its own
            return float(node)
        if isinstance(node, np.generic):
            return node.item()
        if isinstance(node, Path):
            return str(node)
        return node

    return copy(document, 0)


def _apply_override(document: dict[str, Any], override: str) -> list[str]:
    """Set the value that an override such as `simulation.rounds=6` gives, and return the keys that lead to it."""
    key, equals, text = override.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {override}: write it as KEY=VALUE, such as simulation.rounds=6.")
    keys = key.strip().split(".")
    # To YAML, a time format's leading % would begin a directive.
    value = text if text.startswith("%") else _plain(_parse(text, f"--set {key}", keys))
    _assign(document, keys, value)
    return keys


def _assign(node: dict[str, Any], keys: list[str], value: Any) -> None:
    """Set the value under a path of keys, and make any section on the way that is missing."""
    for depth, key in enumerate(keys[:-1]):
        child = node.get(key)
        if isinstance(child, list) and len(child) == 1 and isinstance(child[0], dict):  # as `data.groups` is stored
            child = node[key] = child[0]
        if not isinstance(child, dict):
            # Spell out the short forms, `model: fm` and `stay: mostpop`, so that there is a key to set.
            is_short_form = child is not None and key != "data"
            implied_key = "1" if keys[:depth] == ["simulation", "arms"] else "name"
            node[key] = {implied_key: child} if is_short_form else {}
        node = node[key]
    node[keys[-1]] = value
