"""Steck's calibrated lists: greedy re-ranking toward each user's own mix of Blockbuster, Diverse and Niche items."""

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.core.settings import Share
from simrec.data import ITEM_CLUSTERS, Events, cluster_items
from simrec.rankers.interface import Ranker, RankerSettings
from simrec.ranking import Query, Scorer, best_columns, candidate_scores

_SMOOTHING = 0.01  # Steck's: the list's mix holds this much of the user's, which keeps the divergence finite


class CalibratedSettings(RankerSettings):
    name: str = "calibrated"
    weight: Share = 0.5

    def build(self) -> "Calibrated":
        return Calibrated(self)


class Calibrated(Ranker):
    """Each slot takes the item that maximises (1 - weight) x mean relevance - weight x KL(user's mix || list's).

    Relevance is the score, scaled so that the user's best candidate has 1 and their average one 0.
    """

    def __init__(self, settings: CalibratedSettings) -> None:
        self.settings = settings

    def observe(self, events: Events) -> None:
        clusters = cluster_items(events.item_counts())
        self._members = [np.flatnonzero(clusters == index) for index in range(len(ITEM_CLUSTERS))]
        counts = np.column_stack([events[clusters[events.items] == n].user_counts() for n in range(len(ITEM_CLUSTERS))])
        counts[~counts.any(axis=1)] = counts.sum(axis=0)  # a user without events has everyone's mix
        self._mixes = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    def rank(self, scorer: Scorer, query: Query, k: int, rng: np.random.Generator) -> Ints:
        lists = np.empty((len(query), k), np.int32)
        for rows, scores in candidate_scores(scorer, query):
            # Within a cluster the best score always wins, so its k best items are all that can be chosen.
            items = np.full((len(scores), len(self._members), k), NO_ITEM, np.int32)
            for cluster, members in enumerate(self._members):
                if len(members):
                    places = best_columns(scores.take(members, axis=1), k).items
                    items[:, cluster] = np.where(places == NO_ITEM, NO_ITEM, members[places])
            lists[rows] = _fill_greedily(scores, items, self._mixes[query.users[rows]], self.settings.weight)
        return lists


@kernel
def _fill_greedily(scores: Floats, items: Ints, mixes: Floats, weight: float) -> Ints:
    """`items` is users x clusters x k, best first. Ties go to the higher score, then to the lower item."""
    n_users, n_clusters, k = items.shape
    lists = np.full((n_users, k), NO_ITEM, np.int32)
    for row in range(n_users):
        spread, taken = _lead_of_best(scores[row]), np.zeros(n_clusters, np.int64)
        for slot in range(k):
            best, chosen = (-np.inf, -np.inf, 0), -1
            for cluster in range(n_clusters):
                item = items[row, cluster, taken[cluster]]
                if item != NO_ITEM:
                    score = float(scores[row, item])
                    taken[cluster] += 1
                    value = (1 - weight) * score / spread / (slot + 1) - weight * _divergence(mixes[row], taken)
                    taken[cluster] -= 1
                    if (value, score, -int(item)) > best:
                        best, chosen = (value, score, -int(item)), cluster
            if chosen >= 0:
                lists[row, slot] = items[row, chosen, taken[chosen]]
                taken[chosen] += 1
    return lists


@kernel
def _lead_of_best(scores: Floats) -> float:
    """Over the average candidate, or 1 where all are equal."""
    best, total, count = -np.inf, 0.0, 0
    for score in scores:
        if score > -np.inf:
            best, total, count = max(best, score), total + score, count + 1
    return best - total / count if count and best > total / count else 1.0


@kernel
def _divergence(mix: Floats, taken: Ints) -> float:
    total = 0.0
    for cluster, share in enumerate(mix):
        if share > 0:
            total += share * np.log(share / ((1 - _SMOOTHING) * taken[cluster] / taken.sum() + _SMOOTHING * share))
    return total
