"""How well `fm` ranks a fifth of ML-1M's films when all of their events are withheld from training.

python analysis/cold_items.py

Each user's ranking is of the withheld films alone. The AUC is the chance that one which they liked is above one
which they did not, averaged over users.
"""

import numpy as np
from scipy.stats import rankdata

from simrec.data import Dataset, DataSettings, load_dataset
from simrec.models import FMSettings, Training
from simrec.ranking import Candidates, Holdout


def cold_auc(dataset: Dataset, settings: FMSettings, seed: int) -> float:
    rng, split = np.random.default_rng(seed), dataset.split
    cold = rng.random(dataset.events.n_items) < 0.2
    train, valid = (events[~cold[events.items]] for events in (split.train, split.valid))
    model = settings.build()
    model.fit(
        Training(train, dataset.groups, rng, Holdout.of(valid, Candidates.unconsumed(train), 10), dataset.features)
    )

    liked = dataset.events.pairs().toarray()[:, cold]
    users = np.flatnonzero(liked.any(axis=1))
    liked, ranks = liked[users], rankdata(model.score(users)[:, cold], axis=1)
    n_liked = liked.sum(axis=1)
    wins = (ranks * liked).sum(axis=1) - n_liked * (n_liked + 1) / 2
    return float(np.mean(wins / (n_liked * (cold.sum() - n_liked))))


if __name__ == "__main__":
    data = DataSettings(source="ml-1m", min_rating=4, min_item_events=6, min_user_events=6)
    ml_1m = load_dataset(data, item_features=["genres"])
    for features in ((), ("genres",)):
        aucs = [cold_auc(ml_1m, FMSettings(item_features=features), seed) for seed in (1, 2, 3)]
        print(f"item_features {list(features)}: AUC {np.mean(aucs):.3f} ({min(aucs):.3f} to {max(aucs):.3f})")
