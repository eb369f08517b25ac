"""A/B tests: an arm whose agents are divided between two policies."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simrec.core.arrays import Bools, Floats, Ints
from simrec.core.errors import InputError
from simrec.dynamics.similarity import taste_clusters, taste_profiles
from simrec.metrics import Popularity
from simrec.policy import Policy
from simrec.rankers import Tuning
from simrec.ranking import Query
from simrec.scenario import ABTest, ABTestPlan
from simrec.simulation.context import Replicate
from simrec.simulation.retraining import learners_for, train
from simrec.simulation.state import ArmState, Assignment, RecommenderState


class ABTestPolicy:
    """This serves lists as a Policy does, to each user from the policy of their group."""

    def __init__(self, state: ArmState, plan: ABTestPlan, replicate: Replicate, number: int) -> None:
        """Assign the groups if the test is new, and train both policies for round `number`."""
        recommender = state.recommender
        context = replicate.context
        assignment = recommender.assignment or _assign(state, plan.test, replicate, number)
        recommender.assignment = assignment
        recommender.learners = learners_for(recommender.learners, plan.policies, context.training.refit_every, number)
        self._is_treated = assignment.treated_agents[recommender.agent_of_user]
        self._treated_items = assignment.treated_items if plan.test.catalogue == "separate" else None

        self._policies = []
        for is_treatment, (learner, settings) in enumerate(zip(recommender.learners, plan.policies, strict=True)):
            visible = recommender
            if plan.test.logs == "separate":
                visible = _with_own_log(recommender, self._is_treated == is_treatment, assignment.since)
            self._policies.append(train(visible, learner, settings, context, number, replicate.audience.plugin))

        self.popularity = self._policies[1].popularity
        if plan.test.logs == "separate":  # both groups are measured on one scale, which is that of the other arms
            is_in_window = recommender.event_rounds >= context.training.window_start(number)
            self.popularity = Popularity.of(recommender.log[is_in_window])

    @property
    def tuning(self) -> Tuning:
        """The treatment's tuned values, and the warnings of both policies."""
        control, treatment = self._policies
        return {key: flag for key, flag in control.tuning.items() if key.startswith("untuned_")} | treatment.tuning

    def adapt(self, query: Query, k: int) -> None:
        if any(part.ranker.adapts for policy in self._policies for part in policy.settings.parts):
            for policy, _, own_query in self._groups(query):
                policy.adapt(own_query, k)

    def remember_rankings(self, users: Ints) -> None:
        for policy in self._policies:
            policy.remember_rankings(users)

    def falls_back(self, query: Query) -> Bools:
        control, treatment = self._policies
        return np.where(self._is_treated[query.users], treatment.falls_back(query), control.falls_back(query))

    def lists(self, query: Query, k: int, rng: np.random.Generator) -> Ints:
        lists = np.empty((len(query), k), np.int32)
        for policy, rows, own_query in self._groups(query):
            lists[rows] = policy.lists(own_query, k, rng)
        return lists

    def propensities(self, query: Query, lists: Ints) -> Floats:
        propensities = np.empty(lists.shape)
        for policy, rows, own_query in self._groups(query):
            propensities[rows] = policy.propensities(own_query, lists[rows])
        return propensities

    def _groups(self, query: Query) -> Iterator[tuple[Policy, Bools, Query]]:
        """Yield each group's policy, the mask of its rows, and their query."""
        for is_treatment, policy in enumerate(self._policies):
            rows = self._is_treated[query.users] == is_treatment
            own_query = query[rows]
            if self._treated_items is not None:
                own_query = own_query.barring(self._treated_items != is_treatment)
            yield policy, rows, own_query


def _assign(state: ArmState, test: ABTest, replicate: Replicate, number: int) -> Assignment:
    """Draw the treatment group. It goes by agent index, so a newcomer is in the group of the agent whom it replaces."""
    rng = replicate.context.streams.get("test groups")
    audience = replicate.audience
    units = np.arange(len(state.agent_users)) if test.assign == "agents" else audience.clusters
    if units is None:
        units = taste_clusters(taste_profiles(audience.choice, state.agent_tastes), rng)
    treated_agents = _treated(units, test.share, rng)
    treated_items = _treated(np.arange(state.recommender.log.n_items), test.share, rng)
    return Assignment(number, treated_agents, treated_items)


def _treated(units: Ints, share: float, rng: np.random.Generator) -> Bools:
    """Treat that share of the distinct units, and return a mask of their members. Each group gets at least one."""
    distinct, unit_indices = np.unique(units, return_inverse=True)
    if len(distinct) < 2:
        raise InputError("A test with assign: clusters needs two clusters, and all agents are in one.")
    n_treated = np.clip(int(share * len(distinct)), 1, len(distinct) - 1)
    return rng.permutation(len(distinct))[unit_indices] < n_treated


def _with_own_log(recommender: RecommenderState, is_member: Bools, since: int) -> RecommenderState:
    """Return the recommender as one group sees it: with all events from before the test, and then only its own."""
    is_visible = (recommender.event_rounds < since) | is_member[recommender.log.users]
    return replace(
        recommender,
        log=recommender.log[is_visible],
        event_rounds=recommender.event_rounds[is_visible],
        impressions=[each[(each.rounds < since) | is_member[each.users]] for each in recommender.impressions],
    )
