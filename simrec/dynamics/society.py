"""Who is like whom, and who knows whom."""

import warnings

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.cluster.vq import kmeans2

from simrec.audience import Agents, ChoiceRule
from simrec.core.arrays import Floats, Ints
from simrec.data import ties_of

_PROFILE_ITEMS, _CAMPS = 100, 20


def profiles_of(choice: ChoiceRule, tastes: Agents) -> Floats:
    """Each agent's affinities for the most liked items, scaled so that the product of two rows is their correlation."""
    items = np.argsort(-choice.liked_biases, kind="stable")[:_PROFILE_ITEMS]
    affinities = choice.affinity.of_lists(tastes, np.broadcast_to(items, (len(tastes), len(items))))
    affinities = affinities - affinities.mean(axis=1, keepdims=True)
    return affinities / np.maximum(np.linalg.norm(affinities, axis=1, keepdims=True), 1e-12)


def camps_of(profiles: Floats, rng: np.random.Generator) -> Ints:
    """Up to twenty camps of like tastes, numbered from 0."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a camp that ends up empty
        camps = kmeans2(profiles, min(_CAMPS, len(profiles) // 2), minit="points", rng=rng)[1]
    return np.unique(camps, return_inverse=True)[1]


def generated_friends(camps: Ints, n_friends: int, homophily: float, rng: np.random.Generator) -> sparse.csr_array:
    """A stochastic block model. That share of an agent's friends is drawn from its camp, and the rest from everyone."""
    sizes = np.bincount(camps)
    chances = n_friends * ((1 - homophily) / (len(camps) - 1) + np.diag(homophily / np.maximum(sizes - 1, 1)))
    agent_indices = np.argsort(camps, kind="stable").tolist()
    graph = nx.stochastic_block_model(
        sizes.tolist(), np.minimum(chances, 1), agent_indices, seed=int(rng.integers(2**31))
    )
    return ties_of(graph, len(camps))
