"""Measuring a round: for all agents, for each user cluster and segment, and for each group of an A/B test."""

from typing import NamedTuple

import numpy as np

from simrec import metrics
from simrec.audience import BROWSED, ground_truth_of
from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.data import Events
from simrec.dynamics import AudienceState
from simrec.ranking import Candidates
from simrec.simulation.catalogue import Catalogue
from simrec.simulation.context import AgentOrigins, Recording
from simrec.simulation.state import Measurements


class Measured(NamedTuple):
    """What is measured of a round. `RoundResult` describes the fields."""

    measurements: Measurements
    group_rates: Floats
    exposure: Floats


class RoundMetrics:
    """This holds one list for each agent from before the round's visits, and the truth to judge them by.

    Lists are measured once for each agent and not for each visit, as coverage would otherwise grow with traffic.

    Attributes:
        populations: By name, a mask of the agents in each group that is measured.
        taste_match: For each agent, the appeal of its list as a share of that of its best possible list.
    """

    def __init__(
        self,
        lists: Ints,
        candidates: Candidates,
        popularity: metrics.Popularity,
        audience: AudienceState,
        catalogue: Catalogue,
        agents: AgentOrigins,
        is_new: Bools,
        is_treated: Bools | None,
    ) -> None:
        self._catalogue = catalogue
        self._available = audience.available
        self._layout = audience.choice.layout
        self._segments = {"new": is_new, **agents.segments} if agents.segments else {}
        self.populations = agents.populations() | self._segments
        # A stratum is a set of agents that no cluster or group divides, so that demand is summed once for each.
        self._strata = agents.clusters
        if is_treated is not None:
            self.populations |= {"control": ~is_treated, "treatment": is_treated}
            self._strata = 2 * self._strata + is_treated

        self._truth = ground_truth_of(audience.choice, audience.tastes, candidates, self._strata, lists)
        self.taste_match = self._truth.taste_ndcg
        rows, slots = np.nonzero(self._truth.best_lists != NO_ITEM)
        self._wanted = Events(rows, self._truth.best_lists[rows, slots], len(lists), candidates.n_items).pairs()
        self._lists = lists
        self._candidates = candidates
        self._popularity = popularity

    def measure(
        self,
        consumed: Events,
        ranks: Ints,
        visits: Ints,
        falls_back: Floats,
        recording: Recording,
    ) -> Measured:
        """Return the round's metrics for each population.

        Args:
            consumed: The round's events, with agent indices as their users.
            ranks: Each event's rank in its list.
            visits: Each agent's number of visits.
            falls_back: The share of each agent's lists that the fallback made.
            recording: Which further metrics the scenario has.
        """
        catalogue = self._catalogue
        appeal = self._truth.log_relative_appeal(consumed.users, consumed.items)
        has = ["providers"] if catalogue.providers else []
        measurements = {}
        views = {}
        for name, members in self.populations.items():
            agents = np.flatnonzero(members)
            events = np.flatnonzero(members[consumed.users])
            is_everyone = len(agents) == len(members)
            is_segment = name in self._segments
            view = views[name] = metrics.RoundLists(
                items=self._lists if is_everyone else self._lists.take(agents, axis=0),
                wanted=self._wanted if is_everyone else self._wanted[agents],
                candidates=self._candidates if is_everyone else self._candidates[agents],
                popularity=self._popularity,
                groups=catalogue.groups,
                item_ids=catalogue.features.item_ids,
                falls_back=falls_back[agents],
                requests=visits[agents],
                taste_match=self.taste_match[agents],
                demand=None if is_segment else self._demand_of(agents),
                consumed=consumed.items[events],
                from_list=ranks[events] != BROWSED,
                appeal=appeal[events],
                available=self._available,
                item_clusters=catalogue.clusters,
                providers=catalogue.providers,
            )
            measured = metrics.measure(view, "round", recording.plugin_metrics, has, is_segment)
            if recording.n_rows:
                measured |= metrics.row_plays(ranks[events], int(view.requests.sum()), self._layout, recording.n_rows)
            measurements[name] = measured | metrics.group_shares(view, catalogue.share_groups)
        everyone = views["all"]
        group_rates = np.column_stack([metrics.listing_rates(everyone), metrics.true_positive_rates(everyone)])
        return Measured(measurements, group_rates, (everyone.slot_counts / len(self._lists)).astype(np.float32))

    def _demand_of(self, agents: Ints) -> Floats:
        """Return the demand for each item of some agents, who must make up whole strata."""
        return self._truth.demand[np.flatnonzero(np.bincount(self._strata[agents]))].sum(axis=0)
