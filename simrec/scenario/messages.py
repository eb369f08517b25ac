"""Turning pydantic's errors into one message that points at the mistake in a scenario."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml.comments import CommentedMap

from simrec.core.settings import keys_at_fault
from simrec.scenario.sweeps import family_of


def explain(error: ValidationError, origin: str, as_written: CommentedMap | None, overridden: list[list[str]]) -> str:
    """Return a message for the first mistake, such as `s.yaml, line 9: world.volume: should be greater than 0`.

    Args:
        error: What validation raised.
        origin: What to call the scenario.
        as_written: The parsed file, which knows its line numbers, or None if there is no file.
        overridden: The keys of each override. A mistake in one is not blamed on the file.
    """
    first = error.errors()[0]
    keys = [family_of(str(key)) for key in keys_at_fault(first) if key != "[key]"]
    if keys[:3] in (["data", "groups", "0"], ["data", "segments", "0"]):  # one column is written without a list
        del keys[2]
    line = _line_of(as_written, keys)
    if any(_overlap(keys, override) for override in overridden):
        origin = "--set"
    elif line:
        origin += f", line {line}"
    return f"{origin}: {'.'.join(keys)}: {_problem(first)}"


def _overlap(keys: Sequence[str], others: Sequence[str]) -> bool:
    """Return whether one path of keys begins with the other."""
    return all(key == other for key, other in zip(keys, others, strict=False))


def _problem(details: ErrorDetails) -> str:
    match details["type"]:
        case "mistake":
            return details["msg"]
        case "missing":
            return "is required."
        case "model_type" | "dict_type":
            return f"should hold keys and values; found {details['input']!r}."
        case "too_short":
            return f"needs {details['ctx']['min_length']} or more entries."
    return f"{details['msg'].removeprefix('Input ')}; found {details['input']!r}."


def _line_of(node: Any, keys: list[str]) -> int | None:
    """Return the line of the deepest of these keys that the file has."""
    line = None
    for key in keys:
        if not isinstance(node, CommentedMap):
            break
        written = {str(name): name for name in node.lc.data or ()}
        if key not in written:
            break
        line = node.lc.key(written[key])[0] + 1
        node = node[written[key]]
    return line
