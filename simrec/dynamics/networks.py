"""Homogenisation and fragmentation: whether like people consume alike, and whether items split into communities."""

from typing import Self

import networkx as nx
import numpy as np

from simrec.core.arrays import Bools, Floats, Ints, blocks
from simrec.data import Events
from simrec.dynamics.interface import Conclusion, Dynamic, RoundOutcome, SimulationStart
from simrec.dynamics.similarity import taste_profiles
from simrec.metrics import Metric, Unit, mean
from simrec.metrics.metric import INDEX, NON_NEGATIVE

_MOST_PAIRS = 3000
_GRAPH_ITEMS = 120
_LINKS_PER_ITEM = 4
_NO_LINKS = "no two items go together"


class Networks(Dynamic):
    """This changes nothing, and only measures. `simulation.networks` switches it on.

    Each sampled agent is paired with the one whose taste was nearest at the start, and their histories are compared.
    """

    name = "networks"
    metrics = (
        Metric(
            name="overlap",
            label="Overlap of like users",
            better="neither",
            unit=INDEX,
            meaning="How much of their histories two agents of like taste share. It rises as consumption grows alike.",
            empty_when="no two such agents both have a history",
            stages=("round",),
            is_main=True,
            figure="trend",
        ),
        Metric(
            name="modularity",
            label="Modularity",
            better="neither",
            unit=Unit(-0.5, 1.0),
            meaning="How far the top items fall into communities with audiences of their own. "
            "It rises as the audience fragments.",
            empty_when=_NO_LINKS,
            stages=("end",),
            is_main=True,
        ),
        Metric(
            name="communities",
            label="Communities",
            better="neither",
            unit=NON_NEGATIVE,
            meaning="The number of communities into which the top items fall.",
            empty_when=_NO_LINKS,
            stages=("end",),
        ),
    )

    def __init__(self, profiles: Floats, rng: np.random.Generator) -> None:
        self._agents = np.sort(rng.permutation(len(profiles))[:_MOST_PAIRS])
        self._partners = np.empty_like(self._agents)
        self._overlaps = np.full(len(profiles), np.nan)
        for rows in blocks(len(self._agents), len(profiles)):
            correlations = profiles[self._agents[rows]] @ profiles.T
            correlations[np.arange(len(correlations)), self._agents[rows]] = -np.inf  # nobody is their own partner
            self._partners[rows] = correlations.argmax(axis=1)

    @classmethod
    def build(cls, start: SimulationStart) -> Self:
        return cls(taste_profiles(start.audience.choice, start.tastes), start.streams.get("pairs"))

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        """Compute the Jaccard index of each pair's histories."""
        consumed = outcome.histories.signed_in().pairs()
        own = consumed[self._agents]
        partners = consumed[self._partners]
        n_shared = own.multiply(partners).sum(axis=1)
        n_in_either = (own + partners).sum(axis=1)
        both_have_any = (own.sum(axis=1) > 0) & (partners.sum(axis=1) > 0)
        self._overlaps[self._agents] = np.where(both_have_any, n_shared / np.maximum(n_in_either, 1), np.nan)

    def measure(self, outcome: RoundOutcome, members: Bools) -> dict[str, float]:
        return {"overlap": mean(self._overlaps[members])}

    def conclude(self, n_rounds: int, histories: Events) -> Conclusion:
        return co_consumption(histories)


def co_consumption(histories: Events) -> Conclusion:
    """Return the metrics and the links of a graph that joins each top item to those with the most similar audiences."""
    top_items, correlations = _correlations_of_top_items(histories)
    nearest = np.argsort(-correlations, axis=1, kind="stable")[:, :_LINKS_PER_ITEM]
    links = [
        (int(top_items[row]), int(top_items[other]), float(correlations[row, other]))
        for row, others in enumerate(nearest)
        for other in others
        if correlations[row, other] > 1e-6
    ]
    if not links:
        return Conclusion({"modularity": np.nan, "communities": np.nan})

    graph = nx.Graph()
    graph.add_weighted_edges_from(links)
    communities = sorted(nx.community.louvain_communities(graph, seed=0), key=lambda items: (-len(items), min(items)))
    community_of = {item: number for number, items in enumerate(communities, start=1) for item in items}
    items, others, weights = map(np.array, zip(*links, strict=True))
    table = {"item": items, "other": others, "weight": weights, "community": np.array([community_of[i] for i in items])}
    metrics = {"modularity": nx.community.modularity(graph, communities), "communities": float(len(communities))}
    return Conclusion(metrics, {"network": table})


def _correlations_of_top_items(histories: Events) -> tuple[Ints, Floats]:
    """Return the most consumed items, and how their audiences correlate.

    By cosine similarity, every item would be joined to the few that nearly everyone has had.
    """
    consumed = histories.signed_in().pairs()
    audience_sizes = np.bincount(consumed.indices, minlength=histories.n_items)
    top_items = np.argsort(-audience_sizes, kind="stable")[: min(_GRAPH_ITEMS, np.count_nonzero(audience_sizes))]
    columns = consumed[:, top_items].astype(float)
    n_users = max(int(np.count_nonzero(np.diff(consumed.indptr))), 1)
    shares = audience_sizes[top_items] / n_users
    covariances = (columns.T @ columns).toarray() / n_users - np.outer(shares, shares)
    deviations = np.sqrt(np.maximum(shares * (1 - shares), 1e-12))
    correlations = covariances / np.outer(deviations, deviations)
    np.fill_diagonal(correlations, 0)
    return top_items, correlations
