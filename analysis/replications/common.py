"""The base classes and functions that the replications share."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import simrec
from simrec.core.streams import Streams

N_USERS = 100
N_ITEMS = 1000
NEW_PER_ROUND = 10


class ArrivingItems:
    """An audience in which everyone visits once a round, while ten items arrive. A subclass sets `utility`."""

    n_users = N_USERS
    n_items = N_ITEMS
    arrivals = np.arange(N_ITEMS) // NEW_PER_ROUND + 1

    def appeal(self, users):
        return self.utility[users]

    def visits(self, round_number, rng):
        return np.ones(N_USERS, int)


class StoredScores:
    """A model that keeps all of its scores, and has some for every user. A subclass sets `scores`."""

    personal = False

    def score(self, users):
        return self.scores[users]


class KnowsWhatIsNew:
    """A ranker that tells the round from the log, whose times count rounds."""

    def observe(self, events):
        n_rounds_done = int(events.times.max(initial=-1) + 1)
        self.first_new_item = NEW_PER_ROUND * n_rounds_done


def beta_around(means, rng):
    """Draw from beta distributions with these means and a standard deviation of 1e-5."""
    means = np.clip(means, 1e-9, 1 - 1e-9)
    alpha = means**2 * ((1 - means) / 1e-10 - 1 / means)
    return rng.beta(alpha, alpha * (1 / means - 1))


def best_first(scores, rng):
    """Return each row's columns from the highest score down, with ties in random order."""
    columns = np.broadcast_to(np.arange(scores.shape[1]), scores.shape)
    shuffled = rng.permuted(columns, axis=1)
    order = np.argsort(-np.take_along_axis(scores, shuffled, axis=1))
    return np.take_along_axis(shuffled, order, axis=1)


def position_weights(k):
    """Return the weight of each slot of a list, which falls with its rank."""
    return np.arange(1, k + 1) ** -0.8


def is_best(worth):
    """Return a mask of the highest entry of each row."""
    return np.arange(worth.shape[1]) == worth.argmax(axis=1)[:, None]


def run(name):
    """Run a scenario with the command line's overrides. Return its results, and its events with numbers as ids."""
    results = simrec.run(Path(__file__).with_name(f"{name}.yaml"), overrides=sys.argv[1:])
    return results, pd.read_parquet(results.folder / "events").astype({"user": int, "item": int})


def as_drawn_in(world, results, replicate):
    """Draw an audience as the run drew it in that replicate, and return it."""
    world.begin(Streams(results.scenario.seed, replicate).get("audience"))
    return world


def judge(claims):
    """Print whether each of the study's findings is found again."""
    for claim, holds in claims.items():
        print(f"{'holds' if holds else 'FAILS'}: {claim}")
