"""Run a scenario, kill it at a random moment, and continue it, a given number of times: SCENARIO FOLDER KILLS.

Each attempt is a fork of this process, which has the imports and the compiled kernels ready.
"""

import os
import random
import signal
import sys
import time
from pathlib import Path

import simrec
from simrec.api import running
from simrec.experiment import arms


def attempt(scenario, folder):
    if pid := os.fork():
        return pid
    simrec.run(scenario, out=folder, jobs=1, progress=False)
    os._exit(0)


def main(scenario, folder, n_kills):
    arms.SEGMENT_SECONDS = 0
    running.write_report = lambda *_: time.sleep(last_step)
    dataset = running.load_dataset(running.read_scenario(scenario, ())[0].data, "auto")
    running.load_dataset = lambda *_: dataset  # the reader's threads do not survive a fork
    simrec.run(scenario, overrides=["simulation.replicates=1"], save=False, jobs=1, progress=False)
    rng, work = random.Random(0), Path(folder) / "work"
    for kills_left in range(int(n_kills), -1, -1):
        last_step = 60 * bool(kills_left)  # so that no attempt but the last can finish, however fast the machine
        saved, pid = set(work.glob("*.piece")), attempt(scenario, folder)
        if kills_left:
            while set(work.glob("*.piece")) <= saved and not (Path(folder) / "manifest.json").exists():
                time.sleep(0.002)
            time.sleep(rng.uniform(0, 0.12))
            os.kill(pid, signal.SIGKILL)
        print({0: "finished", signal.SIGKILL: "killed"}.get(os.waitpid(pid, 0)[1], "failed"), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
