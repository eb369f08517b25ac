"""An audience of the user's own, in place of one that is fitted to a log."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from simrec.audience.choice import ChoiceRule, Weights
from simrec.audience.interface import Audience
from simrec.audience.settings import AudienceSettings, PluginAudienceSettings
from simrec.audience.tastes import Affinity, Agents, Tastes
from simrec.core.arrays import NO_ITEM, Floats, Ints, blocks
from simrec.core.plugins import Adapter
from simrec.ranking import Candidates

_LEAST_APPEAL = 1e-30  # so that its log is finite


class AudiencePlugin(Adapter, Affinity, Tastes):
    """This presents a plug-in audience as a model of tastes, and checks everything that the plug-in returns.

    An agent's row of `Agents` holds only its index. The item biases are 0, so affinity is the log of the plug-in's
    appeal.
    """

    def __init__(self, settings: PluginAudienceSettings) -> None:
        super().__init__(settings)
        self.n_users = getattr(self.plugin, "n_users", 0)
        self.n_items = getattr(self.plugin, "n_items", 0)
        if not all(isinstance(size, Integral) and int(size) > 1 for size in (self.n_users, self.n_items)):
            raise settings.fault("needs n_users and n_items, as whole numbers above 1")
        self.item_biases = np.zeros(self.n_items, np.float32)

    @property
    def affinity(self) -> Affinity:  # type: ignore[override]
        return self

    @property
    def arrivals(self) -> Ints | None:
        """The round in which each item becomes available, or None if the plug-in does not say."""
        given = getattr(self.plugin, "arrivals", None)
        return None if given is None else self._whole_numbers("arrivals", given, self.n_items)

    @property
    def clusters(self) -> Ints | None:
        """Each agent's cluster, or None if the plug-in does not say."""
        given = getattr(self.plugin, "clusters", None)
        return None if given is None else self._whole_numbers("clusters", given, self.n_users)

    def begin(self, rng: np.random.Generator) -> None:
        """Let the plug-in draw one replicate's audience."""
        with self.settings.guarded("begin"):
            self.plugin.begin(rng)

    def visits(self, round_number: int, rng: np.random.Generator) -> Ints | None:
        """Return each agent's number of visits in a round, or None if the plug-in does not say."""
        if not hasattr(self.plugin, "visits"):
            return None
        with self.settings.guarded("visits"):
            given = self.plugin.visits(round_number, rng)
        return self._whole_numbers("visits", given, self.n_users)

    def draw(self, users: Ints, rng: np.random.Generator) -> Agents:
        return users[:, None].copy()

    def of(self, agents: Agents) -> Floats:
        return np.log(np.maximum(self._appeal(agents), _LEAST_APPEAL)).astype(np.float32)

    def of_lists(self, agents: Agents, lists: Ints) -> Floats:
        return np.log(np.maximum(self.appeal_of_lists(agents, lists), _LEAST_APPEAL))

    def appeal_of_lists(self, agents: Agents, lists: Ints) -> Floats:
        """Return the appeal of the items in each agent's list, as agents x k."""
        appeal = np.empty(lists.shape)
        for rows in blocks(len(agents), self.n_items):
            appeal[rows] = np.take_along_axis(self._appeal(agents[rows]), lists[rows], axis=1)
        return appeal

    def _appeal(self, agents: Agents) -> Floats:
        """Return the plug-in's agents x items appeal, after checking it."""
        with self.settings.guarded("appeal"):
            appeal = np.asarray(self.plugin.appeal(agents[:, 0].copy()), np.float64)
        expected = (len(agents), self.n_items)
        if appeal.shape != expected:
            raise self.settings.fault(f"gave appeal of shape {appeal.shape}, and not users x items, {expected}")
        if not 0 <= appeal.min() <= appeal.max() < np.inf:
            raise self.settings.fault("gave appeal that is negative or not a number")
        return appeal

    def _whole_numbers(self, name: str, given: Any, length: int) -> Ints:
        """Return what the plug-in gave as `name`, after checking that it is `length` whole numbers of 0 or more."""
        numbers = np.asarray(given)
        if numbers.shape != (length,) or numbers.dtype.kind not in "iu" or numbers.min() < 0:
            raise self.settings.fault(f"should give {length} whole numbers of 0 or more as {name}")
        return numbers.astype(np.int64)


@dataclass(frozen=True)
class SuppliedChoice(ChoiceRule):
    """The choice rule of a supplied audience, in which nobody browses and appeal is used as it is given.

    Under the logit, a slot weighs appeal x attention, against 1 for leaving. A click model gets appeal as attraction.
    """

    affinity: AudiencePlugin

    def weight_blocks(
        self, tastes: Agents, lists: Ints, candidates: Candidates, extra_awareness: sparse.csr_array | None = None
    ) -> Iterator[Weights]:
        as_given = np.zeros(len(lists))
        no_browsing = np.zeros((len(lists), 1), np.float32)
        yield Weights(slice(None), self.slot_weights(tastes, lists, as_given), no_browsing, as_given)

    def slot_weights(self, tastes: Agents, lists: Ints, log_mean_appeals: Floats) -> Floats:
        return self.affinity.appeal_of_lists(tastes, lists) * self.attention(lists.shape[1]) * (lists != NO_ITEM)

    def attraction(self, slots: Floats) -> Floats:
        return slots / self.attention(slots.shape[-1])


@dataclass(frozen=True)
class SuppliedAudience(Audience):
    """An audience whose tastes and visits come from a plug-in. Nothing about it is calibrated."""

    tastes: AudiencePlugin

    @classmethod
    def drawn(cls, world: AudienceSettings, rng: np.random.Generator) -> "SuppliedAudience":
        """Make the plug-in that a world names, and let it draw one replicate."""
        assert world.audience
        plugin = AudiencePlugin(world.audience)
        plugin.begin(rng)
        choice = SuppliedChoice(
            plugin, plugin.item_biases, popularity_as_taste=1.0, position_discount=world.position_discount
        )
        return cls(plugin, choice, np.ones(plugin.n_users))

    def draw_visits(self, round_number: int, rates: Floats, rng: np.random.Generator) -> Ints:
        """Return the plug-in's own visits times the rates, rounded at random, or Poisson visits if it has none.

        The rates are 1 unless a dynamic changes them.
        """
        planned = self.tastes.visits(round_number, rng)
        if planned is None:
            return rng.poisson(rates)
        return (planned * rates + rng.random(len(planned))).astype(np.int64)

    @property
    def plugin(self) -> Any:
        return self.tastes.plugin

    @property
    def clusters(self) -> Ints | None:
        return self.tastes.clusters
