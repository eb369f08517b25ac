"""What the replications share."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import simrec
from simrec.core.streams import Streams

N_USERS, N_ITEMS, NEW_EACH = 100, 1000, 10


class ArrivingItems:
    """Ten items arrive in each round, and everyone visits once."""

    n_users, n_items = N_USERS, N_ITEMS
    arrivals = np.arange(N_ITEMS) // NEW_EACH + 1

    def appeal(self, users):
        return self.utility[users]

    def visits(self, round_number, rng):
        return np.ones(N_USERS, int)


class Scores:
    """A model that keeps all of its scores, and has some for every user."""

    personal = False

    def score(self, users):
        return self.scores[users]


def almost(means, rng):
    """Beta draws with these means and a deviation of 1e-5."""
    means = np.clip(means, 1e-9, 1 - 1e-9)
    alpha = means**2 * ((1 - means) / 1e-10 - 1 / means)
    return rng.beta(alpha, alpha * (1 / means - 1))


def best_first(scores, rng):
    """Each row's columns, with ties in random order."""
    shuffled = rng.permuted(np.broadcast_to(np.arange(scores.shape[1]), scores.shape), axis=1)
    return np.take_along_axis(shuffled, np.argsort(-np.take_along_axis(scores, shuffled, axis=1)), axis=1)


class KnowsWhatIsNew:
    """A ranker that tells the round from the log, whose times count rounds."""

    def observe(self, events):
        self.first_new = NEW_EACH * int(events.times.max(initial=-1) + 1)


def run(name):
    """The scenario's results, and its events with users and items as numbers."""
    results = simrec.run(Path(__file__).with_name(f"{name}.yaml"), overrides=sys.argv[1:])
    return results, pd.read_parquet(results.folder / "events").astype({"user": int, "item": int})


def audience_of(world, results, replicate):
    """As it was drawn in that replicate."""
    world.begin(Streams(results.scenario.seed, replicate).get("audience"))
    return world


def judge(claims):
    """Print whether each of the study's findings is found again."""
    for claim, holds in claims.items():
        print(f"{'holds' if holds else 'FAILS'}: {claim}")
