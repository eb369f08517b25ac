"""What a dynamic is: when it acts, and what it may see and change.

An agent is identified by its index. When one leaves, a newcomer takes over that index, so arrays keep their length.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from simrec.audience import Agents, Audience, AudienceSettings, ChoiceRule
from simrec.core.arrays import Bools, Floats, Ints
from simrec.core.settings import Settings
from simrec.core.streams import Streams
from simrec.data import Events
from simrec.dynamics.catalogue_changes import CatalogueChanges
from simrec.metrics import Metric
from simrec.ranking import Candidates


class DynamicSettings(Settings):
    """The keys that a dynamic adds to a scenario's `world`.

    The scenario's `world` inherits these classes, so they hold fields and no methods of their own.
    """

    @classmethod
    def within(cls, world: AudienceSettings) -> Self:
        """Return this dynamic's keys of a world."""
        return cls.model_validate({key: getattr(world, key) for key in cls.model_fields})


@dataclass(frozen=True)
class SimulationStart:
    """The calibrated audience just before round 1, from which dynamics are built."""

    world: AudienceSettings
    audience: Audience
    tastes: Agents
    """Each agent's taste."""
    log: Events
    """The starting log, in which user n is agent n."""
    lists: Ints
    """Agents x k: the lists of the starting policy."""
    candidates: Candidates
    """What each agent may be shown in round 1."""
    available: Bools
    """Which items are available in round 1."""
    agent_clusters: Ints
    """Each agent's user cluster."""
    streams: Streams
    friends: sparse.csr_array | None
    """Agents x agents: who knows whom, if the data says."""
    catalogue_changes: CatalogueChanges | None


@dataclass
class AudienceState:
    """How the audience goes into one round. It begins as calibrated in every round, and dynamics then change it.

    Replace an array to change it. A change in place would last for all later rounds.
    """

    choice: ChoiceRule
    tastes: Agents
    visit_rates: Floats
    """Each agent's mean number of visits."""
    available: Bools
    """Which items are available."""
    extra_awareness: sparse.csr_array | None = None
    """Agents x items: awareness that an agent has beyond everyone's."""


@dataclass(frozen=True)
class RoundOutcome:
    """What happened in a round. The users of its events are agent indices."""

    number: int
    consumed: Events
    histories: Events
    """All that the present agents have consumed, this round included."""
    visits: Ints
    """Each agent's number of visits."""
    taste_match: Floats
    """For each agent, the appeal of its list as a share of that of its best possible list."""
    available: Bools
    choice: ChoiceRule
    """The round's choice rule as calibrated, before any dynamic changed it."""
    tastes: Agents
    """The agents' lasting tastes, which a dynamic may change in place."""


@dataclass(frozen=True)
class Conclusion:
    """What a dynamic measures once, after the last round."""

    metrics: dict[str, float] = field(default_factory=dict)
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By the name of a result table, its columns. Items are given as indices."""


class Dynamic(ABC):
    """A process that changes the audience or the catalogue between rounds, or that watches them change.

    The class attributes describe it. The hooks, from `leaving_probabilities` on, are listed in the order in which they
    run. An instance is saved in checkpoints, so its state must be numbers and arrays.
    """

    name: ClassVar[str]
    settings: ClassVar[type[DynamicSettings]] = DynamicSettings
    switches: ClassVar[tuple[str, ...]] = ()
    """Its keys that switch it on when they are not 0."""
    metrics: ClassVar[tuple[Metric, ...]] = ()
    """The metrics that `measure` and `conclude` return."""
    when_off: ClassVar[Mapping[str, str]] = {}
    """By switch, what the report says is assumed while that is 0."""
    needs_fitted_tastes: ClassVar[bool] = True
    """Whether it cannot act on an audience that is a plug-in."""

    @property
    def stream(self) -> str:
        """The name of the random stream that `after_round` gets. Another name would give other results."""
        return self.name

    @classmethod
    def is_on(cls, world: AudienceSettings) -> bool:
        return any(getattr(world, key) for key in cls.switches)

    @classmethod
    def keys_in_use(cls, world: AudienceSettings, has_friends: bool) -> list[str]:
        """Return its keys whose values matter in this world. `has_friends` says whether the data lists friends."""
        if not cls.is_on(world):
            return []
        return [key for key in cls.settings.model_fields if key not in cls.switches or getattr(world, key)]

    @classmethod
    @abstractmethod
    def build(cls, start: SimulationStart) -> Self:
        """Return the dynamic of one replicate, before round 1. Each arm goes on with a copy."""

    def leaving_probabilities(self, probabilities: Floats) -> Floats:
        """Given each agent's probability of leaving before this round, return it as this dynamic changes it."""
        return probabilities

    def on_arrival(self, agents: Ints, tastes: Agents) -> None:  # noqa: B027 (hooks are optional)
        """Start afresh for these agent indices, which newcomers with these tastes have taken over."""

    def before_round(self, state: AudienceState) -> None:  # noqa: B027
        """Change how the audience goes into the round."""

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:  # noqa: B027
        """Update this dynamic's own state from what happened in the round."""

    def measure(self, outcome: RoundOutcome, members: Bools) -> dict[str, float]:
        """Return this dynamic's metrics of the round, by name, for the agents that the mask selects."""
        return {}

    def conclude(self, n_rounds: int, histories: Events) -> Conclusion:
        """Return what is measured once, after the last round. `histories` are the events of the present agents."""
        return Conclusion()
