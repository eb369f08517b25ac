"""Train each paper's base model in plain torch with dense Adam, as a check on simrec's conversion of its settings.

python analysis/plain_torch.py           FM on ML-1M
python analysis/plain_torch.py FOLDER    BPR on a given split with a `group` column
"""

import sys
from dataclasses import dataclass

import numpy as np
import torch
from paper_data import ML_1M, given_split
from torch.nn import functional

from simrec.data import Dataset, Events, load_dataset
from simrec.metrics import Popularity, ServedLists, measure
from simrec.models.factor.negatives import NegativeSampler
from simrec.ranking import Candidates, Query, top_items

EPOCHS = 20  # both have levelled off by then


@dataclass(frozen=True, kw_only=True)
class Paper:
    """A paper's base model, at its authors' settings."""

    is_fm: bool
    dim: int
    learning_rate: float
    weight_decay: float
    negatives: int
    batch_size: int
    k: int


FM = Paper(is_fm=True, dim=64, learning_rate=0.001, weight_decay=1e-5, negatives=4, batch_size=512, k=10)
BPR = Paper(is_fm=False, dim=20, learning_rate=0.01, weight_decay=0.1, negatives=5, batch_size=1024, k=15)


def examples_of(train: Events, negatives: np.ndarray, is_fm: bool) -> torch.Tensor:
    """Return 3 x examples: the user, the item, and then FM's label or BPR's negative item."""
    if is_fm:
        columns = [(train.users, train.items, np.ones(len(train), int))]
        columns += [(train.users, items, np.zeros(len(train), int)) for items in negatives.T]
    else:
        columns = [(train.users, train.items, items) for items in negatives.T]
    return torch.tensor(np.concatenate(columns, axis=1)).long()


def trained_scores(train: Events, paper: Paper) -> np.ndarray:
    """Train the paper's model, and return its scores as users x items."""
    rng = np.random.default_rng(0)
    train = train[train.order_by_user()]
    n_users = train.n_users
    sampler = NegativeSampler(Candidates.unconsumed(train), np.ones(train.n_items))
    vectors = torch.nn.Parameter(0.03 * torch.randn(n_users + train.n_items, paper.dim))
    biases = torch.nn.Parameter(torch.zeros(len(vectors)))
    bias = torch.nn.Parameter(torch.zeros(1))
    parameters = [vectors, biases, bias]
    optimiser = torch.optim.Adam(parameters, lr=paper.learning_rate, weight_decay=paper.weight_decay, fused=True)

    def score(users: torch.Tensor, items: torch.Tensor) -> torch.Tensor:
        rows = n_users + items
        products = torch.linalg.vecdot(vectors[users], vectors[rows])
        return products + (biases[users] + biases[rows] + bias) if paper.is_fm else products

    def loss(batch: torch.Tensor) -> torch.Tensor:
        if paper.is_fm:
            users, items, labels = batch
            return functional.binary_cross_entropy_with_logits(score(users, items), labels.float())
        users, items, negatives = batch
        return functional.softplus(score(users, negatives) - score(users, items)).sum()

    for _ in range(EPOCHS):
        examples = examples_of(train, sampler.draw(train.users, paper.negatives, rng), paper.is_fm)
        shuffled = examples[:, torch.randperm(examples.shape[1])]
        for batch in shuffled.split(paper.batch_size, dim=1):
            optimiser.zero_grad()
            loss(batch).backward()
            optimiser.step()
    return (vectors[:n_users] @ vectors[n_users:].T + biases[n_users:]).detach().numpy()


def metrics_on_test_events(scores: np.ndarray, dataset: Dataset, k: int) -> dict[str, float]:
    """Return the metrics of the top k. As in both papers, only the training items are hidden."""
    split = dataset.split
    users = split.listed_users
    query = Query(users, Candidates.unconsumed(split.train)[users])
    lists = ServedLists(
        items=top_items(lambda block: scores[block.users], query, k).items,
        wanted=split.test.pairs()[users],
        candidates=query.candidates,
        popularity=Popularity.of(split.train),
        groups=dataset.groups,
    )
    return measure(lists, "validation")  # the metrics of this stage need nothing but the lists


def main(folder: str | None = None) -> None:
    paper = BPR if folder else FM
    dataset = load_dataset(given_split(folder) if folder else ML_1M)
    values = metrics_on_test_events(trained_scores(dataset.split.train, paper), dataset, paper.k)
    print(", ".join(f"{name} {value:.4f}" for name, value in values.items()))


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    main(*sys.argv[1:])
