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

from simrec.audience import AudienceSettings, fit_tastes
from simrec.data import FRAME, Dataset, DataSettings, Events, load_dataset

SETTINGS = np.linspace(-0.5, 1.5, 21)
RESAMPLES = 200
AGENTS_PER_USER = 10
ID_TYPES = {"user": str, "item": str}


def read_coat(path: Path) -> pd.DataFrame:
    """Read a users x items matrix, in which 0 stands for no rating."""
    ratings = np.loadtxt(path, encoding="utf-8")
    users, items = np.nonzero(ratings)
    return pd.DataFrame({"user": users, "item": items, "rating": ratings[users, items]}).astype(ID_TYPES)


def read_ratings(paths: list[Path]) -> list[pd.DataFrame]:
    """Return the ratings of the items that users chose, and those of the items that were shown at random."""
    if len(paths) == 1:
        return [read_coat(paths[0] / name) for name in ("train.ascii", "test.ascii")]
    return [pd.read_csv(path, dtype=ID_TYPES, encoding="utf-8") for path in paths]


def elasticity(log: Events, n_liked: np.ndarray, n_shown: np.ndarray) -> float:
    """Return the coefficient of a Poisson regression of each item's likes on the logarithm of its count in the log."""
    log_counts = np.log(log.item_counts())

    def loss(coefficient: float) -> float:
        return n_liked.sum() * np.log(n_shown @ np.exp(coefficient * log_counts)) - coefficient * n_liked @ log_counts

    return minimize_scalar(loss, bounds=(-3, 3)).x


def elasticities_of_agents(log: Events, rng: np.random.Generator) -> list[float]:
    """Return the elasticity of agents who are fitted to the log, at each of the SETTINGS."""
    tastes = fit_tastes(log, AudienceSettings(), rng)
    agents = tastes.draw(np.tile(np.arange(log.n_users), AGENTS_PER_USER), rng)
    affinities = tastes.affinity.of(agents)
    demands = (softmax(affinities + setting * tastes.item_biases, axis=1).sum(axis=0) for setting in SETTINGS)
    return [elasticity(log, demand, np.ones(log.n_items)) for demand in demands]


def measured_elasticity(
    dataset: Dataset, at_random: pd.DataFrame, least_liked: float, rng: np.random.Generator
) -> list[float]:
    """Return the elasticity under random exposure, and the two ends of its 95% interval from resampling users."""
    log = dataset.events
    items = pd.Index(dataset.item_ids).get_indexer(at_random["item"])
    is_logged = items >= 0
    items = items[is_logged]
    users = pd.factorize(at_random["user"])[0][is_logged]
    is_liked = at_random["rating"].to_numpy()[is_logged] >= least_liked
    n_users = users.max() + 1

    def with_weights(user_weights: np.ndarray) -> float:
        weights = user_weights[users]
        n_liked = np.bincount(items, weights * is_liked, log.n_items)
        n_shown = np.bincount(items, weights, log.n_items)
        return elasticity(log, n_liked, n_shown)

    resampled = [with_weights(rng.multinomial(n_users, np.full(n_users, 1 / n_users))) for _ in range(RESAMPLES)]
    return [with_weights(np.ones(n_users)), *np.quantile(resampled, [0.025, 0.975])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--liked", type=float, default=4, help="the least rating of a liked item")
    parser.add_argument("--logged", type=float, help="the least rating of an event of the log; by default all count")
    options = parser.parse_args()
    chosen, at_random = read_ratings(options.paths)
    data = DataSettings(source=FRAME, order="rows", min_rating=options.logged)
    dataset = load_dataset(data, frames={"source": chosen})

    rng = np.random.default_rng(1)
    of_agents = elasticities_of_agents(dataset.events, rng)
    measured = measured_elasticity(dataset, at_random, options.liked, rng)
    print("Elasticity under random exposure: {:.2f} ({:.2f} to {:.2f}, resampling users)".format(*measured))
    print(f"That of agents at 0.5: {np.interp(0.5, SETTINGS, of_agents):.2f}")
    print("popularity_as_taste: {:.2f} ({:.2f} to {:.2f})".format(*np.interp(measured, of_agents, SETTINGS)))


if __name__ == "__main__":
    main()
