"""Measure the time and peak memory of `simrec inspect` on synthetic logs of 10 million rows, saved in three ways.

python analysis/inspect_speed.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

ROWS = """SELECT 'viewer-' || hash(n) % 500000 AS viewer, programme, 'Programa número ' || programme AS title,
    TIMESTAMP '2023-01-01' + to_seconds((hash(n, 1) % 31536000)::BIGINT) AS watched_at, hash(n, 2) % 90 AS minutes
    FROM (SELECT n, floor(pow(20000, hash(n, 3) % 1000000 / 1e6))::INT AS programme FROM range(10000000) t(n))"""
FORMS = {
    "iso.csv": "FORMAT csv",
    "day_first.csv": "FORMAT csv, DELIMITER ';', TIMESTAMPFORMAT '%d/%m/%Y %H:%M:%S'",
    "typed.parquet": "FORMAT parquet",
}


def measure_inspect(path: Path) -> None:
    """Inspect a file in a process of its own, and print what that took."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "simrec", "inspect", path], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"Inspecting {path.name} failed.")
    peak_bytes = usage.ru_maxrss * 1024
    print(f"{path.name}, {path.stat().st_size / 1e6:.0f} MB: {seconds:.0f} s, {peak_bytes / 1e9:.1f} GB")


def main() -> None:
    for name, options in FORMS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / name
            duckdb.sql(f"COPY ({ROWS}) TO '{path}' ({options})")
            measure_inspect(path)


if __name__ == "__main__":
    main()
