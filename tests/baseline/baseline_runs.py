"""A few small runs that together use every part of simrec, and a summary of each that can be committed.

`make baseline` renews the stored summaries. Do that only for a change that is meant to alter results.
"""

import json
import shutil
import tempfile
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path
from unittest import mock
from zlib import crc32

import llvmlite.binding
import numpy as np
import pandas as pd

import simrec

FOLDER = Path(__file__).parent
STORED = FOLDER / "results"
NAMES = ("models", "loop", "dynamics", "experiments", "supplied", "validation")
STEADY_LEVELS = {
    *(f"offline: {metric} value" for metric in ("hr", "arp", "agg_div", "eoe")),
    *(f"rounds: {metric} value" for metric in ("consumption", "taste_ndcg", "arp", "agg_div", "top10_share")),
}
"""The means that other rounding moves by no more than chance does."""
_LIBRARIES = ("numpy", "scipy", "numba", "torch", "networkx")
_GENRES = np.array(["News", "Drama", "Kids", "Sport"])


def platform():
    """Return what decides how sums are rounded. A simulation magnifies the smallest difference in that."""
    return {"processor": llvmlite.binding.get_host_cpu_name(), **{name: version(name) for name in _LIBRARIES}}


def write_inputs(folder):
    """Write the scenarios, and a synthetic log of 300 users and 48 items over eight weeks, with its tables."""
    shutil.copytree(FOLDER / "scenarios", folder, dirs_exist_ok=True)
    rng = np.random.default_rng(0)
    items = np.arange(48)
    users = rng.integers(300, size=3600)
    days = rng.uniform(0, 56, len(users))
    liking = 2.0 * (users[:, None] % 4 == items % 4) - 0.8 * np.log(items + 2)
    liking[(days[:, None] < 14) & (items >= 44)] = -np.inf
    start = pd.Timestamp("2024-01-01")
    views = {
        "user": np.where(rng.random(len(users)) < 0.03, "guest", [f"u{user}" for user in users]),
        "item": [f"p{item}" for item in (liking + rng.gumbel(size=liking.shape)).argmax(axis=1)],
        "time": start + pd.to_timedelta((days * 24).astype(int), unit="h"),
        "seconds_watched": rng.integers(1, 900, len(users)),
    }
    item_table = {
        "item": [f"p{item}" for item in items],
        "genre": _GENRES[items % 4],
        "producer": [f"studio {item % 5}" for item in items],
        "available_from": np.where(items >= 44, "2024-01-15", ""),
        "available_until": np.where(items == 40, "2024-03-05", ""),
    }
    user_table = {"user": [f"u{user}" for user in range(300)], "age": rng.integers(18, 80, 300)}
    for name, columns in {"views": views, "items": item_table, "users": user_table}.items():
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)


def run(name, folder):
    """Run one of NAMES on the inputs in the folder. The report is left out, as it takes most of the time."""
    action = simrec.validate if name == "validation" else simrec.run
    scenario = "loop.yaml" if name == "validation" else f"{name}.yaml"
    with chdir(folder), mock.patch("simrec.api.running.write_report"):
        return action(scenario, out=folder / name, jobs=1, progress=False)


def summarise(folder):
    """Return three numbers for each metric or column of each result file: a count, a mean and a weighted mean.

    A row's weight comes from its labels, so that values which change places are noticed too.
    """
    tables = {file.stem: pd.read_csv(file) for file in sorted(folder.glob("*.csv"))}
    tables |= {name: pd.read_parquet(folder / name) for name in ("events", "impressions") if (folder / name).exists()}
    manifest = json.loads((folder / "manifest.json").read_bytes())
    tables["calibration"] = pd.DataFrame(
        {"world": world, **values} for world, each in manifest["calibration"].items() for values in each["replicates"]
    )
    summary = {}
    for name, rows in tables.items():
        if rows.empty:
            continue
        labels = rows.select_dtypes(exclude="float").astype(str).fillna("").to_numpy().tolist()
        weights = pd.Series([crc32("|".join(cells).encode()) / 2**32 for cells in labels], rows.index)
        numbers = rows.select_dtypes("float").assign(labels=weights)
        for metric, own in numbers.groupby(rows.get("metric", pd.Series("", rows.index))):
            for column in own:
                summary[f"{name}: {metric} {column}".replace("  ", " ")] = _three_numbers(own[column].dropna(), weights)
    return summary


def _three_numbers(values, weights):
    means = (values.mean(), (values * weights).mean()) if len(values) else (0, 0)
    return [len(values), *(float(f"{mean:.9g}") for mean in means)]


def renew():
    STORED.mkdir(exist_ok=True)
    (STORED / "platform.json").write_text(json.dumps(platform(), indent=2) + "\n", encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch))
        for name in NAMES:
            summary = summarise(run(name, Path(scratch)).folder)
            lines = (f"{json.dumps(key)}: {json.dumps(numbers)}" for key, numbers in summary.items())
            (STORED / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    renew()
