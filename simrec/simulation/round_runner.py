"""The steps of a round. The timeline says when each is taken."""

import copy
from dataclasses import replace

import numpy as np

from simrec.dynamics import AudienceState, Dynamic, RoundOutcome
from simrec.policy import Policy
from simrec.scenario import ABTestPlan, Plan
from simrec.simulation.ab_test import ABTestPolicy
from simrec.simulation.retraining import retrain
from simrec.simulation.round_metrics import RoundMetrics
from simrec.simulation.state import ArmState, Replicate, RoundResult
from simrec.simulation.visits import RoundVisits


class RoundRunner:
    """Changes `state`. Its other attributes last for one round."""

    def __init__(self, state: ArmState, world: Replicate, plan: Plan) -> None:
        self.state, self.world, self.plan = state, world, plan
        self.context, self.audience = world.context, world.audience
        self.results: list[RoundResult] = []

    def turn_over(self, number: int) -> None:
        """A newcomer takes each leaver's seat: a new id, a fresh draw of that user's taste, no history.

        It happens between rounds, so a run ends with the agents who took part in its last round.
        """
        if number <= 1:
            return
        state, recommender, rng = self.state, self.state.recommender, self.context.streams.get("turnover", number)
        chances = np.full(len(state.agent_users), self.context.assumptions.turnover_rate)
        for part in state.parts:
            chances = part.leaving(chances)
        agent_indices = np.flatnonzero(rng.random(len(chances)) < chances)
        state.agent_tastes[agent_indices] = self.audience.tastes.draw(agent_indices, rng)
        for part in state.parts:
            part.on_arrival(agent_indices, state.agent_tastes[agent_indices])
        agent_indices = agent_indices[~recommender.log.is_anonymous(agent_indices)]
        state.agent_users[agent_indices] = len(recommender.agent_of_user) + np.arange(len(agent_indices))
        recommender.agent_of_user = np.concatenate([recommender.agent_of_user, agent_indices])
        recommender.log = replace(recommender.log, n_users=len(recommender.agent_of_user))

    def wake(self, number: int) -> None:
        state, log = self.state, self.state.recommender.log
        available = self.context.available(log, number)
        self._audience_state = AudienceState(
            self.audience.choice, state.agent_tastes, self.audience.visit_rates, available
        )
        self._histories = log.of_users(state.agent_users)

    def before_round(self, part: Dynamic, number: int) -> None:
        part.before_round(self._audience_state)

    def retrain(self, number: int) -> None:
        """In the last round, each policy to be estimated is trained as if the arm had switched to it."""
        recommender, context, truth = (
            self.state.recommender,
            self.context,
            (own := self.audience.supplied) and own.plugin,
        )
        self._others = {
            name: retrain(
                replace(recommender, learners=copy.deepcopy(recommender.learners)), other, context, number, truth
            )
            for name, other in context.estimated.items()
            if number == context.simulation.rounds
        }
        if isinstance(self.plan, ABTestPlan):
            self._policy: Policy | ABTestPolicy = ABTestPolicy(self.state, self.plan, self.world, number, truth)
        else:
            self._policy, recommender.assignment = retrain(recommender, self.plan, context, number, truth), None
        for policy in (self._policy, *self._others.values()):
            policy.remember_rankings(self.state.agent_users)

    def measure_lists(self, number: int) -> None:
        context, users, assignment = self.context, self.state.agent_users, self.state.recommender.assignment
        candidates = self._candidates = context.candidates(self._histories).at(context.moment(number))
        lists = self._policy.lists(users, candidates, context.k, context.streams.get("measuring", number))
        self._treated = assignment.treated_agents if assignment else None
        self._round_metrics = RoundMetrics(
            lists, candidates, self._policy.popularity, self._audience_state, context, self._treated
        )

    def open(self, number: int) -> RoundVisits:
        self._traffic = RoundVisits(
            number,
            self.world,
            self._audience_state,
            self._policy,
            self._others,
            self.state.agent_users,
            self._histories,
            self._candidates,
        )
        return self._traffic

    def close(self, number: int) -> None:
        """What was consumed joins the log."""
        state, recommender, traffic = self.state, self.state.recommender, self._traffic
        consumed, ranks, impressions = traffic.outcome()
        events = replace(consumed, users=state.agent_users[consumed.users], n_users=recommender.log.n_users)
        recommender.log += events
        recommender.event_rounds = np.concatenate([recommender.event_rounds, np.full(len(events), number)])
        if impressions is not None:
            recommender.impressions.append(impressions)

        round_metrics = self._round_metrics
        round_metrics.add_consumption(consumed, ranks, traffic.visits, self._policy.falls_back(state.agent_users))
        self.results.append(
            RoundResult(
                *(
                    number,
                    round_metrics.measurements,
                    round_metrics.group_rates,
                    round_metrics.exposure,
                    self._policy.tuning,
                ),
                *(events.users, events.items, ranks.astype("i4")),
                treated=None if self._treated is None else self._treated[consumed.users],
                impressions=impressions,
                estimates={name: each.result() for name, each in traffic.estimators.items()},
            )
        )
        if state.parts:
            histories, as_calibrated = self._histories + consumed, (self.audience.choice, state.agent_tastes)
            self._outcome = RoundOutcome(
                number,
                consumed,
                histories,
                traffic.visits,
                round_metrics.match,
                self._audience_state.available,
                *as_calibrated,
            )

    def after_round(self, part: Dynamic, number: int) -> None:
        part.after_round(self._outcome, self.context.streams.get(type(part).__name__, number))
        for name, members in self._round_metrics.populations.items():
            self._round_metrics.measurements[name] |= part.measure(self._outcome, members)
