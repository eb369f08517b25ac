"""Time this version against version 0.3.0, in turns. It needs a clone with its history.

python analysis/against_release.py headline    0.3.0's headline scenario, and the wait for today's first report
python analysis/against_release.py rounds      a round of default agents on each real log
python analysis/against_release.py large       0.3.0's million agents, against 100,000 agents and 100,000 items
python analysis/against_release.py log         init and run on ten million rows
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from turns import compared

from simrec.audience import AudienceSettings

RELEASE = "ef5fe33"
TODAY = Path(__file__).resolve().parents[1]
HEADLINE = Path("scenarios/psm_mostpop_to_sr.yaml")
SHORT = ["--set", "simulation.replicates=1", "--set", "simulation.rounds=6", "--set", "simulation.sensitivity={}"]
N_TIMED_ROUNDS = 12


def start(version: Path, *arguments: object, **options: object) -> subprocess.Popen:
    """Start Python with the simrec of that folder."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(version), str(version / "analysis")])}
    return subprocess.Popen([sys.executable, *map(str, arguments)], cwd=version, env=environment, **options)


def seconds_of_run(version: Path, scenario: Path, *options: str, until_first_report: bool = False) -> float:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "run"
        began = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with start(version, "-m", "simrec", "run", scenario, "--out", out, *options, **quiet) as process:
            while process.poll() is None and not (until_first_report and (out / "report.html").exists()):
                time.sleep(0.1)
            seconds = time.perf_counter() - began
            if process.returncode:
                sys.exit(f"{scenario} failed under {version}.")
            process.terminate()
        return seconds


def headline(release: Path) -> None:
    for version in (release, TODAY):
        seconds_of_run(version, release / HEADLINE, *SHORT)  # this compiles the kernels
    before, now = (seconds_of_run(version, release / HEADLINE) for version in (release, TODAY))
    print(f"0.3.0's headline: {before:.0f} s then and {now:.0f} s now, {before / now:.2f} times as fast", flush=True)
    first = seconds_of_run(TODAY, TODAY / HEADLINE, until_first_report=True)
    print(f"the first report of today's headline: {first:.0f} s, {before / first:.1f} times sooner")


def rounds(release: Path) -> None:
    """Each side names a case when it is ready for it, and then runs a round for each line that it is sent."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    # The helper that starts a simulation freezes time and takes all affinity for taste, as 0.3.0 does.
    defaults = {"time": "moving", "affinity_as_taste": AudienceSettings().affinity_as_taste}
    script = TODAY / "analysis" / "timed_rounds.py"
    sides = [
        start(version, "-P", script, N_TIMED_ROUNDS, json.dumps(world), **pipes)
        for version, world in ((release, {}), (TODAY, defaults))
    ]
    for case, _ in zip(*(side.stdout for side in sides), strict=True):
        seconds = np.zeros((N_TIMED_ROUNDS, 2))
        for number, side in np.ndindex(seconds.shape):
            print(file=sides[side].stdin, flush=True)
            seconds[number, side] = float(sides[side].stdout.readline())
        print(f"{case.strip()}, then and now: {compared(seconds[1:])}", flush=True)


def one_after_the_other(release: Path, then: str, now: str) -> None:
    """Run a measurement of each version's own analysis/scale.py."""
    for label, version, measurement in (("0.3.0", release, then), ("today", TODAY, now)):
        print(label, flush=True)
        start(version, "analysis/scale.py", measurement).wait()


COMPARISONS = {
    "headline": headline,
    "rounds": rounds,
    "large": lambda release: one_after_the_other(release, "million", "catalogue"),
    "log": lambda release: one_after_the_other(release, "log", "log"),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=TODAY, check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x", "-C", name], input=archive, check=True)
        COMPARISONS[sys.argv[1]](Path(name))
