"""Synthetic services that share no code with simrec, and whose people choose by other rules than its agents.

Each has its own kind of tastes, an item quality that fame follows only loosely, and regions whose people hear of
different items. Its log was collected under a personal recommender at first, and under MostPop later.
"""

import copy
from typing import NamedTuple

import numpy as np
import pandas as pd

N_PEOPLE = 1500
N_ITEMS = 250
K = 10
VISITS_PER_ROUND = 4000
TURNOVER = 1 / 11
LOGGED_ROUNDS = 10
N_REGIONS = 12
N_HITS = 15
EXPLORATION = 0.3
TASTES = ("factors", "clusters", "map")
RULES = ("first good enough", "best of those seen", "each on its own")


def best(scores: np.ndarray, n: int) -> np.ndarray:
    """Return the columns of each row's n highest scores, in order."""
    columns = np.argpartition(-scores, n, axis=1)[:, :n]
    return np.take_along_axis(columns, np.argsort(-np.take_along_axis(scores, columns, 1), axis=1), 1)


class Service:
    """The people and items of one world, and the log that they have left so far."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.tastes = TASTES[seed % 3]
        self.rule = RULES[seed // 3 % 3]
        self._taste_strength = rng.uniform(0.3, 0.8)
        self._quality = rng.uniform(0.15, 0.5) * rng.normal(size=N_ITEMS)
        fame = rng.uniform(0, 1) * self._quality / self._quality.std() + rng.uniform(0.4, 1.1) * rng.normal(
            size=N_ITEMS
        )
        self._awareness = fame + rng.uniform(0, 1.5) * rng.normal(size=(N_REGIONS, N_ITEMS))
        self._patience = rng.uniform(0.6, 0.9)  # the probability of reading on after a slot
        self._list_threshold = rng.uniform(2.2, 2.9)
        self._item_traits = {
            "factors": rng.normal(size=(8, N_ITEMS)),
            "clusters": rng.random((25, N_ITEMS)) < 0.1,
            "map": rng.random((N_ITEMS, 2)),
        }[self.tastes]

        self._activity = rng.lognormal(0, 0.8, N_PEOPLE)
        self._activity *= VISITS_PER_ROUND / self._activity.sum()
        self.ids = np.arange(N_PEOPLE)
        self._regions = rng.integers(N_REGIONS, size=N_PEOPLE)
        self._liking = self._new_liking(N_PEOPLE, rng)
        self.has_had = np.zeros((N_PEOPLE, N_ITEMS), bool)
        self.events = np.zeros((0, 2), int)
        self.hits = np.zeros(0, int)  # the items that the policy ease-no-hits never lists

    def _new_liking(self, n: int, rng: np.random.Generator) -> np.ndarray:
        if self.tastes == "factors":
            tastes = rng.normal(size=(n, 8)) @ self._item_traits
        elif self.tastes == "clusters":  # with noise that nobody shares
            tastes = 3.0 * self._item_traits[rng.integers(25, size=n)] + 0.5 * rng.normal(size=(n, N_ITEMS))
        else:  # two interests each, as peaks on a map of the items
            distances = np.linalg.norm(rng.random((n, 2, 1, 2)) - self._item_traits, axis=3).min(axis=1)
            tastes = np.exp(-((distances / 0.2) ** 2))
        return self._quality + self._taste_strength * (tastes - tastes.mean()) / tastes.std()

    def _from_list(self, people: np.ndarray, lists: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return which slots each visitor takes."""
        moods = self._liking[people[:, None], lists] + rng.normal(size=lists.shape)
        is_good = moods > self._list_threshold
        if self.rule == "each on its own":
            return is_good & (rng.random(lists.shape) < self._patience ** np.sqrt(np.arange(K) * 3))
        is_good &= np.arange(K) < rng.geometric(1 - self._patience, (len(people), 1))
        chosen = (is_good if self.rule == "first good enough" else np.where(is_good, moods, -np.inf)).argmax(axis=1)
        return is_good & (np.arange(K) == chosen[:, None])

    def _browsed(self, people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the best of five items that each visitor comes across, or -1 if none is good enough."""
        known = self._awareness[self._regions[people]] - np.log(rng.exponential(size=(len(people), N_ITEMS)))
        seen = best(np.where(self.has_had[people], -np.inf, known), 5)
        moods = self._liking[people[:, None], seen] + rng.normal(size=seen.shape)
        return np.where(moods.max(axis=1) > 1.7, seen[np.arange(len(people)), moods.argmax(axis=1)], -1)

    def run_round(self, policy: str, rng: np.random.Generator) -> dict[str, float]:
        """Replace the leavers, train a policy, serve a round's visits, and return what was measured."""
        leavers = np.flatnonzero(rng.random(N_PEOPLE) < TURNOVER)
        self.ids[leavers] = self.ids.max() + 1 + np.arange(len(leavers))
        self._liking[leavers] = self._new_liking(len(leavers), rng)
        self.has_had[leavers] = False
        visits = rng.poisson(self._activity)
        scores = self._scores(policy)

        n_before = len(self.events)
        n_listed = n_empty = 0
        for wave in range(visits.max()):
            people = np.flatnonzero(visits > wave)
            lists = self._lists(policy, scores, people, rng)
            rows, slots = np.nonzero(self._from_list(people, lists, rng))
            browsed = self._browsed(people, rng)
            browsed[rows] = -1
            consumers = np.concatenate([people[rows], people[browsed >= 0]])
            items = np.concatenate([lists[rows, slots], browsed[browsed >= 0]])
            self.has_had[consumers, items] = True
            self.events = np.vstack([self.events, np.column_stack([self.ids[consumers], items])])
            n_listed += len(rows)
            n_empty += len(people) - len(set(consumers))
        counts = np.bincount(self.events[n_before:, 1], minlength=N_ITEMS)
        return {
            "consumption": counts.sum() / visits.sum(),
            "top10_share": np.sort(counts)[-10:].sum() / counts.sum(),
            "list_share": n_listed / counts.sum(),
            "leave_share": n_empty / visits.sum(),
        }

    def _scores(self, policy: str) -> np.ndarray:
        """Return people x items scores. Someone without a history gets MostPop's."""
        counts = np.bincount(self.events[:, 1], minlength=N_ITEMS).astype(float)
        if policy in ("mostpop", "random"):
            return np.tile(counts, (N_PEOPLE, 1))
        pairs = np.zeros((self.ids.max() + 1, N_ITEMS))
        pairs[*self.events.T] = 1
        together = pairs.T @ pairs
        if policy == "neighbours":
            weights = together / (np.sqrt(np.outer(counts, counts)) + 5)
        else:
            inverse = np.linalg.inv(together + 250 * np.eye(N_ITEMS))
            weights = np.eye(N_ITEMS) - inverse / inverse.diagonal()
        scores = np.where(self.has_had.any(axis=1, keepdims=True), self.has_had @ weights, counts)
        if policy == "ease-no-hits":
            scores[:, self.hits] = -np.inf
        return scores

    def _lists(self, policy: str, scores: np.ndarray, people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        has_had = self.has_had[people]
        at_random = np.where(has_had, -np.inf, rng.random(has_had.shape))
        if policy == "random":
            return best(at_random, K)
        lists = best(np.where(has_had, -np.inf, scores[people] + 1e-9 * at_random), K)
        if policy != "ease-explore":
            return lists
        np.put_along_axis(at_random, lists, -np.inf, axis=1)
        # As in simrec, someone without a history gets the plain fallback.
        explores = (rng.random(lists.shape) < EXPLORATION) & (scores[people].max(axis=1, keepdims=True) < 10)
        of_model = np.take_along_axis(lists, (np.cumsum(~explores, axis=1) - 1).clip(0), axis=1)
        return np.where(explores, best(at_random, K), of_model)

    def shown_at_random(self, n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
        """Show random lists to the present people, and return a row for each slot. What they take joins no log."""
        people = rng.choice(N_PEOPLE, n_rows // K, p=self._activity / self._activity.sum())
        lists = self._lists("random", np.zeros(0), people, rng)
        columns = {
            "user": self.ids[people].repeat(K),
            "item": lists.ravel(),
            "rank": np.tile(np.arange(K) + 1, len(people)),
        }
        return pd.DataFrame(columns).assign(taken=self._from_list(people, lists, rng).ravel().astype(int))


class Truth(NamedTuple):
    """What a service can tell simrec, and what each policy would truly change."""

    service: Service
    log: pd.DataFrame
    shown: pd.DataFrame
    shares: dict[str, float]
    """The list share and the leave share of the log's last rounds."""
    effects: pd.Series
    """By policy and metric, the difference from MostPop in the last quarter of the rounds."""


def truth_of(seed: int, policies: list[str], n_rounds: int, replicates: int) -> Truth:
    """Collect a log, and then carry the same people on under MostPop and under each other policy."""
    rng = np.random.default_rng([seed, 1])
    service = Service(seed)
    n_personal = rng.integers(0, 7)
    logged = [
        service.run_round("neighbours" if 0 < each <= n_personal else "mostpop", rng) for each in range(LOGGED_ROUNDS)
    ]
    service.hits = np.argsort(-np.bincount(service.events[:, 1]), kind="stable")[:N_HITS]
    shares = pd.DataFrame(logged[-3:])[["list_share", "leave_share"]].mean().to_dict()

    levels = {}
    for policy in ["mostpop", *policies]:
        rounds = []
        for replicate in range(replicates):
            future = copy.deepcopy(service)
            measured = [
                future.run_round(policy, np.random.default_rng([seed, 2, replicate, each])) for each in range(n_rounds)
            ]
            rounds += measured[n_rounds * 3 // 4 :]
        levels[policy] = pd.DataFrame(rounds)[["consumption", "top10_share"]].mean()
    effects = pd.concat({policy: levels[policy] - levels["mostpop"] for policy in policies}, names=["arm", "metric"])
    log = pd.DataFrame(service.events, columns=["user", "item"])
    return Truth(service, log, service.shown_at_random(len(log), rng), shares, effects)
