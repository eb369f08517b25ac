"""Brennan et al.'s study of symbiosis bias in A/B tests.

python analysis/replications/symbiosis.py [KEY=VALUE ...]

The classes are the plug-ins of symbiosis.yaml. Run as a script, it runs that and prints the study's measure.
"""

import warnings

import numpy as np
import pandas as pd
from common import N_ITEMS, N_USERS, NEW_EACH, ArrivingItems, KnowsWhatIsNew, Scores, almost, best_first, judge, run
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist

ATTRIBUTES, START_UP = 10, 10
PUBLISHED = {
    "item-cf - ideal": (-0.547, -0.053, -0.634, -0.654, -0.183),
    "item-cf - user-cf": (0.353, 0.083, 0.247, 0.246, 0.142),
    "user-cf - ideal": (-0.901, -0.182, -0.881, -0.902, -0.392),
}


class Replicate(ArrivingItems):
    def begin(self, rng):
        users = rng.dirichlet(np.ones(ATTRIBUTES), N_USERS)
        self.utility = almost(users @ rng.dirichlet(np.full(ATTRIBUTES, 0.01), N_ITEMS).T, rng)
        self.reserves = np.median(self.utility, axis=1)
        with warnings.catch_warnings(action="ignore"):  # of a cluster that ends up empty
            tried = [kmeans2(users, k, minit="++", rng=rng)[1] for k in range(2, 11)]
        self.clusters = max(tried, key=lambda clusters: silhouette(users, clusters))


def silhouette(points, clusters):
    members = clusters[:, None] == np.unique(clusters)
    totals, sizes = cdist(points, points) @ members, members.sum(axis=0)
    own = totals[members] / np.maximum(members @ sizes - 1, 1)
    nearest = np.where(members, np.inf, totals / sizes).min(axis=1)
    return np.mean((nearest - own) / np.maximum(nearest, own) * (members @ sizes > 1))


class AboveReserve:
    def choose(self, shown, rng):
        worth = shown.attraction * np.arange(1, shown.lists.shape[1] + 1) ** -0.8
        is_best = np.arange(worth.shape[1]) == worth.argmax(axis=1)[:, None]
        return is_best & (worth > shown.audience.reserves[shown.agents, None])


class Alternating(KnowsWhatIsNew):
    """An older item, a new one, and so on until the new ones run out. In start-up there are only those."""

    def rank(self, scores, users, k, rng):
        first_new, lists = self.first_new, np.full((len(users), k), -1)
        new = first_new + np.flatnonzero(scores[0, first_new : first_new + NEW_EACH] > -np.inf)
        new = new[best_first(np.zeros((len(users), len(new))), rng)]
        if first_new < NEW_EACH * START_UP:
            lists[:, : new.shape[1]] = new
            return lists
        is_new = (np.arange(k) % 2 == 1) & (np.arange(k) < 2 * new.shape[1])
        older = best_first(scores[:, :first_new], rng)[:, : k - new.shape[1]]
        lists[:, is_new] = new
        lists[:, ~is_new] = np.where(np.take_along_axis(scores, older, axis=1) > -np.inf, older, -1)
        return lists


class Algorithm(Scores):
    def __init__(self, kind):
        self.kind, self.oracle = kind, kind == "ideal"

    def fit(self, training):
        had = training.matrix.toarray()
        if self.kind == "ideal":
            self.scores = training.audience.utility.astype(np.float32)
        elif self.kind == "item-cf":
            units = had / np.sqrt(np.maximum(had.sum(axis=0), 1))
            self.scores = had @ units.T @ units
        elif self.kind == "user-cf":
            self.scores = (had @ had.T * (1 - np.eye(N_USERS, dtype=np.float32))) @ had
        else:
            self.scores = np.zeros_like(had)  # the ranker breaks ties at random


def main():
    results, events = run("symbiosis")
    simulation, rounds = results.simulation, results.rounds
    late = events[events["round"] > START_UP].fillna({"group": "all"})
    late = late.assign(is_older=late["item"] // NEW_EACH + 1 < late["round"])
    older_shares = late.groupby(["arm", "replicate", "round", "group"])["is_older"].mean()
    consumption = rounds[(rounds["metric"] == "consumption") & (rounds["round"] > START_UP)]
    consumption = consumption.rename(columns={"users": "group"}).set_index(older_shares.index.names)["value"]
    take_up = (
        (consumption * older_shares.reindex(consumption.index, fill_value=0))
        .groupby(["arm", "group", "replicate"])
        .mean()
    )
    alone = [arm for arm in simulation.arms if not simulation.test_in(arm)]
    print("Take-up alone:", ", ".join(f"{arm} {take_up[arm, 'all'].mean():.3f}" for arm in alone))
    effects = {}
    for arm in (arm for arm in simulation.arms if arm not in alone):
        (control, treatment), (pair, design) = simulation.roll_outs_of(arm), arm.rsplit(" ", 1)
        effects[pair, "truth"] = take_up[treatment, "all"] - take_up[control, "all"]
        effects[pair, design] = take_up[arm, "treatment"] - take_up[arm, "control"]
    print(pd.DataFrame(effects).agg(["mean", "sem"]).T.round(3).to_string())
    means = pd.DataFrame(effects).mean().unstack()
    errors = means.sub(means["truth"], axis=0).abs()
    stored = pd.DataFrame(PUBLISHED, ["truth", "shared", "diverted", "co-diverted", "cluster"]).T
    judge(
        {
            "a shared log keeps the sign, and finds under 40%": (means["shared"] / means["truth"])
            .between(0, 0.4)
            .all(),
            "both diverted designs are nearer": (
                errors[["diverted", "co-diverted"]].max(axis=1) < errors["shared"]
            ).all(),
            "diversion overshoots for item-cf - ideal": means.loc["item-cf - ideal", "diverted"]
            < means.loc["item-cf - ideal", "truth"],
            "each is within .10 of the stored results": (means - stored).abs().max(axis=None) <= 0.1,
        }
    )


if __name__ == "__main__":
    main()
