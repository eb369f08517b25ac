"""Compare LightGCN and EASE with other implementations, and measure every built-in model's time and memory.

python analysis/model_speed.py [lightgcn] [ease] [rounding] [tail] [sizes]

All times are CPU time on one thread. `ease` needs the extras cornac and irspack, and `sizes` needs Linux.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil
import torch
from paper_data import ALL_OF_ML_1M
from synthetic_worlds import synthetic_log

from simrec.data import DataSettings, Events, Groups, load_dataset
from simrec.data.split import Split, at_random
from simrec.execution.executors import on_one_thread
from simrec.models import MODELS, ModelSettings, PluginModelSettings, Training, item_weights
from simrec.ranking import Candidates, History, Holdout, Query, Scorer, top_items
from simrec.ranking.hits import hits

TURNS = 3
LIGHTGCN_EPOCHS = 10
ML_1M_SIZE = np.array([6040, 3706, 1_000_209])  # users, items and events


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """Return the CPU seconds that a function takes, and its result."""
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def training_on(events: Events) -> Training:
    groups = Groups(("even", "odd"), np.arange(events.n_items)[:, None] % 2 == np.arange(2))
    return Training(events, groups, np.random.default_rng(0))


def holdout_of_test(split: Split, k: int) -> Holdout:
    known = split.train + split.valid
    return Holdout.of(split.test, Candidates.unconsumed(known), k, History.of(known))


def compile_kernels(settings: ModelSettings, events: Events) -> None:
    """Fit and score a corner of a log, so that compiling is not timed later."""
    corner = replace(events[(events.users < 200) & (events.items < 200)], n_users=200, n_items=200)
    model = settings.build()
    model.fit(training_on(corner))
    Holdout.of(corner, Candidates.unconsumed(corner), 10, History.of(corner)).hit_rate(model.score)


# LightGCN


class SymmetricProduct(torch.autograd.Function):
    """The product with a symmetric sparse matrix. Torch's own backward pass would transpose it in every step."""

    @staticmethod
    def forward(context: Any, graph: torch.Tensor, vectors: torch.Tensor) -> torch.Tensor:
        context.graph = graph
        return graph @ vectors

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, context.graph @ gradient


class TorchLightGCN:
    """LightGCN from the paper's equations, with autograd and torch's Adam. It shares only its settings with simrec."""

    def __init__(self, events: Events, settings: Any, product: Callable[..., torch.Tensor]) -> None:
        self.settings = settings
        self.product = product
        self.n_users = events.n_users
        self.users = torch.tensor(events.users).long()
        self.items = torch.tensor(events.items).long()
        self.consumed = torch.zeros(events.n_users, events.n_items, dtype=torch.bool)
        self.consumed[self.users, self.items] = True

        n_nodes = events.n_users + events.n_items
        edges = torch.stack([self.users, self.n_users + self.items])
        edges = torch.cat([edges, edges.flip(0)], dim=1)
        weights = edges[0].bincount()[edges].prod(dim=0) ** -0.5
        with warnings.catch_warnings(action="ignore"):  # that the CSR layout is in beta
            self.graph = torch.sparse_coo_tensor(edges, weights, (n_nodes, n_nodes)).to_sparse_csr()
        self.vectors = torch.nn.Parameter(0.01 * torch.randn(n_nodes, settings.dim))
        self.optimiser = torch.optim.Adam([self.vectors], lr=settings.learning_rate)

    def final_vectors(self) -> torch.Tensor:
        layers = [self.vectors]
        for _ in range(self.settings.layers):
            layers.append(self.product(self.graph, layers[-1]))
        return sum(layers) / len(layers)

    def negatives(self, users: torch.Tensor) -> torch.Tensor:
        n_items = self.consumed.shape[1]
        items = torch.randint(n_items, (len(users), self.settings.negatives))
        while (is_consumed := self.consumed[users[:, None], items]).any():
            items[is_consumed] = torch.randint(n_items, (int(is_consumed.sum()),))
        return items

    def epoch(self) -> None:
        for batch in torch.randperm(len(self.users)).split(self.settings.batch_size):
            users = self.users[batch]
            items = torch.cat([self.items[batch, None], self.negatives(users)], dim=1)
            final = self.final_vectors()
            item_rows = torch.nn.functional.embedding(self.n_users + items, final)
            scores = (final.index_select(0, users)[:, None] * item_rows).sum(dim=-1)
            loss = torch.nn.functional.softplus(scores[:, 1:] - scores[:, :1]).sum()
            penalty = self.settings.l2 / 2 * self.vectors.square().sum() * len(batch) / len(self.users)
            self.optimiser.zero_grad()
            (loss + penalty).backward()
            self.optimiser.step()

    def scorer(self) -> Scorer:
        final = self.final_vectors().detach().numpy()
        return lambda query: final[query.users] @ final[self.n_users :].T


def recall(scorer: Scorer, test: Holdout) -> float:
    found = hits(top_items(scorer, test.query, test.k).items, test.wanted).sum(axis=1)
    return float(np.mean(found / test.wanted.sum(axis=1)))


def compare_lightgcn() -> None:
    """Train each implementation for an epoch in turn. A random split has enough test events to tell them apart."""
    split = at_random(load_dataset(ALL_OF_ML_1M).events, np.random.default_rng(0))
    settings = MODELS["lightgcn"](epochs=1, batch_size=len(split.train) // 32 + 1)
    compile_kernels(settings, split.train)
    torch.manual_seed(0)
    peers = {
        "plain torch": TorchLightGCN(split.train, settings, torch.sparse.mm),
        "torch with its own backward pass": TorchLightGCN(split.train, settings, SymmetricProduct.apply),
    }
    training = training_on(split.train)
    model = settings.build()
    model.reset(training)
    model.grow(training)
    epochs = {"simrec": partial(next, model.run_epochs(training, LIGHTGCN_EPOCHS))}
    epochs |= {name: peer.epoch for name, peer in peers.items()}
    seconds = np.array([[timed(epoch)[0] for epoch in epochs.values()] for _ in range(LIGHTGCN_EPOCHS)])
    scorers = [model.score, *(peer.scorer() for peer in peers.values())]
    test = holdout_of_test(split, 20)
    for name, scorer, total in zip(epochs, scorers, seconds.sum(axis=0), strict=True):
        print(f"{name}: recall@20 {recall(scorer, test):.4f}, {total:.1f} s, {total / seconds[:, 0].sum():.1f} times")


# The closed forms


def hit_rate_in_one_call(scorer: Scorer, test: Holdout) -> float:
    """Score all users at once. irspack converts its weights in every call, so blocks of users would slow it down."""
    scores = scorer(test.query)
    return test.hit_rate(lambda block: scores[np.searchsorted(test.query.users, block.users)])


def compare_ease() -> None:
    """Fit each implementation in turn, and measure its hit rate with simrec's evaluation."""
    split = load_dataset(ALL_OF_ML_1M).split
    test = holdout_of_test(split, 10)
    rivals = [
        MODELS["ease"](l2=250),
        PluginModelSettings(name="irspack.DenseSLIMRecommender", reg=250),
        PluginModelSettings(name="cornac.models.EASE", lamb=250, posB=False),
    ]
    for settings in rivals:
        compile_kernels(settings, split.train)

    def fit_and_evaluate(settings: ModelSettings) -> tuple[float, float, float]:
        model = settings.build()
        fitting, _ = timed(partial(model.fit, training_on(split.train)))
        if isinstance(settings, PluginModelSettings):
            return fitting, *timed(partial(hit_rate_in_one_call, model.score, test))
        return fitting, *timed(partial(test.hit_rate, model.score))

    turns = np.array([[fit_and_evaluate(settings) for settings in rivals] for _ in range(TURNS)])
    totals = turns[..., :2].sum(axis=-1)
    for settings, medians, ratios in zip(rivals, np.median(turns, axis=0), totals.T / totals[:, 0], strict=True):
        fitting, evaluating, hit_rate = medians
        spread = f"{np.median(ratios):.1f} times ({ratios.min():.1f} to {ratios.max():.1f})"
        print(f"{settings.name}: HR@10 {hit_rate:.4f}, fit {fitting:.2f} s, evaluation {evaluating:.2f} s, {spread}")


def measure_rounding() -> None:
    """Compare solving in float32 with solving in float64. EASE's `l2` of 9 is about the least that gets float32."""
    split = load_dataset(ALL_OF_ML_1M).split
    query = holdout_of_test(split, 10).query
    for settings in (MODELS["ease"](), MODELS["ease"](l2=9), MODELS["next-item"]()):
        compile_kernels(settings, split.train)
        usual = settings.build()
        exact = settings.build()
        seconds, _ = timed(partial(usual.fit, training_on(split.train)))
        with patch.object(item_weights.ItemWeightSettings, "float_type", return_value=np.float64):
            exact.fit(training_on(split.train))
        scores = exact.score(query)
        error = np.abs(usual.score(query) - scores).max() / scores.max()
        n_changed = (top_ten(usual.score, query) != top_ten(exact.score, query)).any(axis=1).sum()
        print(f"{settings.name}, l2 {settings.l2:g}: fit {seconds:.1f} s, error {error:.0e}, {n_changed} lists change")


def measure_tail() -> None:
    """Compare solving for every item with solving for the top tenth, as a catalogue of 100,000 items is by default."""
    for log in (DataSettings(source="movietweetings-100k"), ALL_OF_ML_1M):
        split = load_dataset(log).split
        test = holdout_of_test(split, 10)
        for name in ("ease", "next-item"):
            models = [MODELS[name](top_items=top).build() for top in (None, split.train.n_items // 10)]
            for model in models:
                model.fit(training_on(split.train))
            exact, rough = (top_ten(model.score, test.query) for model in models)
            hit_rates = " and ".join(f"{test.hit_rate(model.score):.4f}" for model in models)
            print(
                f"{log.source}, {name}: HR@10 {hit_rates}, {len(np.unique(exact))} and {len(np.unique(rough))} items "
                f"listed, {(exact[:, :, None] == rough[:, None]).any(axis=2).mean():.0%} of the listed items agree"
            )


def top_ten(scorer: Scorer, query: Query) -> np.ndarray:
    return top_items(scorer, query, 10).items


# Every model


def fit_once(name: str, log_file: Path) -> str:
    """Return the time of one epoch or one closed-form fit, and the memory that it adds. It needs a new process."""
    shortest = {"epochs": 1, "debias_epochs": 1}
    settings = MODELS[name](**{key: value for key, value in shortest.items() if key in MODELS[name].model_fields})
    with np.load(log_file) as log:
        events = Events(log["users"], log["items"], *log["size"][:2].tolist(), log["times"])
    compile_kernels(settings, events)
    before = psutil.Process().memory_info().rss
    Path("/proc/self/clear_refs").write_text("5", "ascii")  # which resets the peak
    seconds, _ = timed(partial(settings.build().fit, training_on(events)))
    added = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    least = settings.least_bytes(events.n_users, events.n_items, len(events))
    return f"{name}: {seconds:.2f} s, {added / 1e6:.0f} MB (least_bytes {least / 1e6:.0f} MB)"


def measure_sizes() -> None:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["simrec.models", "simrec.execution", "simrec.experiment"])
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        log_file = Path(folder) / "log.npz"
        for size in (ML_1M_SIZE, 10 * ML_1M_SIZE):
            print("Synthetic: {:,} users, {:,} items, {:,} events".format(*size))
            log = synthetic_log(*size).sort_values("time")
            times = (log["time"] - log["time"].min()).dt.total_seconds()
            np.savez(log_file, users=log["user"], items=log["item"] % size[1], times=times, size=size)
            for name in MODELS:
                print(pool.submit(on_one_thread, partial(fit_once, name, log_file)).result(), flush=True)


STUDIES = {
    "lightgcn": compare_lightgcn,
    "ease": compare_ease,
    "rounding": measure_rounding,
    "tail": measure_tail,
    "sizes": measure_sizes,
}

if __name__ == "__main__":
    for study in sys.argv[1:] or STUDIES:
        on_one_thread(STUDIES[study])
