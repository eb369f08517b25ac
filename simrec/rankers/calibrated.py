"""Steck's calibrated lists, which follow each user's own mix of Blockbuster, Diverse and Niche items.

Those three item clusters divide the catalogue by popularity. A mix is the share of some items that is in each cluster.
"""

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.core.settings import Share
from simrec.data import ITEM_CLUSTERS, Events, cluster_items
from simrec.rankers.interface import Ranker, RankerSettings
from simrec.ranking import Query, Scorer, best_columns, candidate_scores

_SMOOTHING = 0.01  # Steck's: the list's mix holds this much of the user's, which keeps the divergence finite


class CalibratedSettings(RankerSettings):
    """The calibrated ranker brings each list close to the user's own mix of popular and niche items.

    It fills one slot at a time, and trades the model's scores against the distance between the shares of Blockbuster,
    Diverse and Niche items in the list and in the user's training events.
    """

    name: str = "calibrated"
    """The name by which a scenario chooses this ranker."""
    weight: Share = 0.5
    """How much the user's mix counts against the scores. With 0 the lists are those of `topk`, and with 1 they follow
    the user's mix of item clusters alone."""

    def build(self) -> "Calibrated":
        return Calibrated(self)


class Calibrated(Ranker):
    """A ranker that fills each slot greedily, with the item that is best for the list so far.

    It maximises (1 - weight) x mean relevance - weight x KL(user's mix || list's mix).
    Relevance is the score, scaled so that the user's best candidate has 1 and their average one 0.
    """

    def __init__(self, settings: CalibratedSettings) -> None:
        self.settings = settings

    def observe(self, events: Events) -> None:
        clusters = cluster_items(events.item_counts())
        numbers = range(len(ITEM_CLUSTERS))
        self._members = [np.flatnonzero(clusters == number) for number in numbers]
        event_clusters = clusters[events.items]
        counts = np.column_stack([events[event_clusters == number].user_counts() for number in numbers])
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
    """Return a list for each row. Ties go to the higher score, and then to the lower item.

    Args:
        scores: The rows x items scores, with minus infinity for items that are not candidates.
        items: A rows x clusters x k array of each cluster's best candidates, best first.
        mixes: The rows x clusters mix of each row's user.
        weight: The weight of the divergence from that mix.
    """
    n_rows, n_clusters, k = items.shape
    lists = np.full((n_rows, k), NO_ITEM, np.int32)
    for row in range(n_rows):
        scale = _relevance_scale(scores[row])
        taken = np.zeros(n_clusters, np.int64)
        for slot in range(k):
            best = (-np.inf, -np.inf, 0)
            chosen = -1
            for cluster in range(n_clusters):
                item = items[row, cluster, taken[cluster]]
                if item != NO_ITEM:
                    score = float(scores[row, item])
                    taken[cluster] += 1
                    value = (1 - weight) * score / scale / (slot + 1) - weight * _divergence(mixes[row], taken)
                    taken[cluster] -= 1
                    sort_key = (value, score, -int(item))
                    if sort_key > best:
                        best = sort_key
                        chosen = cluster
            if chosen >= 0:
                lists[row, slot] = items[row, chosen, taken[chosen]]
                taken[chosen] += 1
    return lists


@kernel
def _relevance_scale(scores: Floats) -> float:
    """Return how far the best candidate's score is above the mean candidate's, or 1 where all are equal."""
    best = -np.inf
    total = 0.0
    count = 0
    for score in scores:
        if score > -np.inf:
            best = max(best, score)
            total += score
            count += 1
    return best - total / count if count and best > total / count else 1.0


@kernel
def _divergence(mix: Floats, taken: Ints) -> float:
    """Return KL(user's mix || list's mix), for a list that has taken this many items of each cluster."""
    total = 0.0
    for cluster, share in enumerate(mix):
        if share > 0:
            list_share = (1 - _SMOOTHING) * taken[cluster] / taken.sum() + _SMOOTHING * share
            total += share * np.log(share / list_share)
    return total
