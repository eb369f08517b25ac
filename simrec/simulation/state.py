"""What changes in an arm from round to round, and what a round leaves behind."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from simrec.audience import Affinity, Agents
from simrec.core.arrays import Bools, Floats, Ints
from simrec.data import NEW_FOR_ROUNDS, Events, Impressions
from simrec.dynamics import Dynamic
from simrec.models import Model, ModelSettings
from simrec.rankers import Memory, Tuning

Measurements = dict[str, dict[str, float]]
"""Values by population, such as `all`, and then by metric."""


@dataclass
class Learner:
    """A model that continues from round to round, and what it has been trained on."""

    settings: ModelSettings
    model: Model | None
    """None until it is first trained."""
    fitted_in: int
    """The round in which it was last fitted from scratch."""
    seen: Bools = field(default_factory=lambda: np.zeros(0, dtype=bool))
    """The users whom it has trained on, even if their events have since left the training window."""
    trained_on_all_before: float = -np.inf
    """It has trained on every event before this round, so none of those can serve for validation."""
    memory: Memory = field(default_factory=dict)
    """What the rankers that serve from it carry over."""


@dataclass(frozen=True)
class Assignment:
    """Who and what is in the treatment group of a running A/B test."""

    since: int
    """The test's first round."""
    treated_agents: Bools
    treated_items: Bools


@dataclass
class RecommenderState:
    """The recommender's side of an arm: its log and its models.

    The recommender knows users, and not agents. Each newcomer is a new user, and a leaver's events stay in the log.
    """

    log: Events
    event_rounds: Floats
    """The round of each event. The starting log is spread over the rounds before the first."""
    agent_of_user: Ints
    """For every user so far, the agent index that they have or had."""
    joined_in: Ints
    """For every user so far, their first round. That is 0 for the users of the starting log."""
    learners: list[Learner] = field(default_factory=list)
    """One, or during an A/B test the control's and the treatment's."""
    assignment: Assignment | None = None
    impressions: list[Impressions] = field(default_factory=list)
    """The lists that were shown in each round, where they are kept."""

    @classmethod
    def starting_from(cls, log: Events, volume: float) -> "RecommenderState":
        """Return the state before round 1. A round adds `volume` times the log."""
        events_per_round = max(len(log), 1) * volume
        event_rounds = np.ceil(np.arange(1 - len(log), 1) / events_per_round)
        return cls(log, event_rounds, np.arange(log.n_users), np.zeros(log.n_users, np.int32))

    def drop_what_is_refitted(self) -> None:
        """Forget the models that are fitted from scratch in each round, so that they need not be saved or sent."""
        for learner in self.learners:
            if learner.model and not learner.model.continues:
                learner.model = None


@dataclass
class ArmState:
    """An arm at the end of a round. Unlike a simpy environment, it can be copied and saved."""

    recommender: RecommenderState
    agent_users: Ints
    """For each agent, the user as whom the recommender knows it."""
    agent_tastes: Agents
    rounds_done: int = 0
    dynamics: tuple[Dynamic, ...] = ()

    def agent_histories(self) -> Events:
        """Return the events of the present agents, with agent indices as their users."""
        return self.recommender.log.of_users(self.agent_users)

    def is_new(self, number: int) -> Bools:
        """Return which agents are newcomers in their first rounds."""
        joined_in = self.recommender.joined_in[self.agent_users]
        return (joined_in > 0) & (number - joined_in < NEW_FOR_ROUNDS)

    def record(self, consumed: Events, number: int, affinity: Affinity) -> Events:
        """Add a round's events, whose users are agent indices, to the log and the agents. Return them as logged."""
        recommender = self.recommender
        logged = replace(consumed, users=self.agent_users[consumed.users], n_users=recommender.log.n_users)
        assert logged.times is not None
        # The log stays in order of time, so that sorting it in later rounds costs next to nothing.
        recommender.log += logged[np.argsort(logged.times, kind="stable")]
        recommender.event_rounds = np.concatenate([recommender.event_rounds, np.full(len(logged), number)])
        signed_in = consumed.signed_in()
        affinity.remember(self.agent_tastes, signed_in.users, signed_in.items)
        return logged


@dataclass(frozen=True)
class RoundResult:
    """What is kept of one round of an arm."""

    number: int
    tuning: Tuning
    users: Ints
    """The user of each event. `items` and `ranks` go with it."""
    items: Ints
    ranks: Ints
    visitors: Ints
    """The users who made a visit."""
    visits: Ints
    """The number of visits of each of those."""
    measurements: Measurements = field(default_factory=dict)
    """This and the next two are empty if the round was not measured."""
    group_rates: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    """Item groups x 2: the listing rate and the true-positive rate."""
    exposure: Floats = field(default_factory=lambda: np.zeros(0))
    """For each item, the share of agents whose list holds it."""
    treated: Bools | None = None
    """During an A/B test, whether each event's agent was in the treatment group."""
    impressions: Impressions | None = None
    estimates: dict[str, dict[str, float]] = field(default_factory=dict)
    """In the last round, the off-policy estimates of each policy."""


@dataclass(frozen=True)
class FinalResult:
    """What is kept of an arm after its last round."""

    measurements: Measurements
    tables: dict[str, dict[str, Any]]
    """The dynamics' result tables."""
    agent_of_user: Ints
    joined_in: Ints
    """These two are those of `RecommenderState`."""
    recommender: RecommenderState | None
    """It has no model, and is kept only where the log has a further use."""
