"""From what a caller passes, which may hold data frames, to a scenario and its data."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from simrec.core import plugins
from simrec.core.errors import InputError
from simrec.data import FILE_KEYS, FRAME, SPLIT_PARTS, Frames
from simrec.scenario import Scenario, load_scenario

Data: TypeAlias = str | Path | pd.DataFrame | Mapping[str, pd.DataFrame]
"""A log is a built-in name, a file or folder, a data frame, or a split as frames under `train`, `valid` and `test`."""


def read_scenario(
    scenario: str | Path | Mapping[str, Any], overrides: Sequence[str], **replacements: Data | None
) -> tuple[Scenario, Frames]:
    """Return a checked scenario, and the data frames that stand in the place of its files.

    `replacements` are paths or data frames for the keys `source`, `items` and `users` of `data`. None replaces nothing.
    """
    if isinstance(overrides, str | Mapping):
        raise InputError("overrides is a list of strings, such as ['simulation.rounds=6'].")
    tables = {key: table for key, table in replacements.items() if table is not None}
    frames: dict[str, pd.DataFrame] = {}
    if isinstance(scenario, Mapping) and isinstance(scenario.get("data"), Mapping):
        data = dict(scenario["data"])
        for key in FILE_KEYS:
            if key in tables:
                data.pop(key, None)
            elif data.get(key) is not None:
                data[key] = _as_text(key, data[key], frames)
        scenario = {**scenario, "data": data}
    evidence = scenario.get("evidence") if isinstance(scenario, Mapping) else None
    shown = evidence.get("random_exposure") if isinstance(evidence, Mapping) else None
    if isinstance(scenario, Mapping) and evidence and isinstance(shown, pd.DataFrame):
        frames["random_exposure"] = shown
        scenario = {**scenario, "evidence": {**evidence, "random_exposure": FRAME}}
    names = {key: _as_text(key, table, frames) for key, table in tables.items()}
    return load_scenario(scenario, names, overrides), frames


def plugins_of(scenario: Scenario) -> AbstractContextManager[plugins.PluginCode]:
    """Return a context in which the scenario's plug-ins are loaded."""
    return plugins.loaded(scenario.plugins, [Path(scenario.plugin_folder or "."), Path.cwd()])


def read_data_settings(
    data: Data, settings: Mapping[str, Any], overrides: Sequence[str] = ()
) -> tuple[Scenario, Frames]:
    """Return a scenario that only reads a log, for the functions that take the keys of `data` as keyword arguments."""
    for override in overrides:
        if not override.strip().startswith("data."):
            raise InputError(f"--set {override}: only the keys of data apply to reading a log.")
    scenario = {"data": settings, "policies": {"mostpop": {"model": "mostpop"}}}
    return read_scenario(scenario, overrides, source=data)


def _as_text(key: str, given: Any, frames: dict[str, pd.DataFrame]) -> str:
    """Return what a scenario holds for a table: its path, or `FRAME` after its data frames are added to `frames`."""
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    if isinstance(given, pd.DataFrame):
        frames[key] = given
        return FRAME
    holds_frames = isinstance(given, Mapping) and all(isinstance(each, pd.DataFrame) for each in given.values())
    if key != "source" or not holds_frames:
        raise InputError(f"data.{key} should be a path or a pandas DataFrame; found {type(given).__name__}.")
    if not {"train", "test"} <= set(given) <= set(SPLIT_PARTS):
        raise InputError(f"A split has the keys train, test and optionally valid; found {list(given)}.")
    frames.update(given)
    return FRAME
