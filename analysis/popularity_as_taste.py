"""Estimate world.popularity_as_taste from a log, and from ratings of items that were shown at random.

python analysis/popularity_as_taste.py FOLDER                 Coat (Schnabel et al.): train.ascii and test.ascii
python analysis/popularity_as_taste.py CHOSEN.csv RANDOM.csv  columns user, item and rating

Under random exposure, liking rises with an item's logged popularity at some elasticity. Agents fitted to the log
have such an elasticity too, which grows with the setting. The estimate is the setting at which the two agree.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from simrec.audience import WorldSettings, fit_tastes
from simrec.data import FRAME, DataSettings, load_dataset

SETTINGS, RESAMPLES = np.linspace(-0.5, 1.5, 21), 200


def coat(path: Path) -> pd.DataFrame:
    ratings = np.loadtxt(path)
    users, items = np.nonzero(ratings)
    return pd.DataFrame({"user": users, "item": items, "rating": ratings[users, items]}).astype(
        {"user": str, "item": str}
    )


def elasticity(log_counts: np.ndarray, liked: np.ndarray, shown: np.ndarray) -> float:
    """Of a Poisson regression of each item's likes on its logged count, given how often it was shown."""

    def loss(slope: float) -> float:
        return liked.sum() * np.log(shown @ np.exp(slope * log_counts)) - slope * liked @ log_counts

    return minimize_scalar(loss, bounds=(-3, 3)).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--liked", type=float, default=4, help="the least rating of a liked item")
    parser.add_argument("--logged", type=float, help="the least rating of an event of the log; by default all count")
    options = parser.parse_args()
    if len(options.paths) == 1:
        chosen, at_random = (coat(options.paths[0] / name) for name in ("train.ascii", "test.ascii"))
    else:
        chosen, at_random = (pd.read_csv(path, dtype={"user": str, "item": str}) for path in options.paths)
    dataset = load_dataset(DataSettings(source=FRAME, min_rating=options.logged), frames={"source": chosen})
    log, rng = dataset.events, np.random.default_rng(1)
    log_counts = np.log(log.item_counts())

    tastes = fit_tastes(log, WorldSettings(), rng)
    affinities = tastes.affinity.of(tastes.draw(np.tile(np.arange(log.n_users), 10), rng))
    demands = (softmax(affinities + context * tastes.item_biases, axis=1).sum(axis=0) for context in SETTINGS)
    of_agents = [elasticity(log_counts, demand, np.ones(log.n_items)) for demand in demands]

    items = pd.Index(dataset.item_ids).get_indexer(at_random["item"])
    users, liked = pd.factorize(at_random["user"])[0][items >= 0], (at_random["rating"] >= options.liked)[items >= 0]
    n_users, items = users.max() + 1, items[items >= 0]

    def measured(user_weights: np.ndarray) -> float:
        weights = user_weights[users]
        return elasticity(log_counts, *(np.bincount(items, each, log.n_items) for each in (weights * liked, weights)))

    resampled = [measured(rng.multinomial(n_users, np.full(n_users, 1 / n_users))) for _ in range(RESAMPLES)]
    found = [measured(np.ones(n_users)), *np.quantile(resampled, [0.025, 0.975])]
    print("Elasticity under random exposure: {:.2f} ({:.2f} to {:.2f}, resampling users)".format(*found))
    print(f"That of agents at 0.5: {np.interp(0.5, SETTINGS, of_agents):.2f}")
    print("popularity_as_taste: {:.2f} ({:.2f} to {:.2f})".format(*np.interp(found, of_agents, SETTINGS)))


if __name__ == "__main__":
    main()
