"""How time and memory grow, on synthetic logs.

python analysis/scale.py growth     ten times the agents, ten times the rounds, and a step beside idle users
python analysis/scale.py million    rounds of a million agents and 10,000 items
python analysis/scale.py log        the scenario that init writes for 10 million rows
python analysis/scale.py limits     each kernel against what the machine can do
"""

import copy
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import torch
from synthetic_worlds import started, synthetic_dataset, synthetic_log
from threadpoolctl import threadpool_limits

from simrec.core.exponentials import softmax
from simrec.models import FMSettings, Training
from simrec.models.factor import kernels as rows
from simrec.ranking import best_columns
from simrec.simulation import advance

FM_SR = {"model": "fm-pr", "ranker": "gumbel"}


@contextmanager
def measured(label: str, process: psutil.Process | None = None, times: list[float] | None = None):
    """Prints the time, which is added to `times`, and the peak resident memory of a process and its children."""
    process, peak, done = process or psutil.Process(), [0], threading.Event()

    def watch():
        while not done.wait(0.05):
            with suppress(psutil.Error):
                peak.append(sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    try:
        yield
    finally:
        done.set()
    elapsed = time.perf_counter() - start
    print(f"{label}: {elapsed:.2f} s, {max(peak) / 1e9:.2f} GB", flush=True)
    if times is not None:
        times.append(elapsed)


def growth() -> None:
    dataset = synthetic_dataset(10_000, 2000, 150_000)
    quick = FM_SR | {"model": {"name": "fm-pr", "epochs": 2}}  # the first fit is not timed
    world, state, policy = started(dataset, quick, window=10)
    advance(state, world, {1: policy}, until=2)
    long_run, first, later = copy.deepcopy(state), [], []
    for stretch in range(10):  # in turns, as the machine's speed wanders
        with measured("the first 12 rounds of 10,000 agents, with a window of 10", times=first):
            advance(copy.deepcopy(state), world, {1: policy}, until=14)
        with measured(f"rounds {12 * stretch + 1} to {12 * stretch + 12}", times=later):
            advance(long_run, world, {1: policy}, until=14 + 12 * stretch)
    print(f"120 rounds take {sum(later):.1f} s, {sum(later) / np.mean(first):.1f} times as long as 12")
    del long_run
    sizes = {n_agents: started(dataset, quick, agents=n_agents) for n_agents in (20_000, 200_000)}
    for world, state, policy in sizes.values():
        advance(state, world, {1: policy}, until=2)
    times = []
    for number in range(3, 12):
        for n_agents, (world, state, policy) in sizes.items():
            with measured(f"round {number} of {n_agents:,} agents", times=times):
                advance(state, world, {1: policy}, until=number)
    ratios = np.divide(times[1::2], times[::2])
    print(f"ten times the agents take {np.median(ratios):.1f} times as long ({min(ratios):.1f} to {max(ratios):.1f})")
    for n_idle in (0, 1_000_000):
        model, log = FMSettings(epochs=1).build(), dataset.events
        model.fit(Training(replace(log, n_users=log.n_users + n_idle), dataset.groups, np.random.default_rng(0)))
        batch = log.users[:4096], np.ascontiguousarray(log.items[: 5 * 4096].reshape(-1, 5))
        step = best_seconds(lambda model=model, batch=batch: (model.add_gradients(*batch), model.step(*batch, 0.01)))
        print(f"a training step beside {n_idle:,} idle users: {1000 * step:.2f} ms")


def million() -> None:
    with measured("tastes and calibration"):
        world, state, policy = started(synthetic_dataset(20_000, 10_000, 200_000), FM_SR, agents=1_000_000)
    print(f"{len(state.recommender.log):,} events, {world.audience.visit_rates.sum():,.0f} visits a round")
    for number in (1, 2, 3):
        with measured(f"round {number}{', with the first fit' * (number == 1)}"):
            advance(state, world, {1: policy}, until=number)


def log() -> None:
    with tempfile.TemporaryDirectory() as folder:
        synthetic_log(500_000, 20_000, 10_000_000).to_csv(Path(folder) / "views.csv", index=False)
        for arguments in (["init", "views.csv"], ["run", "views.yaml"]):
            process = psutil.Popen([sys.executable, "-m", "simrec", *arguments], cwd=folder, stdout=subprocess.DEVNULL)
            with measured(f"simrec {' '.join(arguments)}", process):
                if process.wait():
                    sys.exit("It failed.")
        print(*(line for line in (Path(folder) / "views.yaml").read_text().splitlines() if "agents:" in line))


def best_seconds(work) -> float:
    times = []
    for _ in range(30):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def limits() -> None:
    """The limits are a large matrix product, and numpy's plainest pass over as many bytes, in the same cache."""
    rng, n_users, n_items, width, size = np.random.default_rng(0), 6040, 3706, 66, 8192

    def normal(*shape):
        return rng.standard_normal(shape, dtype=np.float32)

    def show(label, work, least):
        print(f"{label}: {1e6 * (own := best_seconds(work)):.0f} µs, {own / least:.1f} times the limit")

    def streaming(table, n_floats):
        return best_seconds(lambda: np.multiply(table, 1, out=table)) * n_floats / (2 * table.size)

    square, by_user, by_item, block = (
        normal(1500, 1500),
        normal(n_users, width),
        normal(n_items, width),
        normal(96, n_items),
    )
    per_flop = best_seconds(lambda: square @ square) / (2 * 1500**3)
    print(f"the machine: {1e-9 / per_flop:.0f} GFLOP/s")
    show("scoring 96 users", lambda: by_user[:96] @ by_item.T, per_flop * 2 * width * block.size)
    for k in (10, 100):
        show(f"their top {k}", lambda k=k: best_columns(block, k), best_seconds(block.max))
    show("their softmax", lambda: softmax(block, by_item[:, 0].copy()), streaming(block, 2 * block.size))

    users, items = (
        np.sort(rng.integers(n_users, size=size, dtype="i4")),
        rng.integers(n_items, size=(size, 5), dtype="i4"),
    )
    pairs, gradients, both = (by_user, by_item, users, items), normal(size, 5), normal(n_users + n_items, width)
    gradients = np.zeros_like(by_user), np.zeros_like(by_item)
    show("a batch's scores", lambda: rows.pair_scores(*pairs), streaming(both, 6 * size * width))
    show(
        "its gradients",
        lambda: rows.add_pair_gradients(*pairs, gradients, *gradients),
        streaming(both, 18 * size * width),
    )
    model = FMSettings().build()
    model.reset(None)
    model.users.grow(n_users, rng)
    least = streaming(normal(4 * n_users, width), 8 * len(np.unique(users)) * width)
    show("Adam on its users", lambda: model.users.step(users, 0.01, 5.0, 0.01), least)


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        {"growth": growth, "million": million, "log": log, "limits": limits}[sys.argv[1]]()
