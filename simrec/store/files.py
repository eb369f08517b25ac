"""Writing a run's result files, and reading them back."""

import csv
import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from ruamel.yaml import YAML

from simrec.core.errors import InputError
from simrec.scenario import Scenario, load_scenario
from simrec.store.checksums import checksums_of, damaged, read_result_file, require_unchanged
from simrec.store.completeness import require_complete, require_whole_lines
from simrec.store.results import FORMAT_VERSION, TABLES, Results, table

UNFINISHED = ".simrec-unfinished.json"
"""Marks a folder whose run has saved some work, and says what that run contains."""

LogTables = Iterable[tuple[str, pa.Table]]
"""The simulated events and impressions, as Parquet tables, each with its path in the folder (without a suffix)."""

FORMAT_3_TABLES = (
    "offline",
    "rounds",
    "effects",
    "offline_after",
    "tuning",
    "offline_valid",
    "groups",
    "activity",
    "rankings",
    "scores",
    "catalogue",
    "exposure",
    "validation",
    "verdicts",
    "tests",
    "estimates",
    "providers",
    "new_items",
    "network",
)
"""The tables that every released folder has. Never add a new table here: older folders would no longer open."""

_BEFORE_A_KEY_EXISTED = {"time": "frozen", "affinity_as_taste": 1.0}

_LIKE_A_FORMULA = r"[-=+@'\t\r]"  # an apostrophe goes before these; before itself too, so that it can be undone


def manifest_of(folder: Path) -> dict[str, Any] | None:
    """Return the folder's manifest, or None if it has no readable one that simrec wrote."""
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("program") == "simrec" else None


def write_results(results: Results, logs: LogTables, folder: Path) -> None:
    """Write every result file, and last the manifest, which records the others' checksums."""
    _write_json(results.dataset, folder / "dataset.json")
    with (folder / "scenario.yaml").open("w", encoding="utf-8") as stream:
        YAML().dump(results.scenario.model_dump(), stream)
    for name in TABLES:
        (folder / f"{name}.csv").write_bytes(csv_text(getattr(results, name), TABLES[name].user_text).encode())
    for name, log in logs:
        (folder / name).parent.mkdir(exist_ok=True)
        with (folder / f"{name}.parquet").open("wb") as file:  # pyarrow takes only paths that are valid UTF-8
            pq.write_table(log, file)
    checksums = checksums_of(folder, _file_names(TABLES))
    _write_json(results.manifest | {"checksums": checksums}, folder / "manifest.json")


def load_results(folder: Path) -> Results:
    """Read a run's folder, or refuse it with the name of a file that is not as the run wrote it."""
    manifest = _read_manifest(folder)
    checksums = manifest.pop("checksums", None) or {}
    table_names = _stored_tables(checksums)
    if checksums:
        require_unchanged(folder, _file_names(table_names), checksums)
    else:
        require_whole_lines(folder, _file_names(table_names))

    dataset = _read_json(folder / "dataset.json")
    tables = {name: _read_table(folder, name) for name in table_names}
    results = Results(_read_scenario(folder / "scenario.yaml"), dataset, manifest, **tables, folder=folder)
    if not checksums:
        require_complete(results, folder)
    return results


def _read_scenario(file: Path) -> Scenario:
    """Return a stored scenario. One that lacks a key of `world` was run before the key existed."""
    scenario = load_scenario(file)
    earlier = {key: value for key, value in _BEFORE_A_KEY_EXISTED.items() if key not in scenario.world.model_fields_set}
    return scenario.model_copy(update={"world": scenario.world.model_copy(update=earlier)})


def _stored_tables(checksums: Mapping[str, str]) -> list[str]:
    """Return the names of the tables whose files a folder must have. Any other was added after it was written."""
    return [name for name in TABLES if name in FORMAT_3_TABLES or f"{name}.csv" in checksums]


def _file_names(tables: Iterable[str]) -> list[str]:
    """Return the names of the files that have a checksum, in a folder with these tables."""
    return ["dataset.json", "scenario.yaml", *(f"{name}.csv" for name in tables)]


def _read_manifest(folder: Path) -> dict[str, Any]:
    """Return the manifest of a finished run that this version can read, or else say what the folder holds."""
    file = folder / "manifest.json"
    manifest = manifest_of(folder)
    if manifest is None:
        if file.exists():
            _read_json(file)  # says so if it is damaged, rather than another program's
        if (folder / UNFINISHED).exists():
            raise InputError(f"The run in {folder} has not finished. The command that began it continues it.")
        raise InputError(f"{folder} is not a run's folder: it has no manifest.json written by simrec.")
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a later simrec ({manifest['versions']['simrec']}). Upgrade.")
    if manifest["format_version"] < FORMAT_VERSION:
        raise InputError(f"{folder} is in a format from before simrec's first release. Run its scenario.yaml again.")
    return manifest


def _write_json(content: dict[str, Any], file: Path) -> None:
    file.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _read_json(file: Path) -> Any:
    try:
        return json.loads(read_result_file(file))
    except ValueError:
        raise damaged(file, "was cut short or changed: it is not valid JSON") from None


def csv_text(rows: pd.DataFrame, user_text: Iterable[str]) -> str:
    """Return a table as CSV, in which nothing in the columns of `user_text` can pass for a spreadsheet's formula."""
    texts = rows[list(user_text)].select_dtypes("str")
    rows = rows.assign(**{name: cells.mask(looks_like_formula(cells), "'" + cells) for name, cells in texts.items()})
    # Before Python 3.13, the csv module leaves a lone carriage return unquoted, and a reader ends the row there.
    has_return = any(column.str.contains("\r", regex=False).any() for _, column in rows.select_dtypes("str").items())
    return rows.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL)


def looks_like_formula(texts: pd.Series) -> pd.Series:
    """Return which texts get an apostrophe in a CSV file. A negative whole number is harmless, and a common id."""
    return texts.str.match(_LIKE_A_FORMULA) & ~texts.str.fullmatch("-[0-9]+")


def _read_table(folder: Path, name: str) -> pd.DataFrame:
    """Return a stored table. It is read as text first, so that NA or 007 stay names, and numbers stay exact."""
    file = folder / f"{name}.csv"
    content = read_result_file(file)
    try:
        text = pd.read_csv(
            io.BytesIO(content),
            engine="python" if b"\0" in content else "c",  # the faster one ends a text at a null character
            encoding="utf-8",
            dtype="str",
            keep_default_na=False,
            na_values=[""],
        )
        if missing := [each.name for each in TABLES[name].columns if each.in_every_folder and each.name not in text]:
            raise ValueError(f"it lacks the column {missing[0]}")
        return table(name, text.assign(**{each: text[each].str.removeprefix("'") for each in TABLES[name].user_text}))
    except ValueError as error:
        raise damaged(file, f"was cut short or changed ({str(error).strip()})") from None
