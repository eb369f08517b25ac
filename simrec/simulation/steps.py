"""The steps of a round. The timeline says when each is taken."""

from dataclasses import replace

import numpy as np

from simrec.audience import outlook
from simrec.base.arrays import Ints
from simrec.data import Events
from simrec.metrics import slot_counts
from simrec.policy import PolicySettings
from simrec.simulation.measurement import measure_consumption, measure_lists
from simrec.simulation.retraining import retrain
from simrec.simulation.state import RoundResult, State, World


class Arm:
    """Changes `state`. Its other attributes last for one round."""

    def __init__(self, state: State, world: World, settings: PolicySettings) -> None:
        self.state, self.settings = state, settings
        self.setting, self.audience = world.setting, world.audience
        self.results: list[RoundResult] = []

    def retrain(self, number: int) -> None:
        self._policy = retrain(self.state.service, self.settings, self.setting, number)

    def measure_lists(self, number: int) -> None:
        state, setting = self.state, self.setting
        histories = state.service.log.of_users(state.agent_users)
        candidates = self._candidates = setting.candidates(histories).at(setting.moment(number))
        self._outlook = outlook(self.audience.choice, state.agent_tastes, candidates, setting.seat_clusters, setting.k)
        lists = self._policy.lists(state.agent_users, candidates, setting.k, setting.streams.get("measuring", number))
        self._of_lists, self._group_rates = measure_lists(
            lists, candidates, self._policy.popularity, self._outlook, setting
        )
        self._on_offer = candidates.offered_shares() > 0
        self._exposure = (slot_counts(lists, candidates.n_items) / len(lists)).astype(np.float32)

    def draw_visits(self, number: int) -> int:
        """Slice n holds every agent's n-th visit, so each visit sees what the last one consumed."""
        streams = self.setting.streams
        self._visits = streams.get("visits", number).poisson(self.audience.visit_rates)
        self._list_noise, self._choice_noise = streams.get("lists", number), streams.get("choices", number)
        self._visitors: Ints = np.arange(len(self._visits))
        self._slices_served = 0
        self._consumed = [np.empty((3, 0), np.int64)]
        return int(self._visits.max())

    def serve_slice(self) -> None:
        returning = self._visits[self._visitors] > self._slices_served
        seats, candidates = self._visitors[returning], self._candidates[returning]
        lists = self._policy.lists(self.state.agent_users[seats], candidates, self.setting.k, self._list_noise)
        visits, items, ranks = self.audience.choice.choose(
            self.state.agent_tastes[seats], lists, candidates, self._choice_noise
        )
        self._consumed.append(np.stack([seats[visits], items, ranks]))
        self._visitors = seats
        self._candidates = candidates
        if not self.setting.assumptions.allows_repeats:
            known = ~self.state.service.log.is_anonymous(seats[visits])
            self._candidates = candidates.without(visits[known], items[known])
        self._slices_served += 1

    def log_and_measure_consumption(self, number: int) -> None:
        service, agent_users = self.state.service, self.state.agent_users
        seats, items, ranks = np.concatenate(self._consumed, axis=1)
        times = self.setting.moment(number, self.setting.streams.get("times", number).random(len(seats)))
        if offer := service.log.offer:
            times = np.where(offer.holds(items, times), times, self.setting.moment(number))
        events = Events(agent_users[seats], items, service.log.n_users, service.log.n_items, times)
        service.log += events
        service.event_rounds = np.concatenate([service.event_rounds, np.full(len(events), number)])

        fallback_visits = self._visits * self._policy.falls_back(agent_users)
        of_consumption = measure_consumption(
            seats, items, ranks, self._visits, fallback_visits, self._on_offer, self._outlook, self.setting
        )
        measurements = {name: values | of_consumption[name] for name, values in self._of_lists.items()}
        consumed = (events.users, events.items, ranks.astype("i4"))
        result = RoundResult(number, measurements, self._group_rates, self._exposure, self._policy.tuning, *consumed)
        self.results.append(result)

    def turn_over(self, number: int) -> None:
        """A newcomer takes each leaver's seat: a new id, a fresh draw of that user's taste, no history.

        It happens between rounds, so a run ends with the agents who took part in its last round.
        """
        if number <= 1:
            return
        state, service, rng = self.state, self.state.service, self.setting.streams.get("turnover", number)
        seats = np.flatnonzero(rng.random(len(state.agent_users)) < self.setting.assumptions.turnover_rate)
        state.agent_tastes[seats] = self.audience.tastes.draw(seats, rng)
        seats = seats[~service.log.is_anonymous(seats)]
        state.agent_users[seats] = len(service.user_seats) + np.arange(len(seats))
        service.user_seats = np.concatenate([service.user_seats, seats])
        service.log = replace(service.log, n_users=len(service.user_seats))
