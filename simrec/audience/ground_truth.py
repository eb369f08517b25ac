"""The truth about what agents like, against which lists and consumption are measured."""

from dataclasses import dataclass

import numpy as np

from simrec.audience.choice import ChoiceRule
from simrec.audience.tastes import Agents
from simrec.core.arrays import NO_ITEM, Floats, Ints, blocks, entries_at, kernel
from simrec.core.exponentials import softmax
from simrec.ranking import Candidates, best_columns

_CELLS_OF_A_PAIR = 8  # so that blocks hold some 30,000 pairs, and their tastes are never all copied at once


@dataclass(frozen=True)
class GroundTruth:
    """This says how much some agents like the items that are available at one time.

    An item's relative appeal is its appeal to an agent, divided by the mean appeal of the available items to that
    agent. Unlike appeal itself, it can be compared between agents.
    """

    choice: ChoiceRule
    tastes: Agents
    log_mean_appeal: Floats
    """For each agent, the log of the available items' mean appeal."""
    best_lists: Ints
    """Each agent's k most appealing candidates."""
    taste_ndcg: Floats
    """The NDCG of each agent's served list, with appeal as the gain. It is NaN if no candidate is left."""
    demand: Floats
    """Clusters x items: the sum, over a cluster's agents, of each item's share of the agent's appeal."""

    def log_relative_appeal(self, agents: Ints, items: Ints) -> Floats:
        """Return the log of the relative appeal for each pair of an agent and an item."""
        log_appeal = np.empty(len(agents))
        for pairs in blocks(len(agents), _CELLS_OF_A_PAIR):
            tastes = self.tastes.take(agents[pairs], axis=0)
            log_appeal[pairs] = self.choice.log_appeal(tastes, items[pairs, None])[:, 0]
        return log_appeal - self.log_mean_appeal[agents]


def ground_truth_of(
    choice: ChoiceRule, tastes: Agents, candidates: Candidates, clusters: Ints, lists: Ints
) -> GroundTruth:
    """Work out how much some agents like the items.

    Args:
        choice: The rule that defines appeal.
        tastes: A row for each agent.
        candidates: The items that each agent may consume. All of its rows must have the same time.
        clusters: Each agent's cluster, by which demand is summed.
        lists: Agents x k: the served lists. The best lists are as long.
    """
    n_agents, k = lists.shape
    n_available = round(candidates.available_shares().sum())
    biases = choice.appeal_biases
    log_mean_appeal = np.empty(n_agents)
    best_lists = np.empty((n_agents, k), np.int32)
    gains = np.empty((2, n_agents, k), np.float32)  # of the served lists, and of the best
    demand = np.zeros((clusters.max() + 1, candidates.n_items))
    for rows in blocks(n_agents, candidates.n_items):
        # This table starts as affinities, and the softmax turns it into shares of appeal in place.
        shares = choice.affinity.of(tastes[rows])
        shares *= choice.affinity_as_taste
        candidates.mask_unavailable(shares, rows, -np.inf)
        log_total_appeal = softmax(shares, biases)
        log_mean_appeal[rows] = log_total_appeal - np.log(max(n_available, 1))
        demand += _sums_by_cluster(shares, clusters[rows].astype(np.int32), len(demand))
        gains[0, rows] = entries_at(shares, lists[rows])
        candidates.mask(shares, rows, -np.inf)
        best_lists[rows], gains[1, rows] = best_columns(shares, k)
    gains = np.where(np.stack([lists, best_lists]) == NO_ITEM, 0, gains)
    discounts = choice.discounts(k)
    served = gains[0] @ discounts
    best = gains[1] @ np.sort(discounts)[::-1]
    taste_ndcg = np.divide(served, best, out=np.full(n_agents, np.nan), where=best > 0)
    return GroundTruth(choice, tastes, log_mean_appeal, best_lists, taste_ndcg, demand)


@kernel
def _sums_by_cluster(shares: Floats, clusters: Ints, n_clusters: int) -> Floats:
    sums = np.zeros((n_clusters, shares.shape[1]), np.float32)
    for row, cluster in enumerate(clusters):
        for item in range(shares.shape[1]):
            sums[cluster, item] += shares[row, item]
    return sums
