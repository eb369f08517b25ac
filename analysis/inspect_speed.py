"""Time and peak memory of `simrec inspect` on synthetic logs of 10 million rows, saved in three ways.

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

if __name__ == "__main__":
    for name, options in FORMS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / name
            duckdb.sql(f"COPY ({ROWS}) TO '{path}' ({options})")
            start = time.perf_counter()
            process = subprocess.Popen([sys.executable, "-m", "simrec", "inspect", path], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit(f"Inspecting {name} failed.")
            seconds, size = time.perf_counter() - start, path.stat().st_size
            print(f"{name}, {size / 1e6:.0f} MB: {seconds:.0f} s, {usage.ru_maxrss * 1024 / 1e9:.1f} GB")
