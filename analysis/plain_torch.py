"""Each paper's base model at its authors' settings, in plain torch with dense Adam, as a check on simrec's conversion.

python analysis/plain_torch.py           FM on ML-1M
python analysis/plain_torch.py FOLDER    BPR on a given split with a `group` column
"""

import sys

import numpy as np
import torch
from torch.nn import functional

from simrec.data import Dataset, DataSettings, load_dataset
from simrec.experiment.offline import judge_lists
from simrec.models.factor.negatives import NegativeSampler
from simrec.ranking import Candidates, top_items

EPOCHS = 20  # both have levelled off by then


def trained_scores(dataset: Dataset, is_fm: bool) -> np.ndarray:
    dim, rate, decay, n_negatives, batch_size = (64, 0.001, 1e-5, 4, 512) if is_fm else (20, 0.01, 0.1, 5, 1024)
    train, rng = dataset.split.train[np.argsort(dataset.split.train.users, kind="stable")], np.random.default_rng(0)
    sampler = NegativeSampler(Candidates.unconsumed(train), np.ones(train.n_items))
    vectors = torch.nn.Parameter(0.03 * torch.randn(train.n_users + train.n_items, dim))
    biases, bias = torch.nn.Parameter(torch.zeros(len(vectors))), torch.nn.Parameter(torch.zeros(1))
    optimiser = torch.optim.Adam([vectors, biases, bias], lr=rate, weight_decay=decay, fused=True)

    def score(users: torch.Tensor, items: torch.Tensor) -> torch.Tensor:
        rows = train.n_users + items
        return torch.linalg.vecdot(vectors[users], vectors[rows]) + (
            biases[users] + biases[rows] + bias if is_fm else 0
        )

    for _ in range(EPOCHS):
        negatives = sampler.draw(train.users, n_negatives, rng).T
        if is_fm:  # user, item, label
            columns = [
                (train.users, items, np.full(len(train), items is train.items)) for items in (train.items, *negatives)
            ]
        else:  # user, item, negative
            columns = [(train.users, train.items, items) for items in negatives]
        examples = torch.tensor(np.concatenate(columns, axis=1)).long()
        for users, items, third in examples[:, torch.randperm(examples.shape[1])].split(batch_size, dim=1):
            optimiser.zero_grad()
            if is_fm:
                functional.binary_cross_entropy_with_logits(score(users, items), third.float()).backward()
            else:
                functional.softplus(score(users, third) - score(users, items)).sum().backward()
            optimiser.step()
    return (vectors[: train.n_users] @ vectors[train.n_users :].T + biases[train.n_users :]).detach().numpy()


def main(folder: str | None = None) -> None:
    ml_1m = {"source": "ml-1m", "min_rating": 4, "min_item_events": 6, "min_user_events": 6}
    dataset = load_dataset(DataSettings(**({"source": folder, "groups": {"column": "group"}} if folder else ml_1m)))
    scores, split = trained_scores(dataset, is_fm=not folder), dataset.split
    unseen = Candidates.unconsumed(split.train)[split.listed_users]
    lists = top_items(scores.__getitem__, split.listed_users, unseen, 15 if folder else 10).items
    _, values = next(judge_lists(lists, split, unseen, dataset.groups, dataset.user_clusters, None))
    print(", ".join(f"{name} {value:.4f}" for name, value in values.items()))


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    main(*sys.argv[1:])
