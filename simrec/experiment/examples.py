"""A closer look at one fit: how it ranks for a few users, and how its scores are distributed."""

from typing import Any

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.data import ITEM_CLUSTERS, USER_CLUSTERS, Groups, Split, cluster_items
from simrec.data.clusters import NO_CLUSTER
from simrec.models.baselines import popularity_scores
from simrec.policy import Policy
from simrec.ranking import History, Query, Scorer

_RANKING_DEPTH = 100
_SCORES_SAMPLED = 3_000_000
_USERS_SHOWN = 5
_BINS = 40


def ranking_rows(
    policy: Policy, split: Split, query: Query, user_clusters: Ints, k: int, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """The top of the ranking of a random user from each cluster. `query` follows `split.listed_users`."""
    shuffled = rng.permutation(len(split.listed_users))
    shuffled = shuffled[user_clusters[split.listed_users[shuffled]] != NO_CLUSTER]
    if not len(shuffled):
        return []
    clusters, firsts = np.unique(user_clusters[split.listed_users[shuffled]], return_index=True)
    theirs = query[shuffled[firsts]]
    users = theirs.users
    depth = int(min(_RANKING_DEPTH, policy.settings.ranker.longest_list))
    depth = k if policy.settings.rules else depth  # rules are about whole lists
    lists = policy.lists(theirs, depth, rng)

    popularity = np.tile(popularity_scores(split.train), (len(users), 1))
    theirs.candidates.mask(popularity, slice(0, len(users)), -np.inf)
    mostpop_ranks = 1 + np.argsort(np.argsort(-popularity, kind="stable"))
    item_clusters = cluster_items(policy.popularity.counts)
    return [
        {"users": USER_CLUSTERS[clusters[row]], "user": users[row], "rank": slot + 1, "item": item}
        | {"item_cluster": ITEM_CLUSTERS[item_clusters[item]], "mostpop_rank": mostpop_ranks[row, item]}
        for (row, slot), item in np.ndenumerate(lists)
        if item != NO_ITEM
    ]


def score_rows(scorer: Scorer, split: Split, groups: Groups, rng: np.random.Generator) -> list[dict[str, Any]]:
    """Histograms over a sample of users: for each group, of all pairs outside training and of the test pairs, and
    for a few users, of their own pairs outside training.
    """
    trained = np.flatnonzero(split.train.signed_in().user_counts())
    users = rng.permutation(trained)[: max(_SCORES_SAMPLED // split.train.n_items, 100)]
    scores = scorer(Query.for_users(users, split.train.n_items, History.of(split.train)))
    untrained, tested = ~split.train.pairs()[users].toarray(), split.test.pairs()[users].toarray()

    samples = {}
    for name, members in zip(groups.names, groups.members.T, strict=True):
        samples["all", name] = scores[untrained & members]
        samples["test", name] = scores[tested & members]
    for row in range(min(_USERS_SHOWN, len(users))):
        samples["user", f"user {row + 1}"] = scores[row, untrained[row]]
    return _histograms({key: sample for key, sample in samples.items() if len(sample)})


def _histograms(samples: dict[tuple[str, str], Floats]) -> list[dict[str, Any]]:
    """On common bins, which leave out only the far tails of any sample."""
    ends = [np.quantile(sample, (0.002, 0.998)) for sample in samples.values()]
    edges = np.histogram_bin_edges(np.array(ends, np.float64), _BINS)
    return [
        {"pairs": pairs, "name": name, "score": low / 2 + high / 2, "density": count / len(sample) / (high - low)}
        for (pairs, name), sample in samples.items()
        for count, low, high in zip(np.histogram(sample, edges)[0], edges[:-1], edges[1:], strict=True)
    ]
