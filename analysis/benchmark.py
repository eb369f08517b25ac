"""Time simrec beside its peers, in turns, on ML-1M and one thread each. Prints their time / simrec's.

python analysis/benchmark.py [round] [epoch] [bpr] [top]

`round` installs T-RECS into an environment of its own, .venv-trecs, and needs Python 3.11.
"""

import copy
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from implicit.als import AlternatingLeastSquares
from implicit.bpr import BayesianPersonalizedRanking
from scipy import sparse
from synthetic_worlds import started
from threadpoolctl import threadpool_limits

from simrec.data import Dataset, DataSettings, load_dataset
from simrec.models import MODELS, Training
from simrec.ranking import Candidates, Holdout, top_items
from simrec.simulation import advance

TURNS, DIM = 3, 64
HERE = Path(__file__).parent
TRECS = Path(os.environ.get("TRECS_ENV", HERE.parent / ".venv-trecs"))
Turns = Iterator[tuple[str, float, float]]
"""What was compared, the peer's seconds, and simrec's."""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def as_in_the_paper() -> tuple[Dataset, Training, Holdout]:
    """The log, its training with validation events, and its test."""
    dataset = load_dataset(DataSettings(source="ml-1m", min_rating=4, min_item_events=6, min_user_events=6))
    split = dataset.split
    validation = Holdout.of(split.valid, Candidates.unconsumed(split.train), 10)
    test = Holdout.of(split.test, Candidates.unconsumed(split.train + split.valid), 10)
    return dataset, Training(split.train, dataset.groups, np.random.default_rng(0), validation), test


def rounds() -> Turns:
    """Both sides train a factor model on all ratings, list ten items for every user, and let each choose once."""
    if not TRECS.exists():
        subprocess.run([sys.executable, "-m", "venv", TRECS], check=True)
        for packages in (["numpy<2", "pandas<2", "lenskit==0.14.4", "networkx", "tqdm"], ["--no-deps", "trecs"]):
            subprocess.run([TRECS / "bin" / "pip", "install", "--quiet", *packages], check=True)
    dataset = load_dataset(DataSettings(source="ml-1m"))
    world, state, policy = started(dataset, {"model": {"name": "fm", "dim": DIM, "epochs": 2}}, turnover=0.0)
    world = replace(world, audience=replace(world.audience, visit_rates=np.ones(dataset.events.n_users)))
    advance(state, world, {1: policy}, until=2)
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
    with tempfile.TemporaryDirectory() as folder:
        np.save(log := Path(folder) / "log.npy", [dataset.events.users, dataset.events.items])
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        command = [TRECS / "bin" / "python", HERE / "trecs_step.py", log, str(DIM)]
        with subprocess.Popen(command, text=True, cwd=folder, env=os.environ | one_thread, **pipes) as peer:

            def step(sweeps: int) -> float:
                print(sweeps, file=peer.stdin, flush=True)
                return float(peer.stdout.readline())

            step(1)  # compiles its kernels
            for _ in range(TURNS):
                for sweeps, label in ((20, "its default 20 sweeps"), (2, "2 sweeps")):
                    theirs, own = step(sweeps), copy.deepcopy(state)
                    ours = seconds(lambda own=own: advance(own, world, {1: policy}, until=5)) / 3
                    yield f"a round, against T-RECS with {label}", theirs, ours


def plain_torch_epoch(dataset: Dataset) -> Callable[[], None]:
    """64 dimensions, Adam at 0.001, weight decay 1e-5, batches of 512, 4 negatives for each positive.

    It is timed generously: no data loader, and negatives are not checked against the user's history.
    """
    train = dataset.split.train
    vectors = torch.nn.Embedding(train.n_users + train.n_items, 64)
    biases = torch.nn.Embedding(train.n_users + train.n_items, 1)
    bias = torch.nn.Parameter(torch.zeros(1))
    torch.nn.init.xavier_uniform_(vectors.weight)
    torch.nn.init.zeros_(biases.weight)
    optimiser = torch.optim.Adam([vectors.weight, biases.weight, bias], lr=0.001, weight_decay=1e-5)
    users, positives = torch.tensor(train.users).long().repeat(5), torch.tensor(train.items).long()
    labels = (torch.arange(len(users)) < len(train)).float()

    def epoch() -> None:
        items = torch.cat([positives, torch.randint(train.n_items, (4 * len(train),))])
        fields = torch.stack([users, train.n_users + items], dim=1)
        for batch in torch.randperm(len(fields)).split(512):
            rows = fields[batch]
            logits = bias + biases(rows).sum(dim=(1, 2)) + torch.linalg.vecdot(*vectors(rows).unbind(dim=1))
            optimiser.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(logits, labels[batch]).backward()
            optimiser.step()

    return epoch


def epochs() -> Turns:
    dataset, training, test = as_in_the_paper()
    model, plain = MODELS["fm"]().build(), plain_torch_epoch(dataset)
    model.fit(training)
    print(f"fm's test HR is {test.hit_rate(model.score):.4f}")
    for _ in range(TURNS):
        yield "an fm epoch, against plain torch", seconds(plain), seconds(lambda: model.update(training, 10)) / 10


def bpr() -> Turns:
    """Training time until the validation HR reaches implicit's best. Measuring it is timed on neither side."""
    _, training, test = as_in_the_paper()
    counts, validation = sparse.csr_matrix(training.matrix), training.validation

    def course(settings: dict, seed: int) -> tuple[float, float, float]:
        """The best validation HR of 150 epochs, the seconds until then, and the test HR there."""
        model, points = BayesianPersonalizedRanking(**settings, iterations=150, num_threads=1, random_state=seed), []

        def score(users):
            return model.user_factors[users] @ model.item_factors.T

        def measure(epoch, elapsed, *_):
            spent.append(elapsed)
            if epoch % 5 == 4:
                points.append((validation.hit_rate(score), -sum(spent), test.hit_rate(score)))

        spent = []
        model.fit(counts, show_progress=False, callback=measure)
        best, negated_seconds, on_test = max(points)
        return best, -negated_seconds, on_test

    grid = [{"factors": DIM, "learning_rate": r, "regularization": l2} for r in (0.01, 0.05) for l2 in (0.002, 0.01)]
    settings = max(grid, key=lambda each: course(each, 0))
    for seed in range(1, TURNS + 1):
        best, theirs, on_test = course(settings, seed)
        model, ours, own = MODELS["bpr"]().build(), 0.0, replace(training, rng=np.random.default_rng(seed))
        model.reset(own)
        model.grow(own)
        trained = model.run_epochs(own, 1000)
        while validation.hit_rate(model.score) < best:
            ours += seconds(trained.__next__)
        print(
            f"{settings}: validation HR {best:.4f}; test {on_test:.4f}, and simrec's {test.hit_rate(model.score):.4f}"
        )
        yield "bpr to implicit's best HR", theirs, ours


def top() -> Turns:
    """The same factors on both sides, with training items hidden."""
    _, training, _ = as_in_the_paper()
    counts, users = sparse.csr_matrix(training.matrix), np.arange(training.events.n_users)
    model = AlternatingLeastSquares(factors=DIM, iterations=3, num_threads=1, random_state=0)
    model.fit(counts, show_progress=False)
    candidates = Candidates.unconsumed(training.events)

    def theirs():
        return model.recommend(users, counts, N=100)[0]

    def ours():
        return top_items(lambda some: model.user_factors[some] @ model.item_factors.T, users, candidates, 100).items

    assert (theirs() == ours()).mean() > 0.999
    for _ in range(3 * TURNS):
        yield "the top 100 for all users, against implicit", seconds(theirs), seconds(ours)


def main(names: list[str]) -> None:
    benchmarks = {"round": rounds, "epoch": epochs, "bpr": bpr, "top": top}
    for name in names or benchmarks:
        times: dict[str, list[tuple[float, float]]] = {}
        for label, *pair in benchmarks[name]():
            times.setdefault(label, []).append(pair)
        for label, pairs in times.items():
            ratios, (theirs, ours) = [a / b for a, b in pairs], np.median(pairs, axis=0)
            spread = f"{statistics.median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"
            print(f"{label}: {spread}; {theirs:.3g} s against {ours:.3g} s", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # decayed weights would otherwise slow plain torch down
    with threadpool_limits(1):
        main(sys.argv[1:])
