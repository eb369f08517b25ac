"""Predict a real feedback loop: the worlds of MusicLab in which songs were ranked by their downloads so far.

python analysis/musiclab.py DOWNLOADS.csv    with the columns user, item, experiment, world and condition

Each prediction starts from the downloads of the same experiment's independent condition. What a predictor does not know
is fitted on experiment 2, and then applied to experiments 3 and 4. The predictors are:

- simrec, whose position discount and `popularity_as_taste` are fitted to the Gini, the top-10 share and the distance
  between the worlds;
- an urn with one parameter.
"""

import sys
import tempfile
from collections.abc import Callable
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
from scipy.interpolate import interpn

import simrec

N_ROUNDS = 40  # the charts are updated so many times
N_WORLDS = 32
DISCOUNTS = (1.0, 1.5, 2.0, 2.5)
POPULARITY_AS_TASTE = (0.3, 0.6, 1.0)
POWERS = tuple(np.arange(0, 1.51, 0.05).round(2))


class Experiment(NamedTuple):
    """Its counts have an entry for each song, in the order of their ids."""

    independent: pd.DataFrame
    """The downloads of the people who saw the songs in a random order."""
    ranked: np.ndarray
    """Worlds x songs: the downloads where the songs were ranked."""
    charts: np.ndarray
    """The downloads that those worlds began with."""


class Charts:
    """Songs are ranked by their downloads in this world, in which those of the starting log do not count."""

    personal = False

    def __init__(self, n_logged: int, before: str) -> None:
        self.n_logged = n_logged
        self.before = np.array(before.split(), float)

    def fit(self, training: simrec.Training) -> None:
        events = training.events
        own = np.bincount(events.items[events.times >= self.n_logged - 1], minlength=events.n_items)
        self.scores = self.before + own + training.rng.random(events.n_items) / 2

    def score(self, users: np.ndarray) -> np.ndarray:
        return np.tile(self.scores, (len(users), 1))


def read_experiments(path: Path) -> dict[int, Experiment]:
    downloads = pd.read_csv(path, encoding="utf-8")
    downloads["item"] = pd.factorize(downloads["item"], sort=True)[0]
    ranked = downloads.query("condition == 'ranked_by_popularity'")
    counts = pd.crosstab([ranked["experiment"], ranked["world"]], ranked["item"])
    independent = downloads.query("condition == 'independent'")
    return {
        number: Experiment(
            independent.loc[independent["experiment"] == number, ["user", "item"]],
            counts.loc[number].to_numpy(),
            counts.loc[3, 1].to_numpy() * (number == 4),  # experiment 4 went on from the first world of experiment 3
        )
        for number in (2, 3, 4)
    }


def by_simrec(experiment: Experiment, popularity_as_taste: float, discount: float) -> np.ndarray:
    """Return worlds x songs. Every song is in the list, so nobody browses."""
    n_logged = len(experiment.independent.drop_duplicates())
    n_songs = len(experiment.charts)
    charts = {"name": "musiclab.Charts", "n_logged": n_logged, "before": " ".join(map(str, experiment.charts))}
    scenario = {
        "plugin_folder": str(Path(__file__).parent),
        "data": {"order": "rows"},
        "policies": {"charts": {"model": charts}},
        "world": {
            "popularity_as_taste": popularity_as_taste,
            "affinity_as_taste": 1,
            "position_discount": discount,
            "list_share": 0.99,
            "turnover": 1,  # people came once
            "volume": float(experiment.ranked.sum(axis=1).mean() / n_logged / N_ROUNDS),
        },
        "simulation": {
            "rounds": N_ROUNDS,
            "replicates": N_WORLDS,
            "k": n_songs,
            "arms": {"a": "charts"},
            "uncertain": {},
        },
    }
    with tempfile.TemporaryDirectory() as folder, mock.patch("simrec.api.running.write_report"):
        simrec.run(scenario, data=experiment.independent, out=folder, progress=False)
        events = pd.read_parquet(Path(folder) / "events")
    return np.array([np.bincount(own.astype(int), minlength=n_songs) for _, own in events.groupby("replicate")["item"]])


def by_urn(experiment: Experiment, power: float) -> np.ndarray:
    """Return worlds x songs, where a song is drawn by its independent downloads times (1 + its own so far) ** power."""
    rng = np.random.default_rng(0)
    appeal = np.bincount(experiment.independent["item"], minlength=len(experiment.charts))
    counts = np.zeros((4 * N_WORLDS, len(appeal)))
    for _ in range(int(experiment.ranked.sum(axis=1).mean())):
        weights = appeal * (1 + experiment.charts + counts) ** power
        counts[np.arange(len(counts)), (weights / rng.exponential(size=weights.shape)).argmax(axis=1)] += 1
    return counts


def measures(counts: np.ndarray) -> pd.Series:
    """Return the mean Gini and top-10 share of some worlds, and the mean total variation between two of them."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    gini = np.abs(shares[:, :, None] - shares[:, None]).mean(axis=(1, 2)) * shares.shape[1] / 2
    distances = [np.abs(one - other).sum() / 2 for one, other in combinations(shares, 2)] or [np.nan]
    top10 = np.sort(shares)[:, -10:].sum(axis=1)
    return pd.Series({"Gini": gini.mean(), "top-10 share": top10.mean(), "distance": np.mean(distances)})


def predictions(
    predict: Callable[..., np.ndarray], tried: pd.DataFrame, fitted_to: list[str], experiments: dict[int, Experiment]
) -> pd.DataFrame:
    """Return the measures in each experiment, at the best of the values that were `tried` on experiment 2."""
    best = (tried - measures(experiments[2].ranked))[fitted_to].abs().sum(axis=1).idxmin()
    print(f"{predict.__name__}, fitted to {', '.join(fitted_to)}: {np.array(best)}", flush=True)
    values = np.atleast_1d(best).tolist()
    return pd.DataFrame({number: measures(predict(each, *values)) for number, each in experiments.items()})


def on_a_fine_grid(experiment: Experiment) -> pd.DataFrame:
    """Return simrec's measures for many pairs of values, by interpolating between a few that are simulated."""
    coarse = (POPULARITY_AS_TASTE, DISCOUNTS)
    simulated = pd.DataFrame([measures(by_simrec(experiment, *pair)) for pair in product(*coarse)])
    fine = pd.MultiIndex.from_product([np.arange(values[0], values[-1] + 0.01, 0.05).round(2) for values in coarse])
    by_pair = simulated.to_numpy().reshape(*map(len, coarse), -1)
    return pd.DataFrame(interpn(coarse, by_pair, list(fine)), fine, simulated.columns)


def main(path: Path) -> None:
    experiments = read_experiments(path)
    of_simrec = on_a_fine_grid(experiments[2])
    of_urn = pd.DataFrame({power: measures(by_urn(experiments[2], power)) for power in POWERS}).T
    levels = ["Gini", "top-10 share"]
    tables = {
        "independent": {n: measures(np.bincount(each.independent["item"])[None]) for n, each in experiments.items()},
        "real": {number: measures(each.ranked) for number, each in experiments.items()},
        "simrec": predictions(by_simrec, of_simrec, [*levels, "distance"], experiments),
        "urn": predictions(by_urn, of_urn, levels, experiments),
    }
    print(pd.concat({name: pd.DataFrame(each).T for name, each in tables.items()}).round(3).to_string())
    of_worlds = pd.DataFrame([measures(world[None]) for world in experiments[2].ranked])
    print("Standard deviation between the real worlds of experiment 2:", of_worlds[levels].std().round(3).to_dict())
    print("Real worlds:", {number: len(each.ranked) for number, each in experiments.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
