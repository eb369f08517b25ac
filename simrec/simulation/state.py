"""What is fixed in a replicate, what changes in an arm, and what a round leaves behind."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from simrec.audience import Agents, Audience, WorldSettings
from simrec.base.arrays import Bools, Floats, Ints
from simrec.base.streams import Streams
from simrec.data import Dataset, Events, Features, Groups, Period
from simrec.metrics import PluginMetricSettings
from simrec.models import Model, ModelSettings
from simrec.ranking import Candidates
from simrec.scenario import Scenario, TrainingSettings
from simrec.serving import Tuning

_LATELY = 0.1  # of the log, so that a weekly programme between two episodes is not lost

Measurements = dict[str, dict[str, float]]
"""By population, then by metric."""


@dataclass(frozen=True)
class Setting:
    """Everything about a replicate but its audience, and so all that training may see."""

    assumptions: WorldSettings
    training: TrainingSettings
    k: int
    groups: Groups
    features: Features
    item_clusters: Ints
    seat_clusters: Ints
    streams: Streams
    metrics: dict[str, PluginMetricSettings]
    period: Period
    seat_origins: Ints
    """The user of the log on whom each seat is modelled. Where there are more agents than users, seats share one."""

    @classmethod
    def of(cls, scenario: Scenario, dataset: Dataset, replicate: int) -> "Setting":
        return cls(
            scenario.world,
            scenario.simulation.training if scenario.simulation else TrainingSettings(),
            scenario.served_k,
            dataset.groups,
            dataset.features,
            dataset.item_clusters,
            dataset.user_clusters,
            Streams(scenario.seed, replicate),
            scenario.metrics,
            dataset.period,
            np.arange(dataset.events.n_users) if dataset.origins is None else dataset.origins,
        )

    def candidates(self, consumed: Events) -> Candidates:
        return Candidates.unconsumed(consumed[:0] if self.assumptions.allows_repeats else consumed)

    def continued(self, log: Events) -> Events:
        """The log, with the offer that the rounds will have."""
        if log.offer is None or self.assumptions.catalogue == "windows":
            return log
        return replace(log, offer=log.offer.frozen(self.period.end - _LATELY * self.period.duration, self.period.end))

    def moment(self, round_number: int, progress: Floats | float = 0.5) -> Any:
        """On the log's own scale of time. A round's catalogue is that of its middle."""
        return self.period.end + (max(round_number, 1) - 1 + progress) * self.assumptions.volume * self.period.duration


@dataclass(frozen=True)
class World:
    setting: Setting
    audience: Audience


@dataclass
class Learner:
    """A model that continues from round to round, and what it has been shown."""

    settings: ModelSettings
    model: Model | None
    fitted_in: int
    seen: Bools = field(default_factory=lambda: np.zeros(0, dtype=bool))
    """The users it has trained on, also if their events have since left the window."""
    trained_on_all_before: int = 0
    """No event before this place in the log can serve as validation."""


@dataclass
class Service:
    """The recommender's side of an arm."""

    log: Events
    event_rounds: Floats
    """The round of each event. The starting log is spread over the rounds before the first."""
    user_seats: Ints
    """The seat of every user so far. Users only arrive; a leaver's events stay in the log."""
    learner: Learner | None = None

    def drop_what_is_refitted(self) -> None:
        """A model that does not continue need not be saved or sent."""
        if self.learner and self.learner.model and not self.learner.model.continues:
            self.learner.model = None


@dataclass
class State:
    """An arm at the end of a round. It can be copied and pickled, as a simpy environment cannot."""

    service: Service
    agent_users: Ints
    """The user id of the agent in each seat."""
    agent_tastes: Agents
    rounds_done: int = 0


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


@dataclass(frozen=True)
class Ending:
    """What is kept of an arm after its last round."""

    measurements: Measurements
    n_users: int
    service: Service | None
    """Without its model, and only where the log has a further use."""
