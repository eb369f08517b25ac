"""Chaney, Stewart and Engelhardt's study of homogenisation, as Lucherini et al. replicated it with T-RECS.

python analysis/replications/homogenisation.py [KEY=VALUE ...]

The classes are the plug-ins of homogenisation.yaml. Run as a script, it runs that and prints the study's measure.
"""

import numpy as np
import pandas as pd
from common import (
    N_ITEMS,
    N_USERS,
    NEW_EACH,
    ArrivingItems,
    KnowsWhatIsNew,
    Scores,
    almost,
    audience_of,
    best_first,
    judge,
    run,
)
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from scipy.optimize import nnls
from threadpoolctl import threadpool_limits

ATTRIBUTES = 20
PUBLISHED = {"popularity": 0.22, "content": 0.15, "social": 0.09, "mf": 0.085, "random": 0.015}  # repeated training


class Replicate(ArrivingItems):
    def begin(self, rng):
        self.users = rng.dirichlet(10 * rng.dirichlet(np.ones(ATTRIBUTES)), N_USERS)
        self.items = rng.dirichlet(0.1 * rng.dirichlet(np.full(ATTRIBUTES, 100)), N_ITEMS)
        self.utility = almost(self.users @ self.items.T, rng)
        self.known = self.utility * almost(np.full(self.utility.shape, 0.98), rng)
        covariances = np.cov(self.users)
        self.friends = (covariances >= covariances.max(axis=1).min()).astype(float)


class BestUnconsumed:
    def choose(self, shown, rng):
        known = shown.audience.known[shown.agents[:, None], shown.lists]
        worth = np.where(shown.consumed | (shown.lists < 0), -1, known * np.arange(1, known.shape[1] + 1) ** -0.8)
        return np.arange(known.shape[1]) == worth.argmax(axis=1)[:, None]


class Interleaved(KnowsWhatIsNew):
    """The ranking of the older items, with the new ones at random places. In start-up there are only those."""

    def __init__(self, start_up, top=N_ITEMS, once=False):
        self.start_up, self.top, self.once = start_up, top, once

    def rank(self, scores, users, k, rng):
        first_new, lists = self.first_new, np.full((len(users), k), -1)
        n_older = 0 if first_new < NEW_EACH * self.start_up else NEW_EACH * self.start_up if self.once else first_new
        older = best_first(scores[:, :n_older], rng)[:, : self.top]
        length = older.shape[1] + NEW_EACH
        places = np.argpartition(rng.random((len(users), length)), NEW_EACH - 1, axis=1)[:, :NEW_EACH]
        np.put_along_axis(lists, places, first_new + best_first(np.zeros(places.shape), rng), axis=1)
        lists[:, :length][lists[:, :length] < 0] = older.ravel()
        return lists


class Algorithm(Scores):
    """Refitted after every step from the end of start-up, or `once` there."""

    oracle = True  # the ideal knows utilities, content the items' attributes, and social the graph

    def __init__(self, kind, start_up, once=False):
        self.kind, self.start_up, self.once = kind, start_up, once

    def fit(self, training):
        self.scores = np.zeros((N_USERS, N_ITEMS), np.float32)
        self.update(training, 0)

    def update(self, training, epochs):
        n_done = training.round - 1
        if self.kind == "random" or n_done == self.start_up or (n_done > self.start_up and not self.once):
            had = training.matrix.toarray()[:, : NEW_EACH * n_done]
            scores = fitted(self.kind, had, training.audience, training.rng)[1]
            self.scores[:, : scores.shape[1]] = scores


def fitted(kind, had, world, rng):
    """The users' vectors, and their scores for at least the items of `had`."""
    if kind == "ideal":
        return world.users, world.utility
    if kind == "popularity":
        return np.ones((N_USERS, 1)), np.tile(had.sum(axis=0), (N_USERS, 1))
    if kind == "content":
        items = world.items[: had.shape[1]]
        basis, triangle = np.linalg.qr(items)  # the same least squares, with 20 rows
        vectors = np.array([nnls(triangle, row)[0] for row in had @ basis])
        return vectors, vectors @ items.T
    if kind == "social":
        return world.friends, world.friends @ had
    if kind == "random":
        vectors = rng.random((N_USERS, ATTRIBUTES))
        return vectors, vectors @ rng.random((ATTRIBUTES, N_ITEMS))
    return _factorised(had, rng)


def _factorised(had, rng):
    """An item that nobody has had gets the mean vector of the latest fit."""
    consumed = had.any(axis=0)
    seed = int(rng.integers(2**31))
    model = AlternatingLeastSquares(ATTRIBUTES, 0.1, alpha=41, iterations=20, num_threads=1, random_state=seed)
    model.fit(sparse.csr_matrix(had[:, consumed]), show_progress=False)
    items = np.tile(model.item_factors.mean(axis=0), (had.shape[1], 1))
    items[consumed] = model.item_factors
    return model.user_factors, model.user_factors @ items.T


def jaccard(had, partners):
    return np.mean((had * had[partners]).sum(axis=1) / np.maximum(had, had[partners]).sum(axis=1))


def main():
    results, events = run("homogenisation")
    rows = []
    for replicate, of_world in events.groupby("replicate"):
        world, rng = audience_of(Replicate(), results, replicate), np.random.default_rng(replicate)
        had = {arm: np.zeros((N_USERS, N_ITEMS), np.float32) for arm in results.arms}
        for arm, own in of_world.groupby("arm"):
            had[arm][own["user"], own["item"]] = own["round"]
        for arm, rounds in had.items():
            schedule, kind = arm.split("-")
            trained = (rounds > 0) & (rounds <= 50) if schedule == "single" else rounds > 0
            vectors = fitted(kind, trained[:, : 500 if schedule == "single" else None].astype("f4"), world, rng)[0]
            units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
            partners = best_first(np.round(units @ units.T, 9) - 9 * np.eye(N_USERS), rng)[:, 0]
            own, ideal = (1.0 * (each > 0) for each in (rounds, had[f"{schedule}-ideal"]))
            change = jaccard(own, partners) - jaccard(ideal, partners)
            rows.append((schedule, kind, change, (own * world.utility).sum() / (ideal * world.utility).sum()))
    table = pd.DataFrame(rows, columns=["schedule", "algorithm", "jaccard", "utility"])
    print(table.groupby(["schedule", "algorithm"], sort=False).agg(["mean", "sem"]).round(3).to_string())
    means = table.groupby(["algorithm", "schedule"])["jaccard"].mean().unstack().drop("ideal")
    repeated, middle = means["repeated"], means["repeated"][["social", "mf"]]
    judge(
        {
            "popularity > content > social and mf > random": repeated["popularity"] > repeated["content"] > middle.max()
            and middle.min() > repeated["random"],
            "each is within .03 of the published plot": (repeated - pd.Series(PUBLISHED)).abs().max() <= 0.03,
            "repeated training exceeds single, but for random": (repeated > means["single"]).drop("random").all(),
            "single training stays under .06": means["single"].max() < 0.06,
        }
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
