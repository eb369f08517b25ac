"""People who change: their tastes drift, they tire of the same thing, and they come and go as they are satisfied."""

from dataclasses import replace

import numpy as np

from simrec.audience import Agents
from simrec.base.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.living.interface import Experience, Mood, Part
from simrec.living.society import profiles_of
from simrec.metrics import mean

_RECENT_ITEMS = 5
_MEMORY = 0.5  # the share of its satisfaction that an agent keeps through a round with a visit


class Drift(Part):
    """Each consumed item takes `rate` of an agent's taste toward itself."""

    def __init__(self, rate: float, tastes: Agents) -> None:
        self._rate, self._on_arrival, self._shifts = rate, tastes.copy(), np.zeros(len(tastes))

    def welcome(self, seats: Ints, tastes: Agents) -> None:
        self._on_arrival[seats], self._shifts[seats] = tastes, 0

    def remember(self, experience: Experience, rng: np.random.Generator) -> None:
        counts, choice, tastes = experience.consumed.user_counts(), experience.choice, experience.tastes
        if self._rate and len(seats := np.flatnonzero(counts)):
            kept = (1 - self._rate) ** counts[seats]
            tastes[seats] = choice.affinity.drifted(tastes[seats], experience.consumed.matrix()[seats], kept, rng)
            then, now = (profiles_of(choice, each[seats]) for each in (self._on_arrival, tastes))
            self._shifts[seats] = np.square(then - now).sum(axis=1) / 2  # 1 - their correlation

    def measure(self, experience: Experience, members: Bools) -> dict[str, float]:
        return {"taste_shift": mean(self._shifts[members])}


class Boredom(Part):
    """An item loses `nats` of log appeal where an agent's last five were all just like it."""

    def __init__(self, nats: float, n_seats: int) -> None:
        self._nats, self._recent = nats, np.full((n_seats, _RECENT_ITEMS), NO_ITEM, np.int32)

    def welcome(self, seats: Ints, tastes: Agents) -> None:
        self._recent[seats] = NO_ITEM

    def sway(self, mood: Mood) -> None:
        affinity, mood.tastes = mood.choice.affinity.tired(mood.tastes, self._recent, self._nats / _RECENT_ITEMS)
        mood.choice = replace(mood.choice, affinity=affinity)

    def remember(self, experience: Experience, rng: np.random.Generator) -> None:
        consumed = experience.consumed
        counts = consumed.user_counts()
        earlier = np.arange(_RECENT_ITEMS) - counts[:, None]  # the latest is first
        self._recent = np.take_along_axis(self._recent, np.maximum(earlier, 0), axis=1)
        places = counts[consumed.users] - 1 - consumed.positions()
        stays = places < _RECENT_ITEMS
        self._recent[consumed.users[stays], places[stays]] = consumed.items[stays]


class Satisfaction(Part):
    """An agent's satisfaction is the recent match of its lists to its taste, less the audience's mean at the start.

    Visits are multiplied by exp(visit_response x that), and the odds of leaving divided by exp(leaving_response x it).
    """

    def __init__(self, visit_response: float, leaving_response: float, usual_match: float, n_seats: int) -> None:
        self._visit_response, self._leaving_response, self._usual_match = visit_response, leaving_response, usual_match
        self._levels, self._stayed = np.zeros(n_seats), np.ones(n_seats, bool)

    def leaving(self, chances: Floats) -> Floats:
        leaves = chances * np.exp(-self._leaving_response * self._levels)
        return leaves / (leaves + (1 - chances))

    def welcome(self, seats: Ints, tastes: Agents) -> None:
        self._levels[seats], self._stayed[seats] = 0, False

    def sway(self, mood: Mood) -> None:
        mood.visit_rates = mood.visit_rates * np.exp(self._visit_response * self._levels)

    def remember(self, experience: Experience, rng: np.random.Generator) -> None:
        felt = _MEMORY * self._levels + (1 - _MEMORY) * (np.nan_to_num(experience.match) - self._usual_match)
        self._levels = np.where(experience.visits > 0, felt, self._levels)

    def measure(self, experience: Experience, members: Bools) -> dict[str, float]:
        return {"retention": mean(self._stayed[members]), "visits": mean(experience.visits[members])}
