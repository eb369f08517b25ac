"""What is recorded of a round: for all agents, for each user cluster, and for each group of a test."""

import numpy as np

from simrec import metrics
from simrec.audience import BROWSED, ground_truth_of
from simrec.core.arrays import NO_ITEM, Bools, Ints
from simrec.data import Events
from simrec.dynamics import AudienceState
from simrec.ranking import Candidates
from simrec.simulation.state import Measurements, ReplicateContext


class RoundMetrics:
    """It begins with one list for each agent: counted over visits, coverage would grow with traffic."""

    def __init__(
        self,
        lists: Ints,
        candidates: Candidates,
        popularity: metrics.Popularity,
        audience_state: AudienceState,
        context: ReplicateContext,
        treated: Bools | None,
    ) -> None:
        self._context, self._lists, self._on_offer = context, lists, audience_state.available
        self.populations, strata = context.populations(), context.agent_clusters
        if treated is not None:
            self.populations |= {"control": ~treated, "treatment": treated}
            strata = 2 * strata + treated
        truth = self._truth = ground_truth_of(
            audience_state.choice, audience_state.tastes, candidates, strata, context.k
        )
        n_items, groups = candidates.n_items, context.groups
        agent_indices, slots = np.nonzero(truth.best_lists != NO_ITEM)
        liked = Events(agent_indices, truth.best_lists[agent_indices, slots], len(lists), n_items).pairs()

        self.match = truth.taste_ndcg(lists)
        self.exposure = (metrics.slot_counts(lists, n_items) / len(lists)).astype(np.float32)
        listing = metrics.listing_rates(lists, candidates.users_per_item(), groups)
        self.group_rates = np.column_stack([listing, metrics.true_positive_rates(lists, liked, groups)])
        self.measurements: Measurements = {}
        for name, members in self.populations.items():
            rows = np.flatnonzero(members)
            theirs, wanted, open_to = (
                (lists, liked, candidates)
                if name == "all"
                else (lists.take(rows, axis=0), liked[rows], candidates[rows])
            )
            demand = truth.demand[np.flatnonzero(np.bincount(strata[members]))].sum(axis=0)
            self.measurements[name] = metrics.exposure(theirs, popularity, open_to, groups) | {
                "eoe_taste": metrics.error_of_exposure(metrics.slot_counts(theirs, n_items), demand),
                "reo": metrics.reo(theirs, wanted, groups),
                "taste_ndcg": metrics.mean(self.match[members]),
            }
            shown = metrics.Lists(theirs, wanted, popularity.counts, context.features.item_ids)
            self.measurements[name] |= metrics.own_metrics(context.metrics, shown)

    def add_consumption(self, consumed: Events, ranks: Ints, visits: Ints, falls_back: Bools) -> None:
        """All are by seat."""
        context, appeal = self._context, self._truth.log_relative_appeal(consumed.users, consumed.items)
        for name, members in self.populations.items():
            theirs, n_visits = members[consumed.users], visits[members].sum()
            self.measurements[name] |= {
                "consumption": metrics.ratio(theirs.sum(), n_visits),
                "list_share": metrics.mean(ranks[theirs] != BROWSED),
                "fallback_share": metrics.ratio(visits[members & falls_back].sum(), n_visits),
                "appeal": metrics.mean(appeal[theirs]),
            } | metrics.concentration(consumed.items[theirs], context.item_clusters, self._on_offer)
            if context.providers:
                counts = metrics.slot_counts(self._lists[members], consumed.n_items), consumed[theirs].item_counts()
                self.measurements[name] |= metrics.by_provider(*counts, context.providers, self._on_offer)
