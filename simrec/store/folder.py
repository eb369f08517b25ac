"""Writing and reading a run's folder, without ever harming one that is not the run's own."""

import json
import tempfile
from collections.abc import Iterable
from itertools import count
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

_STAGING = ".simrec-"
_USERS_TEXT = ("group", "name", "user", "item", "title")
_LIKE_A_FORMULA = r"^([-=+@'\t\r])"  # an apostrophe goes before these; before itself too, so that it can be undone


def default_folder(name: str, fingerprint: str | None) -> Path:
    """runs/NAME, or runs/NAME-2 and so on where that holds something else."""
    folders = (Path("runs") / (name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if _objection(folder, fingerprint, overwrite=False) is None)


def check_folder(folder: Path, fingerprint: str | None, overwrite: bool) -> None:
    """Refuse, before the work and not after it, a folder that the results may not or cannot go to."""
    try:
        if objection := _objection(folder, fingerprint, overwrite):
            raise InputError(objection)
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder with --out.") from None


def _objection(folder: Path, fingerprint: str | None, overwrite: bool) -> str | None:
    if not folder.exists() or (folder.is_dir() and all(p.name.startswith(_STAGING) for p in folder.iterdir())):
        return None
    manifest = _manifest(folder)
    if manifest is None:
        return f"{folder} already exists and is not a simrec run. Choose a new or empty folder with --out."
    if manifest.get("fingerprint", "") != fingerprint and not overwrite:
        return (
            f"{folder} holds the results of another scenario, log or version of simrec, or of plug-ins. "
            "Choose another folder with --out, or replace them with --overwrite."
        )
    return None


def _manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("program") == "simrec" else None


def save_results(
    results: Results, events: Iterable[tuple[str, pa.Table]], folder: Path, fingerprint: str | None, overwrite: bool
) -> Path:
    """Everything is written aside first, so a full disk leaves earlier results as they were.

    If another run has taken the folder meanwhile, the results go to a new one beside it, which is returned.
    """
    if _objection(folder, fingerprint, overwrite):
        folder = Path(tempfile.mkdtemp(prefix=f"{folder.name}-", dir=folder.parent))
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=folder) as staging:
        _write(results, events, Path(staging))
        for pattern in ("report.html", "events/*-arm[0-9]*-replicate[0-9]*.parquet"):
            for stale in folder.glob(pattern):
                stale.unlink()
        # The manifest goes first: it marks the folder as a run's, even if the rest is interrupted.
        for file in sorted(Path(staging).rglob("*.*"), key=lambda file: file.name != "manifest.json"):
            target = folder / file.relative_to(staging)
            target.parent.mkdir(exist_ok=True)
            file.replace(target)
    return folder


def _write(results: Results, events: Iterable[tuple[str, pa.Table]], folder: Path) -> None:
    for name, content in (("manifest", results.manifest), ("dataset", results.dataset)):
        (folder / f"{name}.json").write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
    YAML().dump(results.scenario.model_dump(), folder / "scenario.yaml")
    for name in COLUMNS:
        rows = _replace_in_text(getattr(results, name), _LIKE_A_FORMULA, r"'\1")
        rows.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")
    for name, consumed in events:
        (folder / "events").mkdir(exist_ok=True)
        pq.write_table(consumed, folder / "events" / f"{name}.parquet")


def load_results(folder: Path) -> Results:
    manifest = _manifest(folder)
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
