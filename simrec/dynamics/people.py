"""People who change: their tastes drift, they tire of the same thing, and they come and go as they are satisfied."""

from dataclasses import replace

import numpy as np

from simrec.audience import Agents
from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.dynamics.interface import AudienceState, Dynamic, RoundOutcome
from simrec.dynamics.society import profiles_of
from simrec.metrics import mean

_RECENT_ITEMS = 5
_MEMORY = 0.5  # the share of its satisfaction that an agent keeps through a round with a visit


class Drift(Dynamic):
    """Each consumed item takes `rate` of an agent's taste toward itself."""

    def __init__(self, rate: float, tastes: Agents) -> None:
        self._rate, self._on_arrival, self._shifts = rate, tastes.copy(), np.zeros(len(tastes))

    def on_arrival(self, agent_indices: Ints, tastes: Agents) -> None:
        self._on_arrival[agent_indices], self._shifts[agent_indices] = tastes, 0

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        counts, choice, tastes = outcome.consumed.user_counts(), outcome.choice, outcome.tastes
        if self._rate and len(agent_indices := np.flatnonzero(counts)):
            kept = (1 - self._rate) ** counts[agent_indices]
            tastes[agent_indices] = choice.affinity.drifted(
                tastes[agent_indices], outcome.consumed.matrix()[agent_indices], kept, rng
            )
            then, now = (profiles_of(choice, each[agent_indices]) for each in (self._on_arrival, tastes))
            self._shifts[agent_indices] = np.square(then - now).sum(axis=1) / 2  # 1 - their correlation

    def measure(self, outcome: RoundOutcome, members: Bools) -> dict[str, float]:
        return {"taste_shift": mean(self._shifts[members])}


class Boredom(Dynamic):
    """An item loses `nats` of log appeal where an agent's last five were all just like it."""

    def __init__(self, nats: float, n_agents: int) -> None:
        self._nats, self._recent = nats, np.full((n_agents, _RECENT_ITEMS), NO_ITEM, np.int32)

    def on_arrival(self, agent_indices: Ints, tastes: Agents) -> None:
        self._recent[agent_indices] = NO_ITEM

    def before_round(self, audience_state: AudienceState) -> None:
        affinity, audience_state.tastes = audience_state.choice.affinity.tired(
            audience_state.tastes, self._recent, self._nats / _RECENT_ITEMS
        )
        audience_state.choice = replace(audience_state.choice, affinity=affinity)

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        consumed = outcome.consumed
        counts = consumed.user_counts()
        earlier = np.arange(_RECENT_ITEMS) - counts[:, None]  # the latest is first
        self._recent = np.take_along_axis(self._recent, np.maximum(earlier, 0), axis=1)
        places = counts[consumed.users] - 1 - consumed.positions()
        stays = places < _RECENT_ITEMS
        self._recent[consumed.users[stays], places[stays]] = consumed.items[stays]


class Satisfaction(Dynamic):
    """An agent's satisfaction is the recent match of its lists to its taste, less the audience's mean at the start.

    Visits are multiplied by exp(visit_response x that), and the odds of leaving divided by exp(leaving_response x it).
    """

    def __init__(self, visit_response: float, leaving_response: float, usual_match: float, n_agents: int) -> None:
        self._visit_response, self._leaving_response, self._usual_match = visit_response, leaving_response, usual_match
        self._levels, self._stayed = np.zeros(n_agents), np.ones(n_agents, bool)

    def leaving(self, chances: Floats) -> Floats:
        leaves = chances * np.exp(-self._leaving_response * self._levels)
        return leaves / (leaves + (1 - chances))

    def on_arrival(self, agent_indices: Ints, tastes: Agents) -> None:
        self._levels[agent_indices], self._stayed[agent_indices] = 0, False

    def before_round(self, audience_state: AudienceState) -> None:
        audience_state.visit_rates = audience_state.visit_rates * np.exp(self._visit_response * self._levels)

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        felt = _MEMORY * self._levels + (1 - _MEMORY) * (np.nan_to_num(outcome.match) - self._usual_match)
        self._levels = np.where(outcome.visits > 0, felt, self._levels)

    def measure(self, outcome: RoundOutcome, members: Bools) -> dict[str, float]:
        return {"retention": mean(self._stayed[members]), "visits": mean(outcome.visits[members])}
