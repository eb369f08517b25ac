"""Brennan et al.'s study of symbiosis bias in A/B tests.

python analysis/replications/symbiosis.py [KEY=VALUE ...]

The classes are the plug-ins of symbiosis.yaml. Run as a script, it runs that and prints the study's measure.
"""

import warnings

import numpy as np
import pandas as pd
from common import (
    N_ITEMS,
    N_USERS,
    NEW_PER_ROUND,
    ArrivingItems,
    KnowsWhatIsNew,
    StoredScores,
    best_first,
    beta_around,
    is_best,
    judge,
    position_weights,
    run,
)
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist

ATTRIBUTES = 10
START_UP = 10  # rounds
PUBLISHED = pd.DataFrame(
    {
        "item-cf - ideal": (-0.547, -0.053, -0.634, -0.654, -0.183),
        "item-cf - user-cf": (0.353, 0.083, 0.247, 0.246, 0.142),
        "user-cf - ideal": (-0.901, -0.182, -0.881, -0.902, -0.392),
    },
    index=["truth", "shared", "diverted", "co-diverted", "cluster"],
).T


class World(ArrivingItems):
    """The study's audience. Each user has a reserve, which is the least utility for which they consume an item."""

    def begin(self, rng):
        users = rng.dirichlet(np.ones(ATTRIBUTES), N_USERS)
        items = rng.dirichlet(np.full(ATTRIBUTES, 0.01), N_ITEMS)
        self.utility = beta_around(users @ items.T, rng)
        self.reserves = np.median(self.utility, axis=1)
        with warnings.catch_warnings(action="ignore"):  # about a cluster that ends up empty
            clusterings = [kmeans2(users, k, minit="++", rng=rng)[1] for k in range(2, 11)]
        self.clusters = max(clusterings, key=lambda clusters: silhouette(users, clusters))


def silhouette(points, clusters):
    """Return the mean silhouette coefficient. A point that is alone in its cluster counts as 0."""
    members = clusters[:, None] == np.unique(clusters)
    total_distances = cdist(points, points) @ members
    sizes = members.sum(axis=0)
    own_sizes = members @ sizes
    to_own = total_distances[members] / np.maximum(own_sizes - 1, 1)
    to_nearest_other = np.where(members, np.inf, total_distances / sizes).min(axis=1)
    return np.mean((to_nearest_other - to_own) / np.maximum(to_nearest_other, to_own) * (own_sizes > 1))


class AboveReserve:
    """A choice rule that takes the best item, weighted by its position, if that passes the user's reserve."""

    def choose(self, shown, rng):
        worth = shown.attraction * position_weights(shown.lists.shape[1])
        return is_best(worth) & (worth > shown.audience.reserves[shown.agents, None])


class Alternating(KnowsWhatIsNew):
    """A ranker that alternates older and new items until the new ones run out. In start-up it lists only new ones."""

    def rank(self, scores, users, k, rng):
        first_new = self.first_new_item
        new = first_new + np.flatnonzero(scores[0, first_new : first_new + NEW_PER_ROUND] > -np.inf)
        n_new = len(new)
        shuffled_new = new[best_first(np.zeros((len(users), n_new)), rng)]
        lists = np.full((len(users), k), -1)
        if first_new < NEW_PER_ROUND * START_UP:
            lists[:, :n_new] = shuffled_new
            return lists

        older = best_first(scores[:, :first_new], rng)[:, : k - n_new]
        is_candidate = np.take_along_axis(scores, older, axis=1) > -np.inf
        slots = np.arange(k)
        is_for_new = (slots % 2 == 1) & (slots < 2 * n_new)
        lists[:, is_for_new] = shuffled_new
        lists[:, ~is_for_new] = np.where(is_candidate, older, -1)
        return lists


class Algorithm(StoredScores):
    """One of the study's models: `ideal`, `item-cf`, `user-cf` or `random`."""

    def __init__(self, kind):
        self.kind = kind
        self.oracle = kind == "ideal"

    def fit(self, training):
        consumed = training.matrix.toarray()
        if self.kind == "ideal":
            self.scores = training.audience.utility.astype(np.float32)
        elif self.kind == "item-cf":
            units = consumed / np.sqrt(np.maximum(consumed.sum(axis=0), 1))
            self.scores = consumed @ units.T @ units
        elif self.kind == "user-cf":
            overlaps = consumed @ consumed.T * (1 - np.eye(N_USERS, dtype=np.float32))
            self.scores = overlaps @ consumed
        else:
            self.scores = np.zeros_like(consumed)  # the ranker breaks ties at random


def take_up_of(results, events):
    """Return, by arm, group and replicate, the share of the visits after start-up that took an older item."""
    keys = ["arm", "replicate", "round", "group"]
    late = events[events["round"] > START_UP].fillna({"group": "all"})
    late = late.assign(is_older=late["item"] // NEW_PER_ROUND + 1 < late["round"])
    older_shares = late.groupby(keys)["is_older"].mean()

    rounds = results.rounds.rename(columns={"users": "group"})
    consumption = rounds[(rounds["metric"] == "consumption") & (rounds["round"] > START_UP)].set_index(keys)["value"]
    by_round = consumption * older_shares.reindex(consumption.index, fill_value=0)
    return by_round.groupby(["arm", "group", "replicate"]).mean()


def effects_of(simulation, take_up):
    """Return a row for each replicate, with a column for each pair of models and each design, and for the truth."""
    effects = {}
    for arm in filter(simulation.test_in, simulation.arms):
        control, treatment = simulation.roll_outs_of(arm)
        pair, design = arm.rsplit(" ", 1)
        effects[pair, "truth"] = take_up[treatment, "all"] - take_up[control, "all"]
        effects[pair, design] = take_up[arm, "treatment"] - take_up[arm, "control"]
    return pd.DataFrame(effects)


def findings(effects):
    """Return whether each of the study's findings holds."""
    means = effects.mean().unstack()
    errors = means.sub(means["truth"], axis=0).abs()
    share_found = means["shared"] / means["truth"]
    worst_diverted = errors[["diverted", "co-diverted"]].max(axis=1)
    against_ideal = means.loc["item-cf - ideal"]
    return {
        "a shared log keeps the sign, and finds under 40%": share_found.between(0, 0.4).all(),
        "both diverted designs are nearer": (worst_diverted < errors["shared"]).all(),
        "diversion overshoots for item-cf - ideal": against_ideal["diverted"] < against_ideal["truth"],
        "each is within .10 of the stored results": (means - PUBLISHED).abs().max(axis=None) <= 0.1,
    }


def main():
    results, events = run("symbiosis")
    simulation = results.simulation
    take_up = take_up_of(results, events)
    alone = [arm for arm in simulation.arms if not simulation.test_in(arm)]
    print("Take-up alone:", ", ".join(f"{arm} {take_up[arm, 'all'].mean():.3f}" for arm in alone))
    effects = effects_of(simulation, take_up)
    print(effects.agg(["mean", "sem"]).T.round(3).to_string())
    judge(findings(effects))


if __name__ == "__main__":
    main()
