"""A run's result files."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from ruamel.yaml import YAML

from simrec.base.errors import InputError
from simrec.scenario import load_scenario
from simrec.store.results import ADDED_IN_FORMAT, COLUMNS, FORMAT_VERSION, Results, table
from simrec.store.verdicts import verdicts_of

UNFINISHED = ".simrec-unfinished.json"
"""Marks a folder whose run has saved some work, and says what that run contains."""

Parts = Iterable[tuple[str, pa.Table]]
"""Parquet tables, by their path in the folder."""

_USERS_TEXT = ("group", "name", "user", "item", "title", "like", "other", "provider")
_LIKE_A_FORMULA = r"^([-=+@'\t\r])"  # an apostrophe goes before these; before itself too, so that it can be undone


def manifest_of(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("program") == "simrec" else None


def write_results(results: Results, parts: Parts, folder: Path) -> None:
    for name, content in (("manifest", results.manifest), ("dataset", results.dataset)):
        (folder / f"{name}.json").write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
    YAML().dump(results.scenario.model_dump(), folder / "scenario.yaml")
    for name in COLUMNS:
        rows = _replace_in_text(getattr(results, name), _LIKE_A_FORMULA, r"'\1")
        rows.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")
    for name, part in parts:
        (folder / name).parent.mkdir(exist_ok=True)
        pq.write_table(part, folder / f"{name}.parquet")


def load_results(folder: Path) -> Results:
    manifest = manifest_of(folder)
    if manifest is None and (folder / UNFINISHED).exists():
        raise InputError(f"The run in {folder} has not finished. The command that began it continues it.")
    if manifest is None:
        raise InputError(f"{folder} is not a run's folder: it has no manifest.json written by simrec.")
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a later simrec ({manifest['versions']['simrec']}). Upgrade.")
    try:
        dataset = json.loads((folder / "dataset.json").read_bytes())
        tables = {name: _read_table(folder, name, manifest["format_version"]) for name in COLUMNS}
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} is incomplete or has been changed: {error}") from None
    if manifest["format_version"] < ADDED_IN_FORMAT["verdicts"]:
        tables["verdicts"] = verdicts_of(tables["effects"], manifest["calibration"])
    return Results(load_scenario(folder / "scenario.yaml"), dataset, manifest, **tables, folder=folder)


def _read_table(folder: Path, name: str, format_version: int) -> pd.DataFrame:
    """Read as text first, so that a name such as NA or 007 stays as it is, and numbers come back exactly."""
    if format_version < ADDED_IN_FORMAT.get(name, 1):
        return table(name, [])
    text = pd.read_csv(
        folder / f"{name}.csv", usecols=COLUMNS[name], dtype="str", keep_default_na=False, na_values=[""]
    )
    return table(name, _replace_in_text(text, "^'", ""))


def _replace_in_text(rows: pd.DataFrame, pattern: str, new: str) -> pd.DataFrame:
    return rows.assign(
        **{name: rows[name].str.replace(pattern, new, regex=True) for name in _USERS_TEXT if name in rows}
    )
