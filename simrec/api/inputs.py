"""From what a caller passes, which may hold data frames, to a scenario and its data."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from simrec.core.errors import InputError
from simrec.data import FILE_KEYS, FRAME, SPLIT_PARTS, Frames
from simrec.scenario import Scenario, load_scenario

Data: TypeAlias = str | Path | pd.DataFrame | Mapping[str, pd.DataFrame]
"""A built-in name, a file or folder, a data frame, or a split as frames under `train`, `valid` and `test`."""


def read_scenario(
    scenario: str | Path | Mapping[str, Any], overrides: Sequence[str], **replacements: Data | None
) -> tuple[Scenario, Frames]:
    """`replacements` are for the keys `source`, `items` and `users` of `data`."""
    if isinstance(overrides, str | Mapping):
        raise InputError("overrides is a list of strings, such as ['simulation.rounds=6'].")
    frames: dict[str, pd.DataFrame] = {}
    if isinstance(scenario, Mapping) and isinstance(data := scenario.get("data"), Mapping):
        tables = {key: data[key] for key in FILE_KEYS if data.get(key) is not None}
        kept = {key: _name(key, table, frames) for key, table in tables.items() if replacements.get(key) is None}
        scenario = {**scenario, "data": {key: value for key, value in data.items() if key not in tables} | kept}
    names = {key: _name(key, table, frames) for key, table in replacements.items() if table is not None}
    return load_scenario(scenario, names, overrides), frames


def read_data_settings(
    data: Data, settings: Mapping[str, Any], overrides: Sequence[str] = ()
) -> tuple[Scenario, Frames]:
    """For the functions that take the keys of `data` as keyword arguments."""
    if others := [override for override in overrides if not override.strip().startswith("data.")]:
        raise InputError(f"--set {others[0]}: only the keys of data apply to reading a log.")
    return read_scenario({"data": settings, "policies": {"mostpop": {"model": "mostpop"}}}, overrides, source=data)


def _name(key: str, given: Any, frames: dict[str, pd.DataFrame]) -> str:
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    if isinstance(given, pd.DataFrame):
        frames[key] = given
    elif key == "source" and isinstance(given, Mapping) and all(isinstance(v, pd.DataFrame) for v in given.values()):
        if not {"train", "test"} <= set(given) <= set(SPLIT_PARTS):
            raise InputError(f"A split has the keys train, test and optionally valid; found {list(given)}.")
        frames.update(given)
    else:
        raise InputError(f"data.{key} should be a path or a pandas DataFrame; found {type(given).__name__}.")
    return FRAME
