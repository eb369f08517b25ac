"""What is recorded of a round: for all agents, for each user cluster, and for each group of a test."""

import numpy as np

from simrec import metrics
from simrec.audience import BROWSED, outlook
from simrec.base.arrays import NO_ITEM, Bools, Ints
from simrec.data import Events
from simrec.living import Mood
from simrec.ranking import Candidates
from simrec.simulation.state import Measurements, Setting


class Survey:
    """It begins with one list for each agent: counted over visits, coverage would grow with traffic."""

    def __init__(
        self,
        lists: Ints,
        candidates: Candidates,
        popularity: metrics.Popularity,
        mood: Mood,
        setting: Setting,
        treated: Bools | None,
    ) -> None:
        self._setting, self._lists, self._on_offer = setting, lists, mood.on_offer
        self.populations, strata = setting.populations(), setting.seat_clusters
        if treated is not None:
            self.populations |= {"control": ~treated, "treatment": treated}
            strata = 2 * strata + treated
        truth = self._truth = outlook(mood.choice, mood.tastes, candidates, strata, setting.k)
        n_items, groups = candidates.n_items, setting.groups
        seats, slots = np.nonzero(truth.best_lists != NO_ITEM)
        liked = Events(seats, truth.best_lists[seats, slots], len(lists), n_items).pairs()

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
            shown = metrics.Lists(theirs, wanted, popularity.counts, setting.features.item_ids)
            self.measurements[name] |= metrics.own_metrics(setting.metrics, shown)

    def add_consumption(self, consumed: Events, ranks: Ints, visits: Ints, falls_back: Bools) -> None:
        """All are by seat."""
        setting, appeal = self._setting, self._truth.log_relative_appeal(consumed.users, consumed.items)
        for name, members in self.populations.items():
            theirs, n_visits = members[consumed.users], visits[members].sum()
            self.measurements[name] |= {
                "consumption": metrics.ratio(theirs.sum(), n_visits),
                "list_share": metrics.mean(ranks[theirs] != BROWSED),
                "fallback_share": metrics.ratio(visits[members & falls_back].sum(), n_visits),
                "appeal": metrics.mean(appeal[theirs]),
            } | metrics.concentration(consumed.items[theirs], setting.item_clusters, self._on_offer)
            if setting.providers:
                counts = metrics.slot_counts(self._lists[members], consumed.n_items), consumed[theirs].item_counts()
                self.measurements[name] |= metrics.by_provider(*counts, setting.providers, self._on_offer)
