"""Measure how time and memory grow, on synthetic logs.

python analysis/scale.py growth     ten times the agents, the items or the rounds, and a step beside idle users
python analysis/scale.py million    rounds of a million agents and 10,000 items
python analysis/scale.py catalogue  rounds of 100,000 agents and 100,000 items
python analysis/scale.py log        the scenario that init writes for 10 million rows
python analysis/scale.py limits     each kernel against what the machine can do
"""

import copy
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import torch
from synthetic_worlds import started, synthetic_dataset, synthetic_log
from threadpoolctl import threadpool_limits
from turns import compared

from simrec.audience import AudienceSettings
from simrec.core.exponentials import softmax
from simrec.data import Dataset
from simrec.models import FMSettings, Training
from simrec.models.factor.kernels import add_pair_gradients, pair_scores
from simrec.policy import PolicySettings
from simrec.ranking import best_columns
from simrec.simulation import ArmState, Replicate, advance

FM_SR = {"model": "fm-pr", "ranker": "gumbel"}
QUICK_FM_SR = FM_SR | {"model": {"name": "fm-pr", "epochs": 2}}  # for where the first fit is not timed

DEFAULT_AGENTS = {"tastes": "combined", "affinity_as_taste": AudienceSettings().affinity_as_taste}

# The kernels are timed at ML-1M's size.
N_USERS = 6040
N_ITEMS = 3706
ROW_WIDTH = 66
BATCH_SIZE = 8192


@dataclass
class Usage:
    seconds: float = 0.0
    peak_bytes: int = 0


@contextmanager
def measured(label: str, process: psutil.Process | None = None) -> Iterator[Usage]:
    """Print the time of a block, and the peak resident memory of a process and its children. By default it is this."""
    process = process or psutil.Process()
    usage = Usage()
    done = threading.Event()

    def watch_memory() -> None:
        while not done.wait(0.05):
            with suppress(psutil.Error):
                in_use = sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
                usage.peak_bytes = max(usage.peak_bytes, in_use)

    threading.Thread(target=watch_memory).start()
    start = time.perf_counter()
    try:
        yield usage
    finally:
        done.set()
    usage.seconds = time.perf_counter() - start
    print(f"{label}: {usage.seconds:.2f} s, {usage.peak_bytes / 1e9:.2f} GB", flush=True)


def best_seconds(work: Callable[[], object]) -> float:
    """Return the shortest time of thirty calls."""
    times = []
    for _ in range(30):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def growth_with_rounds(dataset: Dataset) -> None:
    """Compare 120 rounds with 12. They take turns, as the machine's speed wanders."""
    replicate, state, policy = started(dataset, QUICK_FM_SR, window=10, **DEFAULT_AGENTS)
    advance(state, replicate, {1: policy}, until=2)
    long_run = copy.deepcopy(state)
    short_seconds = []
    long_seconds = 0.0
    for n_done in range(0, 120, 12):
        with measured(f"the first 12 rounds of {len(state.agent_users):,} agents, with a window of 10") as usage:
            advance(copy.deepcopy(state), replicate, {1: policy}, until=14)
        short_seconds.append(usage.seconds)
        with measured(f"rounds {n_done + 1} to {n_done + 12}") as usage:
            advance(long_run, replicate, {1: policy}, until=14 + n_done)
        long_seconds += usage.seconds
    print(f"120 rounds take {long_seconds:.1f} s, {long_seconds / np.mean(short_seconds):.1f} times as long as 12")


def growth_with(what: str, simulations: list[tuple[Replicate, ArmState, PolicySettings]]) -> None:
    """Compare the rounds of two simulations in turns. The second has ten times as many of something."""
    seconds = np.zeros((11, 2))
    for number, side in np.ndindex(seconds.shape):
        replicate, state, policy = simulations[side]
        start = time.perf_counter()
        advance(state, replicate, {1: policy}, until=number + 1)
        seconds[number, side] = time.perf_counter() - start
    print(f"ten times the {what}: {compared(seconds[2:])}", flush=True)


def step_beside_idle_users(dataset: Dataset, n_idle: int) -> None:
    """Time one training step of a model that also holds so many users without events."""
    log = replace(dataset.events, n_users=dataset.events.n_users + n_idle)
    model = FMSettings(epochs=1).build()
    model.fit(Training(log, dataset.groups, np.random.default_rng(0)))
    users = log.users[:4096]
    items = np.ascontiguousarray(log.items[: 5 * 4096].reshape(-1, 5))

    def step() -> None:
        model.add_gradients(users, items)
        model.step(users, items, 0.01)

    print(f"a training step beside {n_idle:,} idle users: {1000 * best_seconds(step):.2f} ms")


def growth() -> None:
    dataset = synthetic_dataset(n_users=10_000, n_items=2000, n_events=150_000)
    growth_with_rounds(dataset)
    growth_with("agents", [started(dataset, QUICK_FM_SR, agents=n, **DEFAULT_AGENTS) for n in (20_000, 200_000)])
    by_items = (dataset, synthetic_dataset(n_users=10_000, n_items=20_000, n_events=150_000))
    growth_with("items", [started(each, QUICK_FM_SR, **DEFAULT_AGENTS) for each in by_items])
    for n_idle in (0, 1_000_000):
        step_beside_idle_users(dataset, n_idle)


def large_rounds(size: tuple[int, int, int], **world: object) -> None:
    """Time the start and the first rounds of FM-SR, on a log of so many users, items and events."""
    with measured("tastes and calibration"):
        replicate, state, policy = started(synthetic_dataset(*size), FM_SR, **world)
    print(f"{len(state.recommender.log):,} events, {replicate.audience.visit_rates.sum():,.0f} visits a round")
    for number, label in enumerate(["round 1, with the first fit", "round 2"], start=1):
        with measured(label):
            advance(state, replicate, {1: policy}, until=number)


def million() -> None:
    large_rounds((20_000, 10_000, 200_000), agents=1_000_000)


def large_catalogue() -> None:
    large_rounds((100_000, 100_000, 1_000_000), **DEFAULT_AGENTS)


def large_log() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        views = synthetic_log(n_users=500_000, n_items=20_000, n_events=10_000_000)
        views.to_csv(folder / "views.csv", index=False, encoding="utf-8")
        del views
        for arguments in (["init", "views.csv"], ["run", "views.yaml"]):
            process = psutil.Popen([sys.executable, "-m", "simrec", *arguments], cwd=folder, stdout=subprocess.DEVNULL)
            with measured(f"simrec {' '.join(arguments)}", process):
                if process.wait():
                    sys.exit("It failed.")
        for line in (folder / "views.yaml").read_text("utf-8").splitlines():
            if "agents:" in line or "As it stands" in line:
                print(line)


def print_against_limit(label: str, work: Callable[[], object], least_seconds: float) -> None:
    seconds = best_seconds(work)
    print(f"{label}: {1e6 * seconds:.0f} microseconds, {seconds / least_seconds:.1f} times the limit")


def streaming_seconds(table: np.ndarray, n_floats: int) -> float:
    """Return the time in which numpy's plainest pass over this table reads or writes so many floats."""
    return best_seconds(lambda: np.multiply(table, 1, out=table)) * n_floats / (2 * table.size)


def random_table(n_rows: int, n_columns: int, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal((n_rows, n_columns), dtype=np.float32)


def limits_of_ranking(user_rows: np.ndarray, item_rows: np.ndarray, rng: np.random.Generator) -> None:
    square = random_table(1500, 1500, rng)
    seconds_per_flop = best_seconds(lambda: square @ square) / (2 * 1500**3)
    print(f"the machine: {1e-9 / seconds_per_flop:.0f} GFLOP/s")

    scores = random_table(96, N_ITEMS, rng)
    least = seconds_per_flop * 2 * ROW_WIDTH * scores.size
    print_against_limit("scoring 96 users", lambda: user_rows[:96] @ item_rows.T, least)
    for k in (10, 100):
        print_against_limit(f"their top {k}", partial(best_columns, scores, k), best_seconds(scores.max))
    least = streaming_seconds(scores, 2 * scores.size)
    print_against_limit("their softmax", lambda: softmax(scores, item_rows[:, 0].copy()), least)


def limits_of_training(user_rows: np.ndarray, item_rows: np.ndarray, rng: np.random.Generator) -> None:
    users = np.sort(rng.integers(N_USERS, size=BATCH_SIZE, dtype="i4"))
    items = rng.integers(N_ITEMS, size=(BATCH_SIZE, 5), dtype="i4")
    all_rows = random_table(N_USERS + N_ITEMS, ROW_WIDTH, rng)

    scoring = partial(pair_scores, user_rows, item_rows, users, items)
    print_against_limit("a batch's scores", scoring, streaming_seconds(all_rows, 6 * BATCH_SIZE * ROW_WIDTH))

    score_gradients = random_table(BATCH_SIZE, 5, rng)
    user_gradients = np.zeros_like(user_rows)
    item_gradients = np.zeros_like(item_rows)
    adding = partial(
        add_pair_gradients, user_rows, item_rows, users, items, score_gradients, user_gradients, item_gradients
    )
    print_against_limit("its gradients", adding, streaming_seconds(all_rows, 18 * BATCH_SIZE * ROW_WIDTH))

    model = FMSettings().build()
    model.reset(None)
    model.users.grow(N_USERS, rng)
    least = streaming_seconds(random_table(4 * N_USERS, ROW_WIDTH, rng), 8 * len(np.unique(users)) * ROW_WIDTH)
    print_against_limit("Adam on its users", lambda: model.users.step(users, 0.01, 5.0, 0.01), least)


def limits() -> None:
    """Compare each kernel with a large matrix product, or with a plain pass over as many bytes in the same cache."""
    rng = np.random.default_rng(0)
    user_rows = random_table(N_USERS, ROW_WIDTH, rng)
    item_rows = random_table(N_ITEMS, ROW_WIDTH, rng)
    limits_of_ranking(user_rows, item_rows, rng)
    limits_of_training(user_rows, item_rows, rng)


MEASUREMENTS = {"growth": growth, "million": million, "catalogue": large_catalogue, "log": large_log, "limits": limits}

if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        MEASUREMENTS[sys.argv[1]]()
