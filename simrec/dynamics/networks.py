"""Homogenisation and fragmentation: how far like people consume alike, and whether items fall into separate camps."""

from typing import Any

import networkx as nx
import numpy as np

from simrec.core.arrays import Bools, Floats, blocks
from simrec.data import Events
from simrec.dynamics.interface import Dynamic, RoundOutcome
from simrec.metrics import mean

_MOST_PAIRS = 3000
_GRAPH_ITEMS, _LINKS_EACH = 120, 4


class Overlap(Dynamic):
    """The Jaccard index of the histories of each agent and of the one whose taste was nearest at the start."""

    def __init__(self, profiles: Floats, rng: np.random.Generator) -> None:
        self._agent_indices = np.sort(rng.permutation(len(profiles))[:_MOST_PAIRS])
        self._partners, self._overlaps = np.empty_like(self._agent_indices), np.full(len(profiles), np.nan)
        for rows in blocks(len(self._agent_indices), len(profiles)):
            likeness = profiles[self._agent_indices[rows]] @ profiles.T
            likeness[np.arange(len(likeness)), self._agent_indices[rows]] = -np.inf
            self._partners[rows] = likeness.argmax(axis=1)

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        had = outcome.histories.signed_in().pairs()
        own, theirs = had[self._agent_indices], had[self._partners]
        both, have_any = own.multiply(theirs).sum(axis=1), (own.sum(axis=1) > 0) & (theirs.sum(axis=1) > 0)
        self._overlaps[self._agent_indices] = np.where(
            have_any, both / np.maximum((own + theirs).sum(axis=1), 1), np.nan
        )

    def measure(self, outcome: RoundOutcome, members: Bools) -> dict[str, float]:
        return {"overlap": mean(self._overlaps[members])}


def co_consumption(histories: Events) -> tuple[dict[str, float], dict[str, Any]]:
    """The metrics and the links of a graph that joins each top item to those whose audiences are most like its own."""
    had = histories.signed_in().pairs()
    audiences = np.bincount(had.indices, minlength=histories.n_items)
    top = np.argsort(-audiences, kind="stable")[: min(_GRAPH_ITEMS, np.count_nonzero(audiences))]
    columns = had[:, top].astype(float)
    # Correlation, since by cosine every item would be joined to the few that nearly everyone has had.
    n_users = max(int(np.count_nonzero(np.diff(had.indptr))), 1)
    shares = audiences[top] / n_users
    covariances = (columns.T @ columns).toarray() / n_users - np.outer(shares, shares)
    deviations = np.sqrt(np.maximum(shares * (1 - shares), 1e-12))
    likeness = covariances / np.outer(deviations, deviations)
    np.fill_diagonal(likeness, 0)
    links = [
        (int(top[row]), int(top[other]), float(likeness[row, other]))
        for row, others in enumerate(np.argsort(-likeness, axis=1, kind="stable")[:, :_LINKS_EACH])
        for other in others
        if likeness[row, other] > 1e-6
    ]
    if not links:
        return {"modularity": np.nan, "communities": np.nan}, {}
    graph = nx.Graph()
    graph.add_weighted_edges_from(links)
    communities = sorted(nx.community.louvain_communities(graph, seed=0), key=lambda items: (-len(items), min(items)))
    numbers = {item: number for number, items in enumerate(communities, start=1) for item in items}
    items, others, weights = map(np.array, zip(*links, strict=True))
    table = {"item": items, "other": others, "weight": weights, "community": np.array([numbers[i] for i in items])}
    return {"modularity": nx.community.modularity(graph, communities), "communities": float(len(communities))}, table
