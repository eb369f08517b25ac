"""Running a scenario in a child process, and killing that at a random time."""

import random
import signal
import threading
import time

from tqdm import tqdm

import simrec
from simrec.api import running
from simrec.experiment import arms, audience_builders


def kill_and_continue(processes, scenario, dataset, folder, n_kills):
    """Kill a run that many times, and then let it finish. Return how each attempt ended.

    Each attempt is killed soon after it has saved something new, so that the kills are spread over the run.
    """
    rng = random.Random(0)
    endings = []
    for is_last in [False] * n_kills + [True]:
        earlier_checkpoints = set(folder.glob("work/*.piece"))
        attempt = processes.Process(target=_attempt, args=(scenario, dataset, folder, is_last))
        attempt.start()
        if not is_last:
            while attempt.is_alive() and not _has_advanced(folder, earlier_checkpoints):
                time.sleep(0.004)
            time.sleep(rng.uniform(0, 0.06))
            attempt.kill()
        attempt.join()
        endings.append({0: "finished", -signal.SIGKILL: "killed"}.get(attempt.exitcode, "failed"))
    return endings


def _has_advanced(folder, earlier_checkpoints):
    return bool(set(folder.glob("work/*.piece")) - earlier_checkpoints) or (folder / "manifest.json").exists()


def _attempt(scenario, dataset, folder, may_finish):
    arms.SEGMENT_SECONDS = 0
    tqdm.set_lock(threading.RLock())  # its own lock is shared between forks, and a killed one could be holding it
    audience_builders.load_dataset = lambda *_: dataset  # the reader's threads do not survive a fork
    running.write_report = lambda *_: time.sleep(0 if may_finish else 60)  # however fast the machine is
    simrec.run(scenario, out=folder, jobs=1, progress=False)
