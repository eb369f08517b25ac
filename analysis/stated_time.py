"""Set the time that `simrec init` states for its scenario against the time that the run then takes.

python analysis/stated_time.py [LOG ...]    a built-in log, or a synthetic one as USERS,ITEMS,EVENTS

By default it takes three synthetic logs to which the stated costs were not fitted.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from synthetic_worlds import synthetic_log

from simrec.api.run_time import slowness

HELD_OUT = ("2000,300,30000", "50000,5000,3000000", "100000,100000,1000000")


def simrec_in(folder: Path, *arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "simrec", *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def compare(log: str, folder: Path) -> None:
    source = log
    if "," in log:
        source = "views.csv"
        synthetic_log(*map(int, log.split(","))).to_csv(folder / source, index=False, encoding="utf-8")
    simrec_in(folder, "init", source, "-o", "scenario.yaml")
    scenario = (folder / "scenario.yaml").read_text("utf-8")
    size, stated = re.findall(r"log of (.*)\.\n.*takes about (.*) on two cores", scenario)[0]
    agents = re.findall(r"^  agents: (\d+)", scenario, re.MULTILINE) or ["all"]
    began = time.perf_counter()
    simrec_in(folder, "run", "scenario.yaml")
    seconds = time.perf_counter() - began
    print(f"{log} ({size}; {agents[0]} agents): stated {stated}, took {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    print(f"On this machine, init expects {slowness():.1f} times the stated times.")
    for each in sys.argv[1:] or HELD_OUT:
        with tempfile.TemporaryDirectory() as name:
            compare(each, Path(name))
