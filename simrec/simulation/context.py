"""What stays fixed throughout one replicate of a world."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from simrec.audience import Audience
from simrec.core.arrays import Bools, Ints
from simrec.core.streams import Streams
from simrec.data import Dataset, Events, Period, Segments, populations
from simrec.dynamics import WorldSettings
from simrec.metrics import PluginMetricSettings
from simrec.policy import PolicySettings
from simrec.ranking import Candidates
from simrec.scenario import Scenario, SimulationSettings, TrainingSettings
from simrec.simulation.catalogue import Catalogue

_RECENT_SHARE = 0.1  # of the log's period, so that a weekly programme between two episodes is not lost


@dataclass(frozen=True)
class Clock:
    """The times of the rounds, on the log's own scale. Round 1 begins at the log's last event."""

    period: Period
    round_length: float

    def time_in(self, round_number: int, progress: float = 0.5) -> float:
        """Return the time at which that share of a round has passed. The rehearsal, round 0, has round 1's times."""
        return self.period.end + (max(round_number, 1) - 1 + progress) * self.round_length

    def available(self, log: Events, round_number: int) -> Bools:
        """Return which items are available in a round, which is decided at its middle."""
        return log.availability.at(self.time_in(round_number)) if log.availability else np.ones(log.n_items, bool)


@dataclass(frozen=True)
class AgentOrigins:
    """Whom each agent is modelled on. A newcomer inherits this from the agent whose index it takes over."""

    users: Ints
    """The user of the log. Where there are more agents than users, several share one."""
    clusters: Ints
    """That user's cluster."""
    has_clusters: bool
    """False where there is no log to cluster users by."""
    segments: Segments
    """Those of the users. The segment `new` is not among them, as it changes from round to round."""

    def __len__(self) -> int:
        return len(self.users)

    def populations(self) -> dict[str, Bools]:
        """Return the groups of agents for which metrics are measured, as masks by name."""
        masks = dict(populations(self.clusters))
        return masks if self.has_clusters else {"all": masks["all"]}


@dataclass(frozen=True)
class Recording:
    """What a run records beyond the built-in metrics."""

    plugin_metrics: dict[str, PluginMetricSettings]
    dynamics: frozenset[str]
    """The dynamics that are on in any world. Their metrics are measured in all."""
    keeps_impressions: bool
    estimated: dict[str, PolicySettings]
    """By name, the policies whose yield is estimated from each arm's last round."""
    n_rows: int
    """The number of rows of the scenario's longest page, or 0 if it has none."""


@dataclass(frozen=True)
class ReplicateContext:
    """The fixed parts of a replicate, other than its audience. All arms of the replicate share them."""

    world: WorldSettings
    n_rounds: int
    k: int
    """The length of the lists that agents get."""
    training: TrainingSettings
    clock: Clock
    catalogue: Catalogue
    agents: AgentOrigins
    recording: Recording
    streams: Streams

    @classmethod
    def of(
        cls, scenario: Scenario, dataset: Dataset, replicate: int, world: WorldSettings | None = None
    ) -> ReplicateContext:
        """Return the context of a replicate, in the scenario's own world or in another."""
        world = world or scenario.world
        simulation = scenario.simulation or SimulationSettings.model_construct(arms={})
        origins = np.arange(dataset.events.n_users) if dataset.origins is None else dataset.origins
        return cls(
            world=world,
            n_rounds=simulation.rounds,
            k=scenario.served_k,
            training=simulation.training,
            clock=Clock(dataset.period, world.volume * dataset.period.duration),
            catalogue=Catalogue.of_log(dataset),
            agents=AgentOrigins(origins, dataset.user_clusters, scenario.has_log, dataset.segments),
            recording=Recording(
                scenario.metrics, scenario.dynamics, scenario.keeps_impressions, scenario.estimated, scenario.n_rows
            ),
            streams=Streams(scenario.seed, replicate),
        )

    def candidates(self, consumed: Events) -> Candidates:
        """Return what each user may be shown: everything, or else, without repeats, what they have not consumed."""
        return Candidates.unconsumed(consumed[:0] if self.world.allows_repeats else consumed)

    def continued(self, log: Events) -> Events:
        """Return the log with the availability that the rounds will have."""
        if log.availability is None or self.world.catalogue == "windows":
            return log
        period = self.clock.period
        frozen = log.availability.frozen(period.end - _RECENT_SHARE * period.duration, period.end)
        return replace(log, availability=frozen)


@dataclass(frozen=True)
class Replicate:
    """One independent draw of a world: its calibrated audience, and all else that its arms share."""

    context: ReplicateContext
    audience: Audience
