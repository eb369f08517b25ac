"""Time simrec beside its peers, in turns and on one thread each. It prints their time over simrec's.

python analysis/benchmark.py [round] [sardine] [recsim_ng] [epoch] [bpr] [top]

The first three install T-RECS, SARDINE and RecSim NG into .venv-peers, and need Python 3.11. SARDINE and RecSim NG are
timed on a synthetic log, and the others on ML-1M.
"""

import copy
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from implicit.als import AlternatingLeastSquares
from implicit.bpr import BayesianPersonalizedRanking
from paper_data import ALL_OF_ML_1M, ML_1M
from peer_process import running
from scipy import sparse
from synthetic_worlds import started, synthetic_dataset
from threadpoolctl import threadpool_limits

from simrec.audience import AudienceSettings
from simrec.data import Events, load_dataset
from simrec.models import MODELS, Training
from simrec.ranking import Candidates, Holdout, Query, Scorer, top_items
from simrec.simulation import Replicate, advance

TURNS = 3
DIM = 64
IMPLICIT_EPOCHS = 150
VISITORS = 10_000
VISITED_ITEMS = 1000
SARDINE_VISITS = 5000


class Turn(NamedTuple):
    """The time that a peer and simrec took for the same work."""

    label: str
    peer_seconds: float
    own_seconds: float


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def training_and_test() -> tuple[Training, Holdout]:
    """Return the paper's training events, with their validation events, and its test events."""
    dataset = load_dataset(ML_1M)
    split = dataset.split
    validation = Holdout.of(split.valid, Candidates.unconsumed(split.train), 10)
    test = Holdout.of(split.test, Candidates.unconsumed(split.train + split.valid), 10)
    return Training(split.train, dataset.groups, np.random.default_rng(0), validation), test


def scorer_of(implicit_model: Any) -> Scorer:
    return lambda query: implicit_model.user_factors[query.users] @ implicit_model.item_factors.T


def with_visits(replicate: Replicate, n_each: float) -> Replicate:
    """Return the replicate in which every agent makes so many visits a round, on average."""
    audience = replicate.audience
    return replace(replicate, audience=replace(audience, visit_rates=np.full(len(audience.visit_rates), float(n_each))))


def time_rounds() -> Iterator[Turn]:
    """Both sides train a factor model on all ratings, list ten items for every user, and let each choose once."""
    dataset = load_dataset(ALL_OF_ML_1M)
    replicate, state, policy = started(dataset, {"model": {"name": "fm", "dim": DIM, "epochs": 2}}, turnover=0.0)
    replicate = with_visits(replicate, 1)
    advance(state, replicate, {1: policy}, until=2)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        log_file = Path(folder) / "log.npy"
        np.save(log_file, [dataset.events.users, dataset.events.items])
        step = stack.enter_context(running("trecs", log_file, DIM))
        step(1)  # compiles its kernels
        for _ in range(TURNS):
            for sweeps, label in ((20, "its default 20 sweeps"), (2, "2 sweeps")):
                peer_seconds = step(sweeps)
                three_rounds = partial(advance, copy.deepcopy(state), replicate, {1: policy}, until=5)
                yield Turn(f"a round, against T-RECS with {label}", peer_seconds, seconds(three_rounds) / 3)


def timed_round(model: dict[str, Any], n_visits_each: int, **world: object) -> Callable[[], float]:
    """Return a function that runs a whole round of default agents, and returns the seconds of a visit."""
    dataset = synthetic_dataset(VISITORS, VISITED_ITEMS, 15 * VISITORS)
    defaults = {"tastes": "combined", "affinity_as_taste": AudienceSettings().affinity_as_taste}
    replicate, state, policy = started(dataset, {"model": model}, **defaults, **world)
    advance(state, replicate, {1: policy}, until=2)
    replicate = with_visits(replicate, n_visits_each)

    def seconds_of_a_visit() -> float:
        own_state = copy.deepcopy(state)
        start = time.perf_counter()
        (result,) = advance(own_state, replicate, {1: policy}, until=3)
        return (time.perf_counter() - start) / result.visits.sum()

    return seconds_of_a_visit


def time_sardine() -> Iterator[Turn]:
    """Both sides have 1,000 items and lists of ten. An episode of SARDINE is 100 visits, and allows repeats."""
    rounds = {n_each: timed_round({"name": "mostpop"}, n_each, repeats=True) for n_each in (3, 100)}
    with running("sardine") as step:
        for _ in range(2 * TURNS):
            for n_each, own_visit in rounds.items():
                label = f"a visit, against SARDINE, with {n_each} for each agent in a round"
                yield Turn(label, step(SARDINE_VISITS) / SARDINE_VISITS, own_visit())


def time_recsim_ng() -> Iterator[Turn]:
    """Both sides have the same numbers of users, items and dimensions, and of visits for each user."""
    n_each, dim = 10, 16
    rounds = {
        "personal": timed_round({"name": "fm", "dim": dim}, n_each),
        "fixed": timed_round({"name": "mostpop"}, n_each, repeats=True),
    }
    with running("recsim_ng", VISITORS, VISITED_ITEMS, dim, n_each) as step:
        for _ in range(2 * TURNS):
            for lists, own_visit in rounds.items():
                label = f"a visit, against RecSim NG, with {lists} lists"
                yield Turn(label, step(lists) / (VISITORS * n_each), own_visit())


def plain_torch_epoch(train: Events) -> Callable[[], None]:
    """Return a function that trains an FM in plain torch for an epoch.

    It has 64 dimensions, Adam at 0.001, weight decay 1e-5, batches of 512, and 4 negatives for each positive.
    It is timed generously: there is no data loader, and negatives are not checked against the user's history.
    """
    vectors = torch.nn.Embedding(train.n_users + train.n_items, DIM)
    biases = torch.nn.Embedding(train.n_users + train.n_items, 1)
    bias = torch.nn.Parameter(torch.zeros(1))
    torch.nn.init.xavier_uniform_(vectors.weight)
    torch.nn.init.zeros_(biases.weight)
    optimiser = torch.optim.Adam([vectors.weight, biases.weight, bias], lr=0.001, weight_decay=1e-5)
    users = torch.tensor(train.users).long().repeat(5)
    positives = torch.tensor(train.items).long()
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


def time_epochs() -> Iterator[Turn]:
    """Both sides train an FM for an epoch."""
    training, test = training_and_test()
    plain_epoch = plain_torch_epoch(training.events)
    model = MODELS["fm"]().build()
    model.fit(training)
    print(f"fm's test HR is {test.hit_rate(model.score):.4f}")
    for _ in range(TURNS):
        peer_seconds = seconds(plain_epoch)
        own_seconds = seconds(lambda: model.update(training, 10)) / 10
        yield Turn("an fm epoch, against plain torch", peer_seconds, own_seconds)


class Progress(NamedTuple):
    """How far a model has come after some seconds of training."""

    validation_hit_rate: float
    test_hit_rate: float
    seconds: float

    def merit(self) -> tuple[float, float]:
        """Return a key by which a higher validation hit rate is better, and then less time."""
        return self.validation_hit_rate, -self.seconds


def best_of_implicit_bpr(settings: dict[str, float], seed: int, training: Training, test: Holdout) -> Progress:
    """Train implicit's BPR, measure it after every fifth epoch, and return its best point."""
    model = BayesianPersonalizedRanking(**settings, iterations=IMPLICIT_EPOCHS, num_threads=1, random_state=seed)
    score = scorer_of(model)
    epoch_seconds = []
    points = []

    def after_epoch(epoch: int, elapsed: float, *_: object) -> None:
        epoch_seconds.append(elapsed)
        if epoch % 5 == 4:
            points.append(Progress(training.validation.hit_rate(score), test.hit_rate(score), sum(epoch_seconds)))

    model.fit(sparse.csr_matrix(training.matrix), show_progress=False, callback=after_epoch)
    return max(points, key=Progress.merit)


def own_bpr_until(hit_rate: float, seed: int, training: Training, test: Holdout) -> Progress:
    """Train simrec's BPR until it reaches that validation hit rate."""
    training = replace(training, rng=np.random.default_rng(seed))
    model = MODELS["bpr"]().build()
    model.reset(training)
    model.grow(training)
    epochs = model.run_epochs(training, 1000)
    total = 0.0
    while training.validation.hit_rate(model.score) < hit_rate:
        total += seconds(lambda: next(epochs))
    return Progress(training.validation.hit_rate(model.score), test.hit_rate(model.score), total)


def time_bpr() -> Iterator[Turn]:
    """Both sides train until the validation hit rate reaches implicit's best. Measuring it is not timed."""
    training, test = training_and_test()
    grid = [
        {"factors": DIM, "learning_rate": rate, "regularization": l2} for rate in (0.01, 0.05) for l2 in (0.002, 0.01)
    ]
    settings = max(grid, key=lambda each: best_of_implicit_bpr(each, 0, training, test).merit())
    for seed in range(1, TURNS + 1):
        peer = best_of_implicit_bpr(settings, seed, training, test)
        own = own_bpr_until(peer.validation_hit_rate, seed, training, test)
        print(
            f"{settings}: validation HR {peer.validation_hit_rate:.4f}; "
            f"test {peer.test_hit_rate:.4f}, and simrec's {own.test_hit_rate:.4f}"
        )
        yield Turn("bpr to implicit's best HR", peer.seconds, own.seconds)


def time_top_items() -> Iterator[Turn]:
    """Both sides rank with the same factors, and hide the training items."""
    training, _ = training_and_test()
    counts = sparse.csr_matrix(training.matrix)
    model = AlternatingLeastSquares(factors=DIM, iterations=3, num_threads=1, random_state=0)
    model.fit(counts, show_progress=False)
    query = Query(np.arange(training.events.n_users), Candidates.unconsumed(training.events))

    def peer_lists() -> np.ndarray:
        return model.recommend(query.users, counts, N=100)[0]

    def own_lists() -> np.ndarray:
        return top_items(scorer_of(model), query, 100).items

    assert (peer_lists() == own_lists()).mean() > 0.999
    for _ in range(3 * TURNS):
        yield Turn("the top 100 for all users, against implicit", seconds(peer_lists), seconds(own_lists))


def print_ratios(turns: Iterator[Turn]) -> None:
    """Print the median and the range of each comparison."""
    times = defaultdict(list)
    for turn in turns:
        times[turn.label].append((turn.peer_seconds, turn.own_seconds))
    for label, pairs in times.items():
        peer, own = np.transpose(pairs)
        ratios = peer / own
        spread = f"{np.median(ratios):.1f} ({ratios.min():.1f} to {ratios.max():.1f})"
        print(f"{label}: {spread}; {np.median(peer):.3g} s against {np.median(own):.3g} s", flush=True)


BENCHMARKS = {
    "round": time_rounds,
    "sardine": time_sardine,
    "recsim_ng": time_recsim_ng,
    "epoch": time_epochs,
    "bpr": time_bpr,
    "top": time_top_items,
}

if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # decayed weights would otherwise slow plain torch down
    with threadpool_limits(1):
        for name in sys.argv[1:] or BENCHMARKS:
            print_ratios(BENCHMARKS[name]())
