"""The steps of one round. `timeline.py` says when each is taken."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from simrec.core.arrays import Bools
from simrec.data import Events
from simrec.dynamics import AudienceState, RoundOutcome
from simrec.policy import Policy
from simrec.ranking import History, Query
from simrec.scenario import ABTestPlan, Plan
from simrec.simulation.ab_test import ABTestPolicy
from simrec.simulation.context import Replicate
from simrec.simulation.retraining import retrain
from simrec.simulation.round_metrics import RoundMetrics
from simrec.simulation.state import ArmState, RoundResult
from simrec.simulation.turnover import replace_leavers
from simrec.simulation.visits import RoundVisits


class RoundRunner:
    """This takes an arm's state through one round. Its methods are listed in the order in which they must be called."""

    # Each of these is set by one step, for the steps after it.
    _audience: AudienceState
    _histories: Events
    _policy: Policy | ABTestPolicy
    _estimated: dict[str, Policy]
    _query: Query
    _visits: RoundVisits
    _consumed: Events
    result: RoundResult

    def __init__(self, state: ArmState, replicate: Replicate, plan: Plan, number: int, is_measured: bool) -> None:
        self._state = state
        self._replicate = replicate
        self._context = replicate.context
        self._plan = plan
        self._number = number
        self._is_measured = is_measured or bool(state.dynamics)  # they learn from what is measured
        self._metrics: RoundMetrics | None = None

    def replace_leavers(self) -> None:
        """Replace each agent who leaves by a newcomer."""
        replace_leavers(self._state, self._replicate.audience.tastes, self._context, self._number)

    def prepare_audience(self) -> None:
        """Start from the calibrated audience, and let each dynamic change it."""
        state = self._state
        calibrated = self._replicate.audience
        available = self._context.clock.available(state.recommender.log, self._number)
        choice = replace(calibrated.choice_in(self._number), layout=self._plan.layout)
        self._audience = AudienceState(choice, state.agent_tastes, calibrated.visit_rates, available)
        self._histories = state.agent_histories()
        for dynamic in state.dynamics:
            dynamic.before_round(self._audience)

    def retrain(self) -> None:
        """Train the serving policy. In the last round, also train each estimated one, as if the arm switched to it."""
        recommender = self._state.recommender
        context = self._context
        plugin = self._replicate.audience.plugin
        self._estimated = {}
        if self._number == context.n_rounds:
            for name, settings in context.recording.estimated.items():
                twin = replace(recommender, learners=copy.deepcopy(recommender.learners))
                self._estimated[name] = retrain(twin, settings, context, self._number, plugin)
        if isinstance(self._plan, ABTestPlan):
            self._policy = ABTestPolicy(self._state, self._plan, self._replicate, self._number)
        else:
            self._policy = retrain(recommender, self._plan, context, self._number, plugin)
            recommender.assignment = None
        for policy in (self._policy, *self._estimated.values()):
            policy.remember_rankings(self._state.agent_users)

    def open_round(self) -> None:
        """Show the ranker who will be served, and make the one list for each agent on which lists are measured."""
        context = self._context
        candidates = context.candidates(self._histories).at(context.clock.time_in(self._number))
        self._query = Query(self._state.agent_users, candidates, History.of(self._state.recommender.log))
        for policy in (self._policy, *self._estimated.values()):
            policy.adapt(self._query, context.k)
        if not self._is_measured:
            return
        lists = self._policy.lists(self._query, context.k, context.streams.get("measuring", self._number))
        self._metrics = RoundMetrics(
            lists,
            candidates,
            self._policy.popularity,
            self._audience,
            context.catalogue.in_round(max(self._number, 1)),
            context.agents,
            self._state.is_new(self._number),
            self._treated,
        )

    def open_visits(self) -> RoundVisits:
        """Return the round's visits, whose waves the caller serves."""
        self._visits = RoundVisits(
            self._number, self._replicate, self._audience, self._policy, self._estimated, self._query, self._histories
        )
        return self._visits

    def close_visits(self) -> None:
        """Add what was consumed to the log, measure the round, and set `result`."""
        state = self._state
        recommender = state.recommender
        self._consumed, ranks, impressions = self._visits.consumption()
        if impressions is not None:
            recommender.impressions.append(impressions)

        visits = self._visits.counts
        measured: dict[str, Any] = {}
        if metrics := self._metrics:
            falls_back = self._visits.fallback_counts / np.maximum(visits, 1)
            measured = metrics.measure(self._consumed, ranks, visits, falls_back, self._context.recording)._asdict()
        logged = state.record(self._consumed, self._number, self._audience.choice.affinity)
        self.result = RoundResult(
            number=self._number,
            tuning=self._policy.tuning,
            users=logged.users,
            items=logged.items,
            ranks=ranks.astype(np.int32),
            visitors=state.agent_users[visits > 0].astype(np.int32),
            visits=visits[visits > 0].astype(np.int32),
            treated=None if self._treated is None else self._treated[self._consumed.users],
            impressions=impressions,
            estimates={name: estimator.result() for name, estimator in self._visits.estimators.items()},
            **measured,
        )

    def update_dynamics(self) -> None:
        """Let each dynamic learn from the round, and add its metrics to `result`."""
        if not self._state.dynamics:
            return
        assert self._metrics
        outcome = RoundOutcome(
            number=self._number,
            consumed=self._consumed,
            histories=self._histories + self._consumed,
            visits=self._visits.counts,
            taste_match=self._metrics.taste_match,
            available=self._audience.available,
            choice=self._replicate.audience.choice_in(self._number),
            tastes=self._state.agent_tastes,
        )
        for dynamic in self._state.dynamics:
            dynamic.after_round(outcome, self._context.streams.get(dynamic.stream, self._number))
            for name, members in self._metrics.populations.items():
                self.result.measurements[name] |= dynamic.measure(outcome, members)

    @property
    def _treated(self) -> Bools | None:
        """During an A/B test, which agents are in the treatment group."""
        assignment = self._state.recommender.assignment
        return assignment.treated_agents if assignment else None
