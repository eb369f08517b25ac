"""A closer look at one fit: how it ranks for a few users, and how its scores are distributed."""

from itertools import pairwise
from typing import Any

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.data import ITEM_CLUSTERS, USER_CLUSTERS, Events, Groups, Split
from simrec.data.clusters import NO_CLUSTER
from simrec.models.baselines import popularity_scores
from simrec.policy import Policy
from simrec.ranking import History, Query, Scorer

_RANKING_DEPTH = 100
_SCORES_SAMPLED = 3_000_000
_LEAST_USERS_SAMPLED = 100
_USERS_SHOWN = 5
_BINS = 40


def ranking_rows(
    policy: Policy,
    split: Split,
    query: Query,
    user_clusters: Ints,
    item_clusters: Ints,
    k: int,
    rng: np.random.Generator,
) -> list[dict[str, Any]]:
    """Return the top of the ranking of one random user from each cluster, with users and items as indices.

    Args:
        policy: The fitted policy.
        split: The offline study's events.
        query: A row for each of `split.listed_users`.
        user_clusters: The cluster of every user.
        item_clusters: The cluster of every item.
        k: The length of a list.
        rng: For the choice of the users, and for the ranker.
    """
    rows = _one_row_per_cluster(user_clusters[split.listed_users], rng)
    if not len(rows):
        return []
    examples = query[rows]
    is_whole = policy.settings.rules or policy.settings.layout  # these make whole lists, and no deeper ranking
    depth = k if is_whole else int(min(_RANKING_DEPTH, policy.settings.ranker.longest_list))
    lists = policy.lists(examples, depth, rng)
    mostpop_ranks = _mostpop_ranks(split.train, examples)
    return [
        {
            "users": USER_CLUSTERS[user_clusters[examples.users[row]]],
            "user": examples.users[row],
            "rank": slot + 1,
            "item": item,
            "item_cluster": ITEM_CLUSTERS[item_clusters[item]],
            "mostpop_rank": mostpop_ranks[row, item],
        }
        for (row, slot), item in np.ndenumerate(lists)
        if item != NO_ITEM
    ]


def _one_row_per_cluster(clusters: Ints, rng: np.random.Generator) -> Ints:
    """Return the index of one random member of each cluster that has any."""
    shuffled = rng.permutation(len(clusters))
    shuffled = shuffled[clusters[shuffled] != NO_CLUSTER]
    _, firsts = np.unique(clusters[shuffled], return_index=True)
    return shuffled[firsts]


def _mostpop_ranks(train: Events, query: Query) -> Ints:
    """Return, for the query's users x items, each item's rank by popularity among the user's candidates, from 1."""
    n_users = len(query.users)
    popularity = np.tile(popularity_scores(train), (n_users, 1))
    query.candidates.mask(popularity, slice(0, n_users), -np.inf)
    return 1 + np.argsort(np.argsort(-popularity, kind="stable"))


def score_rows(scorer: Scorer, split: Split, groups: Groups, rng: np.random.Generator) -> list[dict[str, Any]]:
    """Return histograms of a model's scores for a sample of users.

    Each group of items has one of all user-item pairs outside training, and one of the test pairs. A few users each
    have one of their own pairs outside training.
    """
    train = split.train
    trained_users = np.flatnonzero(train.signed_in().user_counts())
    n_sampled = max(_SCORES_SAMPLED // train.n_items, _LEAST_USERS_SAMPLED)
    users = rng.permutation(trained_users)[:n_sampled]
    scores = scorer(Query.for_users(users, train.n_items, History.of(train)))
    is_untrained = ~train.pairs()[users].toarray()
    is_tested = split.test.pairs()[users].toarray()

    samples = {}
    for name, members in zip(groups.names, groups.members.T, strict=True):
        samples["all", name] = scores[is_untrained & members]
        samples["test", name] = scores[is_tested & members]
    for row in range(min(_USERS_SHOWN, len(users))):
        samples["user", f"user {row + 1}"] = scores[row, is_untrained[row]]
    return _histograms({key: sample for key, sample in samples.items() if len(sample)})


def _histograms(samples: dict[tuple[str, str], Floats]) -> list[dict[str, Any]]:
    """Return the density of each sample on common bins, which leave out only the far tails of any sample."""
    ends = [np.quantile(sample, (0.002, 0.998)) for sample in samples.values()]
    edges = np.histogram_bin_edges(np.array(ends, np.float64), _BINS)
    rows = []
    for (pairs, name), sample in samples.items():
        counts, _ = np.histogram(sample, edges)
        for count, (low, high) in zip(counts, pairwise(edges), strict=True):
            density = count / len(sample) / (high - low)
            rows.append({"pairs": pairs, "name": name, "score": low / 2 + high / 2, "density": density})
    return rows
