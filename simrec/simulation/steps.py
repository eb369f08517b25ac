"""The steps of a round. The timeline says when each is taken."""

import copy
from dataclasses import replace

import numpy as np

from simrec.living import Experience, Mood, Part
from simrec.policy import Policy
from simrec.scenario import Division, Plan
from simrec.simulation.dividing import DividedPolicy
from simrec.simulation.measurement import Survey
from simrec.simulation.retraining import retrain
from simrec.simulation.state import RoundResult, State, World
from simrec.simulation.traffic import Traffic


class Arm:
    """Changes `state`. Its other attributes last for one round."""

    def __init__(self, state: State, world: World, plan: Plan) -> None:
        self.state, self.world, self.plan = state, world, plan
        self.setting, self.audience = world.setting, world.audience
        self.results: list[RoundResult] = []

    def turn_over(self, number: int) -> None:
        """A newcomer takes each leaver's seat: a new id, a fresh draw of that user's taste, no history.

        It happens between rounds, so a run ends with the agents who took part in its last round.
        """
        if number <= 1:
            return
        state, service, rng = self.state, self.state.service, self.setting.streams.get("turnover", number)
        chances = np.full(len(state.agent_users), self.setting.assumptions.turnover_rate)
        for part in state.parts:
            chances = part.leaving(chances)
        seats = np.flatnonzero(rng.random(len(chances)) < chances)
        state.agent_tastes[seats] = self.audience.tastes.draw(seats, rng)
        for part in state.parts:
            part.welcome(seats, state.agent_tastes[seats])
        seats = seats[~service.log.is_anonymous(seats)]
        state.agent_users[seats] = len(service.user_seats) + np.arange(len(seats))
        service.user_seats = np.concatenate([service.user_seats, seats])
        service.log = replace(service.log, n_users=len(service.user_seats))

    def wake(self, number: int) -> None:
        state, log = self.state, self.state.service.log
        on_offer = self.setting.on_offer(log, number)
        self._mood = Mood(self.audience.choice, state.agent_tastes, self.audience.visit_rates, on_offer)
        self._histories = log.of_users(state.agent_users)

    def sway(self, part: Part, number: int) -> None:
        part.sway(self._mood)

    def retrain(self, number: int) -> None:
        """In the last round, each policy to be estimated is trained as if the arm had switched to it."""
        service, setting, truth = self.state.service, self.setting, (own := self.audience.supplied) and own.plugin
        self._others = {
            name: retrain(replace(service, learners=copy.deepcopy(service.learners)), other, setting, number, truth)
            for name, other in setting.estimated.items()
            if number == setting.simulation.rounds
        }
        if isinstance(self.plan, Division):
            self._policy: Policy | DividedPolicy = DividedPolicy(self.state, self.plan, self.world, number, truth)
        else:
            self._policy, service.assignment = retrain(service, self.plan, setting, number, truth), None
        for policy in (self._policy, *self._others.values()):
            policy.remember_rankings(self.state.agent_users)

    def measure_lists(self, number: int) -> None:
        setting, users, assignment = self.setting, self.state.agent_users, self.state.service.assignment
        candidates = self._candidates = setting.candidates(self._histories).at(setting.moment(number))
        lists = self._policy.lists(users, candidates, setting.k, setting.streams.get("measuring", number))
        self._treated = assignment.treated_seats if assignment else None
        self._survey = Survey(lists, candidates, self._policy.popularity, self._mood, setting, self._treated)

    def open(self, number: int) -> Traffic:
        self._traffic = Traffic(
            number,
            self.world,
            self._mood,
            self._policy,
            self._others,
            self.state.agent_users,
            self._histories,
            self._candidates,
        )
        return self._traffic

    def close(self, number: int) -> None:
        """What was consumed joins the log."""
        state, service, traffic = self.state, self.state.service, self._traffic
        consumed, ranks, impressions = traffic.outcome()
        events = replace(consumed, users=state.agent_users[consumed.users], n_users=service.log.n_users)
        service.log += events
        service.event_rounds = np.concatenate([service.event_rounds, np.full(len(events), number)])
        if impressions is not None:
            service.impressions.append(impressions)

        survey = self._survey
        survey.add_consumption(consumed, ranks, traffic.visits, self._policy.falls_back(state.agent_users))
        self.results.append(
            RoundResult(
                *(number, survey.measurements, survey.group_rates, survey.exposure, self._policy.tuning),
                *(events.users, events.items, ranks.astype("i4")),
                treated=None if self._treated is None else self._treated[consumed.users],
                impressions=impressions,
                estimates={name: each.result() for name, each in traffic.estimators.items()},
            )
        )
        if state.parts:
            histories, as_calibrated = self._histories + consumed, (self.audience.choice, state.agent_tastes)
            self._experience = Experience(
                number, consumed, histories, traffic.visits, survey.match, self._mood.on_offer, *as_calibrated
            )

    def remember(self, part: Part, number: int) -> None:
        part.remember(self._experience, self.setting.streams.get(type(part).__name__, number))
        for name, members in self._survey.populations.items():
            self._survey.measurements[name] |= part.measure(self._experience, members)
