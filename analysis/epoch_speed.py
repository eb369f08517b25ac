"""Time an epoch of simrec's `fm` beside plain torch at the paper's settings, on ML-1M and one thread.

python analysis/epoch_speed.py
"""

import statistics
import time
from collections.abc import Callable

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from simrec.data import Dataset, DataSettings, load_dataset
from simrec.models import FMSettings, Training

TURNS = 3
EPOCHS_A_TURN = 10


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


def seconds(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    dataset = load_dataset(DataSettings(source="ml-1m", min_rating=4, min_item_events=6, min_user_events=6))
    training = Training(dataset.split.train, dataset.groups, np.random.default_rng(0))
    model = FMSettings(epochs=1).build()
    model.fit(training)  # compiles the kernels
    plain = plain_torch_epoch(dataset)
    ratios = []
    for _ in range(TURNS):
        theirs = seconds(plain)
        ours = seconds(lambda: model.update(training, EPOCHS_A_TURN)) / EPOCHS_A_TURN
        ratios.append(theirs / ours)
        print(f"plain torch {theirs:.2f} s, simrec {ours:.3f} s, ratio {ratios[-1]:.1f}")
    print(f"median ratio {statistics.median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})")


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # decayed weights would otherwise slow plain torch down
    with threadpool_limits(1):
        main()
