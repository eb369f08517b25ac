"""Reading a cell that holds a list, as Python, JSON, NumPy, R, Spark or PostgreSQL writes it."""

import ast
import csv
import json
import re
import shlex
import warnings
from typing import Any

LIST = r"""(?s)\[.*\]|\{.*\}|\((u?['"].*|\d+,.*)?\)|(c|list|WrappedArray)\(.*\)|character\(0\)|set\(\)"""
"""The pattern of such a cell. MovieLens's `(no genres listed)` does not fit it."""
_QUOTED = r"""'[^']*'|"[^"]*\""""
_NUMPY = rf"\[\s*({_QUOTED}|[-\d.]+)(\s+({_QUOTED}|[-\d.]+))+\s*\]"
_EMPTY_ENTRIES = ("", "NULL", "null", "None", "nan", "NA")


def list_entries(text: str) -> list[str]:
    """Return the names in a list, including those in inner lists. Text that is no list is its own one entry.

    Raises:
        ValueError: If the text looks like a list, but not like one of names.
    """
    if not re.fullmatch(LIST, text):
        return [text]
    if text == "character(0)":
        return []
    if re.fullmatch(_NUMPY, text):  # Python would read ['a' 'b'] as ['ab']
        return shlex.split(text[1:-1])
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):  # about unknown escapes
                value = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return _names_in(value)
    return _unquoted_entries(text)


def _names_in(value: Any) -> list[str]:
    """Flatten a parsed list. An object stands for its `name`, as in TMDB's `{'id': 18, 'name': 'Drama'}`."""
    if isinstance(value, set):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple):
        return [name for entry in value for name in _names_in(entry)]
    if isinstance(value, dict) and value:
        if "name" not in value:
            raise ValueError("an object without a name")
        return _names_in(value["name"])
    if value is None or value == {}:
        return []
    return list_entries(str(value))  # the inner lists of a typed column come as text


def _unquoted_entries(text: str) -> list[str]:
    """Read a list that is neither JSON nor Python, such as `{Drama,NULL}` or `c("Drama", "Comedy")`."""
    inner = re.sub(r"^\w*.", "", text)[:-1].replace("\n", " ")
    if re.search(r"""[\[\]{}=]|(^|,)\s*'|":""", inner):
        raise ValueError("not a flat list")
    entries = next(csv.reader([inner], skipinitialspace=True, escapechar="\\"), [])
    return [entry for entry in entries if entry.strip() not in _EMPTY_ENTRIES]
