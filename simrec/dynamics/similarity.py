"""Which agents have like tastes."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2

from simrec.audience import Agents, ChoiceRule
from simrec.core.arrays import Floats, Ints

_PROFILE_ITEMS = 100
_MOST_CLUSTERS = 20


def taste_profiles(choice: ChoiceRule, tastes: Agents) -> Floats:
    """Return each agent's affinities for the most liked items.

    The rows are centred and scaled, so that the product of two rows is their correlation.
    """
    items = np.argsort(-choice.liked_biases, kind="stable")[:_PROFILE_ITEMS]
    affinities = choice.affinity.of_lists(tastes, np.broadcast_to(items, (len(tastes), len(items))))
    affinities = affinities - affinities.mean(axis=1, keepdims=True)
    return affinities / np.maximum(np.linalg.norm(affinities, axis=1, keepdims=True), 1e-12)


def taste_clusters(profiles: Floats, rng: np.random.Generator) -> Ints:
    """Put the agents in up to twenty clusters of like taste by k-means, and return each one's cluster, from 0."""
    n_clusters = min(_MOST_CLUSTERS, len(profiles) // 2)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about a cluster that ends up empty
        _, clusters = kmeans2(profiles, n_clusters, minit="points", rng=rng)
    return np.unique(clusters, return_inverse=True)[1]
