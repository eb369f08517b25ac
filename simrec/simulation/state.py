"""What is fixed in a replicate, what changes in an arm, and what a round leaves behind."""

from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from simrec.audience import Agents, Audience, WorldSettings
from simrec.core.arrays import Bools, Floats, Ints
from simrec.core.streams import Streams
from simrec.data import Dataset, Events, Features, Groups, Impressions, Period, Providers, populations
from simrec.dynamics import Catalogue, Dynamic, Tables
from simrec.metrics import PluginMetricSettings
from simrec.models import Model, ModelSettings
from simrec.policy import PolicySettings
from simrec.rankers import Tuning
from simrec.ranking import Candidates
from simrec.scenario import Scenario, SimulationSettings

_LATELY = 0.1  # of the log, so that a weekly programme between two episodes is not lost

Measurements = dict[str, dict[str, float]]
"""By population, then by metric."""


@dataclass(frozen=True)
class ReplicateContext:
    """Everything about a replicate but its audience."""

    assumptions: WorldSettings
    simulation: SimulationSettings
    """Without what differs between arms."""
    k: int
    groups: Groups
    features: Features
    item_clusters: Ints
    providers: Providers | None
    agent_clusters: Ints
    agent_origins: Ints
    """The user of the log on whom each seat is modelled. Where there are more agents than users, seats share one."""
    streams: Streams
    metrics: dict[str, PluginMetricSettings]
    period: Period
    parts: frozenset[str]
    keeps_impressions: bool
    estimated: dict[str, PolicySettings]
    catalogue: Catalogue | None = None
    """Where items arrive or retire. All that is given by item then covers the new ones too."""

    @classmethod
    def of(
        cls, scenario: Scenario, dataset: Dataset, replicate: int, world: WorldSettings | None = None
    ) -> "ReplicateContext":
        """In the scenario's own world, or in another."""
        simulation = scenario.simulation or SimulationSettings.model_construct(arms={})
        return cls(
            assumptions=world or scenario.world,
            simulation=simulation.model_copy(update={"arms": {}, "sensitivity": {}}),
            k=scenario.served_k,
            groups=dataset.groups,
            features=dataset.features,
            item_clusters=dataset.item_clusters,
            providers=dataset.providers,
            agent_clusters=dataset.user_clusters,
            agent_origins=np.arange(dataset.events.n_users) if dataset.origins is None else dataset.origins,
            streams=Streams(scenario.seed, replicate),
            metrics=scenario.metrics,
            period=dataset.period,
            parts=scenario.parts,
            keeps_impressions=scenario.keeps_impressions,
            estimated=scenario.estimated,
        )

    @property
    def round_length(self) -> float:
        return self.assumptions.volume * self.period.duration

    def populations(self) -> dict[str, Bools]:
        """A supplied audience has no log, and so no clusters."""
        return dict(islice(populations(self.agent_clusters), 1 if self.assumptions.audience else None))

    def candidates(self, consumed: Events) -> Candidates:
        return Candidates.unconsumed(consumed[:0] if self.assumptions.allows_repeats else consumed)

    def available(self, log: Events, round_number: int) -> Bools:
        return log.availability.at(self.moment(round_number)) if log.availability else np.ones(log.n_items, bool)

    def continued(self, log: Events) -> Events:
        """The log, with the offer that the rounds will have."""
        if log.availability is None or self.assumptions.catalogue == "windows":
            return log
        return replace(
            log, availability=log.availability.frozen(self.period.end - _LATELY * self.period.duration, self.period.end)
        )

    def moment(self, round_number: int, progress: Floats | float = 0.5) -> Any:
        """On the log's own scale of time. A round's catalogue is that of its middle."""
        return self.period.end + (max(round_number, 1) - 1 + progress) * self.round_length


@dataclass(frozen=True)
class Replicate:
    context: ReplicateContext
    audience: Audience


@dataclass
class Learner:
    """A model that continues from round to round, and what it has been shown."""

    settings: ModelSettings
    model: Model | None
    fitted_in: int
    seen: Bools = field(default_factory=lambda: np.zeros(0, dtype=bool))
    """The users it has trained on, also if their events have since left the window."""
    trained_on_all_before: float = -np.inf
    """No event before this round can serve as validation."""


@dataclass(frozen=True)
class Assignment:
    """Of a test that is running."""

    since: int
    treated_agents: Bools
    treated_items: Bools


@dataclass
class RecommenderState:
    """The recommender's side of an arm."""

    log: Events
    event_rounds: Floats
    """The round of each event. The starting log is spread over the rounds before the first."""
    agent_of_user: Ints
    """The seat of every user so far. Users only arrive; a leaver's events stay in the log."""
    learners: list[Learner] = field(default_factory=list)
    """One, or the control's and the treatment's."""
    assignment: Assignment | None = None
    impressions: list[Impressions] = field(default_factory=list)

    def drop_what_is_refitted(self) -> None:
        """A model that does not continue need not be saved or sent."""
        for learner in self.learners:
            learner.model = learner.model if learner.model and learner.model.continues else None


@dataclass
class ArmState:
    """An arm at the end of a round. It can be copied and saved, as a simpy environment cannot."""

    recommender: RecommenderState
    agent_users: Ints
    """The user id of the agent in each seat."""
    agent_tastes: Agents
    rounds_done: int = 0
    parts: tuple[Dynamic, ...] = ()


@dataclass(frozen=True)
class RoundResult:
    number: int
    measurements: Measurements
    group_rates: Floats
    """Groups x 2: the listing rate and the true-positive rate."""
    exposure: Floats
    """For each item, the share of agents whose list holds it."""
    tuning: Tuning
    users: Ints
    items: Ints
    ranks: Ints
    treated: Bools | None = None
    """During a test: whether each event's agent was in the treatment."""
    impressions: Impressions | None = None
    estimates: dict[str, dict[str, float]] = field(default_factory=dict)
    """In the last round, by policy."""


@dataclass(frozen=True)
class FinalResult:
    """What is kept of an arm after its last round."""

    measurements: Measurements
    tables: Tables
    n_users: int
    recommender: RecommenderState | None
    """Without its model, and only where the log has a further use."""
