"""Measure how well `fm` ranks a fifth of ML-1M's films when all of their events are withheld from training.

python analysis/cold_items.py

Each user's ranking is of the withheld films alone. The AUC is the probability that one which they liked is above one
which they did not, averaged over users.
"""

import numpy as np
from paper_data import ML_1M
from scipy.stats import rankdata

from simrec.data import Dataset, load_dataset
from simrec.models import FMSettings, Training
from simrec.ranking import Candidates, Holdout, Query


def mean_auc(scores: np.ndarray, liked: np.ndarray) -> float:
    """Return the mean AUC of the rows. Both arrays are users x items, and every user likes something."""
    n_liked = liked.sum(axis=1)
    n_others = liked.shape[1] - n_liked
    rank_sums = (rankdata(scores, axis=1) * liked).sum(axis=1)
    n_pairs_won = rank_sums - n_liked * (n_liked + 1) / 2
    return float(np.mean(n_pairs_won / (n_liked * n_others)))


def cold_auc(dataset: Dataset, settings: FMSettings, seed: int) -> float:
    """Train without a random fifth of the items, and return the AUC on those."""
    rng = np.random.default_rng(seed)
    split = dataset.split
    is_cold = rng.random(dataset.events.n_items) < 0.2
    train = split.train[~is_cold[split.train.items]]
    valid = split.valid[~is_cold[split.valid.items]]
    validation = Holdout.of(valid, Candidates.unconsumed(train), 10)
    model = settings.build()
    model.fit(Training(train, dataset.groups, rng, validation, dataset.features))

    liked = dataset.events.pairs().toarray()[:, is_cold]
    users = np.flatnonzero(liked.any(axis=1))
    scores = model.score(Query.for_users(users, train.n_items))
    return mean_auc(scores[:, is_cold], liked[users])


def main() -> None:
    dataset = load_dataset(ML_1M, item_features=["genres"])
    for features in ((), ("genres",)):
        aucs = [cold_auc(dataset, FMSettings(item_features=features), seed) for seed in (1, 2, 3)]
        print(f"item_features {list(features)}: AUC {np.mean(aucs):.3f} ({min(aucs):.3f} to {max(aucs):.3f})")


if __name__ == "__main__":
    main()
