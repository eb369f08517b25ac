"""Chaney, Stewart and Engelhardt's study of homogenisation, as Lucherini et al. replicated it with T-RECS.

python analysis/replications/homogenisation.py [KEY=VALUE ...]

The classes are the plug-ins of homogenisation.yaml. Run as a script, it runs that and prints the study's measure.
"""

import numpy as np
import pandas as pd
from common import (
    N_ITEMS,
    N_USERS,
    NEW_PER_ROUND,
    ArrivingItems,
    KnowsWhatIsNew,
    StoredScores,
    as_drawn_in,
    best_first,
    beta_around,
    is_best,
    judge,
    position_weights,
    run,
)
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from scipy.optimize import nnls
from threadpoolctl import threadpool_limits

ATTRIBUTES = 20
SINGLE_START_UP = 50  # the rounds before a model that is trained once is trained
PUBLISHED = {"popularity": 0.22, "content": 0.15, "social": 0.09, "mf": 0.085, "random": 0.015}  # repeated training


class World(ArrivingItems):
    """The study's audience. Users know most of an item's utility beforehand, and have friends of like taste."""

    def begin(self, rng):
        self.users = rng.dirichlet(10 * rng.dirichlet(np.ones(ATTRIBUTES)), N_USERS)
        self.items = rng.dirichlet(0.1 * rng.dirichlet(np.full(ATTRIBUTES, 100)), N_ITEMS)
        self.utility = beta_around(self.users @ self.items.T, rng)
        self.known_utility = self.utility * beta_around(np.full(self.utility.shape, 0.98), rng)
        covariances = np.cov(self.users)
        self.friends = (covariances >= covariances.max(axis=1).min()).astype(float)


class BestUnconsumed:
    """A choice rule that takes the unconsumed item with the highest known utility, weighted by its position."""

    def choose(self, shown, rng):
        known_utility = shown.audience.known_utility[shown.agents[:, None], shown.lists]
        worth = known_utility * position_weights(shown.lists.shape[1])
        return is_best(np.where(shown.consumed | (shown.lists < 0), -1, worth))


class Interleaved(KnowsWhatIsNew):
    """A ranker that puts the new items at random places among the older ones. In start-up it lists only new ones."""

    def __init__(self, start_up, top=N_ITEMS, once=False):
        self.n_start_up_items = NEW_PER_ROUND * start_up
        self.top = top
        self.once = once

    def rank(self, scores, users, k, rng):
        older = best_first(scores[:, : self._n_ranked_items()], rng)[:, : self.top]
        length = older.shape[1] + NEW_PER_ROUND
        new_slots = np.argpartition(rng.random((len(users), length)), NEW_PER_ROUND - 1, axis=1)[:, :NEW_PER_ROUND]
        new = self.first_new_item + best_first(np.zeros(new_slots.shape), rng)

        lists = np.full((len(users), k), -1)
        np.put_along_axis(lists, new_slots, new, axis=1)
        used = lists[:, :length]
        used[used < 0] = older.ravel()
        return lists

    def _n_ranked_items(self):
        """Return how many of the oldest items the model has been trained on."""
        if self.first_new_item < self.n_start_up_items:
            return 0
        return self.n_start_up_items if self.once else self.first_new_item


class Algorithm(StoredScores):
    """One of the study's models. It is refitted after every round from the end of start-up, or only `once` there."""

    oracle = True  # the ideal knows utilities, content the items' attributes, and social the graph

    def __init__(self, kind, start_up, once=False):
        self.kind = kind
        self.start_up = start_up
        self.once = once

    def fit(self, training):
        self.scores = np.zeros((N_USERS, N_ITEMS), np.float32)
        self.update(training, 0)

    def update(self, training, epochs):
        n_done = training.round - 1
        is_due = n_done == self.start_up if self.once else n_done >= self.start_up
        if is_due or self.kind == "random":
            consumed = training.matrix.toarray()[:, : NEW_PER_ROUND * n_done]
            _, scores = fitted(self.kind, consumed, training.audience, training.rng)
            self.scores[:, : scores.shape[1]] = scores


def fitted(kind, consumed, world, rng):
    """Fit a model to a users x items matrix. Return the users' vectors, and their scores for at least those items."""
    if kind == "ideal":
        return world.users, world.utility
    if kind == "popularity":
        return np.ones((N_USERS, 1)), np.tile(consumed.sum(axis=0), (N_USERS, 1))
    if kind == "content":
        items = world.items[: consumed.shape[1]]
        basis, triangle = np.linalg.qr(items)  # the same least squares, with 20 rows
        vectors = np.array([nnls(triangle, row)[0] for row in consumed @ basis])
        return vectors, vectors @ items.T
    if kind == "social":
        return world.friends, world.friends @ consumed
    if kind == "random":
        vectors = rng.random((N_USERS, ATTRIBUTES))
        return vectors, vectors @ rng.random((ATTRIBUTES, N_ITEMS))
    return _factorised(consumed, rng)


def _factorised(consumed, rng):
    """Fit ALS, and return as `fitted` does. An item that nobody has consumed gets the mean vector of the others."""
    has_events = consumed.any(axis=0)
    seed = int(rng.integers(2**31))
    model = AlternatingLeastSquares(ATTRIBUTES, 0.1, alpha=41, iterations=20, num_threads=1, random_state=seed)
    model.fit(sparse.csr_matrix(consumed[:, has_events]), show_progress=False)
    items = np.tile(model.item_factors.mean(axis=0), (consumed.shape[1], 1))
    items[has_events] = model.item_factors
    return model.user_factors, model.user_factors @ items.T


def nearest_users(vectors, rng):
    """Return, for each user, the other one whose vector has the highest cosine similarity."""
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    similarities = np.round(units @ units.T, 9) - 9 * np.eye(N_USERS)
    return best_first(similarities, rng)[:, 0]


def jaccard(consumed, partners):
    """Return the mean Jaccard index of each user's items and those of their partner."""
    n_shared = (consumed * consumed[partners]).sum(axis=1)
    n_in_either = np.maximum(consumed, consumed[partners]).sum(axis=1)
    return np.mean(n_shared / n_in_either)


def consumption_rounds(events):
    """Return users x items: the round in which each was consumed, or 0."""
    rounds = np.zeros((N_USERS, N_ITEMS), np.float32)
    rounds[events["user"], events["item"]] = events["round"]
    return rounds


def measure_arms(results, replicate, events):
    """Yield a row for each arm of a replicate, with its homogenisation and utility beside those of the ideal model."""
    world = as_drawn_in(World(), results, replicate)
    rng = np.random.default_rng(replicate)
    rounds_by_arm = {arm: consumption_rounds(events[events["arm"] == arm]) for arm in results.arms}
    for arm, rounds in rounds_by_arm.items():
        schedule, kind = arm.split("-")
        trained_on = rounds > 0
        if schedule == "single":
            trained_on = (trained_on & (rounds <= SINGLE_START_UP))[:, : NEW_PER_ROUND * SINGLE_START_UP]
        vectors, _ = fitted(kind, trained_on.astype("f4"), world, rng)
        partners = nearest_users(vectors, rng)

        own = (rounds > 0).astype(float)
        ideal = (rounds_by_arm[f"{schedule}-ideal"] > 0).astype(float)
        yield {
            "schedule": schedule,
            "algorithm": kind,
            "jaccard": jaccard(own, partners) - jaccard(ideal, partners),
            "utility": (own * world.utility).sum() / (ideal * world.utility).sum(),
        }


def findings(table):
    """Return whether each of the study's findings holds."""
    means = table.groupby(["algorithm", "schedule"])["jaccard"].mean().unstack().drop("ideal")
    repeated = means["repeated"]
    middle = repeated[["social", "mf"]]
    is_in_order = repeated["popularity"] > repeated["content"] > middle.max() and middle.min() > repeated["random"]
    return {
        "popularity > content > social and mf > random": is_in_order,
        "each is within .03 of the published plot": (repeated - pd.Series(PUBLISHED)).abs().max() <= 0.03,
        "repeated training exceeds single, but for random": (repeated > means["single"]).drop("random").all(),
        "single training stays under .06": means["single"].max() < 0.06,
    }


def main():
    results, events = run("homogenisation")
    rows = []
    for replicate, its_events in events.groupby("replicate"):
        rows += measure_arms(results, replicate, its_events)
    table = pd.DataFrame(rows)
    print(table.groupby(["schedule", "algorithm"], sort=False).agg(["mean", "sem"]).round(3).to_string())
    judge(findings(table))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
