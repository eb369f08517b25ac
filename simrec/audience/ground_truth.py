"""The truth about what agents like, against which lists and consumption are measured."""

from dataclasses import dataclass

import numpy as np

from simrec.audience.choice import ChoiceRule
from simrec.audience.tastes import Agents
from simrec.core.arrays import NO_ITEM, Floats, Ints, blocks, kernel
from simrec.core.exponentials import softmax
from simrec.ranking import Candidates, best_columns, rank_discounts


@dataclass(frozen=True)
class GroundTruth:
    """How some agents see the catalogue."""

    choice: ChoiceRule
    tastes: Agents
    log_mean_appeal: Floats
    best_lists: Ints
    """Each agent's k most appealing candidates."""
    demand: Floats
    """Clusters x items: the sum, over a cluster's agents, of each item's share of the agent's appeal."""

    def log_relative_appeal(self, agents: Ints, items: Ints) -> Floats:
        """log a - log(the agent's mean a over what is on offer), for pairs of agent and item."""
        log_appeal = self.choice.log_appeal(self.tastes.take(agents, axis=0), items[:, None])
        return log_appeal[:, 0] - self.log_mean_appeal[agents]

    def taste_ndcg(self, lists: Ints) -> Floats:
        """For each agent; NaN for one that has no candidate left."""
        served, best = self._worth(lists), self._worth(self.best_lists)
        return np.divide(served, best, out=np.full(len(best), np.nan), where=best > 0)

    def _worth(self, lists: Ints) -> Floats:
        relative = self.choice.log_appeal(self.tastes, lists) - self.log_mean_appeal[:, None]
        return np.exp(np.where(lists == NO_ITEM, -np.inf, relative)) @ rank_discounts(lists.shape[1])


def ground_truth_of(choice: ChoiceRule, tastes: Agents, candidates: Candidates, clusters: Ints, k: int) -> GroundTruth:
    """At one moment, which all rows of `candidates` share."""
    n_agents, n_items = len(tastes), candidates.n_items
    n_available = round(candidates.available_shares().sum())
    log_mean_appeal, biases = np.empty(n_agents), choice.appeal_biases
    best_lists = np.empty((n_agents, k), np.int32)
    demand = np.zeros((clusters.max() + 1, n_items))
    for rows in blocks(n_agents, n_items):
        shares = choice.affinity.of(tastes[rows])
        candidates.mask_unavailable(shares, rows, -np.inf)
        log_mean_appeal[rows] = softmax(shares, biases) - np.log(max(n_available, 1))
        demand += _sums_by_cluster(shares, clusters[rows].astype(np.int32), len(demand))
        candidates.mask(shares, rows, -np.inf)
        best_lists[rows] = best_columns(shares, k).items
    return GroundTruth(choice, tastes, log_mean_appeal, best_lists, demand)


@kernel
def _sums_by_cluster(shares: Floats, clusters: Ints, n_clusters: int) -> Floats:
    sums = np.zeros((n_clusters, shares.shape[1]), np.float32)
    for row, cluster in enumerate(clusters):
        for item in range(shares.shape[1]):
            sums[cluster, item] += shares[row, item]
    return sums
