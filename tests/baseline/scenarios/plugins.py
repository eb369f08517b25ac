"""A plug-in of each kind, written as the manual shows them."""

import numpy as np


class CoViews:
    def fit(self, training):
        self.matrix = training.matrix
        self.together = (self.matrix.T @ self.matrix).toarray()

    def score(self, users):
        return self.matrix[users] @ self.together


class Oracle:
    oracle = True
    personal = False

    def fit(self, training):
        self.audience = training.audience

    def score(self, users):
        return self.audience.appeal(users)


class Jitter:
    def __init__(self, amount):
        self.amount = amount

    def rank(self, scores, users, k, rng):
        return np.argsort(-(scores + self.amount * rng.normal(size=scores.shape)))[:, :k]


def rare_share(lists):
    listed = lists.items[lists.items >= 0]
    return np.mean(lists.training_counts[listed] < 20) if len(listed) else None


class TwoCamps:
    n_users = 100
    n_items = 30
    arrivals = np.where(np.arange(30) < 26, 1, 2)
    clusters = np.arange(100) % 4

    def begin(self, rng):
        self.camps = rng.integers(2, size=self.n_users)

    def appeal(self, users):
        return 0.05 + 0.3 * (self.camps[users, None] == np.arange(self.n_items) % 2)

    def visits(self, round, rng):
        return rng.integers(3, size=self.n_users)


class TopThree:
    def choose(self, shown, rng):
        return (rng.random(shown.lists.shape) < shown.attraction) & (np.arange(shown.lists.shape[1]) < 3)
