"""A/B tests: an arm whose agents are divided between two policies."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simrec.core.arrays import Bools, Floats, Ints
from simrec.core.errors import InputError
from simrec.dynamics import camps_of, profiles_of
from simrec.metrics import Popularity
from simrec.policy import Policy
from simrec.ranking import Candidates
from simrec.scenario import ABTest, ABTestPlan
from simrec.simulation.retraining import learners_for, train
from simrec.simulation.state import ArmState, Assignment, RecommenderState, Replicate


class ABTestPolicy:
    """Serves as a Policy does, each user by the policy of their group."""

    def __init__(self, state: ArmState, division: ABTestPlan, world: Replicate, number: int, truth: object) -> None:
        recommender, context, test = state.recommender, world.context, division.test
        assignment = recommender.assignment = recommender.assignment or _assign(state, test, world, number)
        recommender.learners = learners_for(recommender, division.policies, context, number)
        self._treated, self._policies = assignment.treated_agents[recommender.agent_of_user], []
        for is_treatment, (learner, policy) in enumerate(zip(recommender.learners, division.policies, strict=True)):
            seen = (
                recommender
                if test.logs == "shared"
                else _own_log(recommender, self._treated == is_treatment, assignment.since)
            )
            self._policies.append(train(seen, learner, policy, context, number, truth))
        self._treated_items = assignment.treated_items if test.catalogue == "separate" else None
        untuned = {key: flag for key, flag in self._policies[0].tuning.items() if key.startswith("untuned_")}
        self.tuning = untuned | self._policies[1].tuning
        self.popularity = self._policies[1].popularity
        if test.logs == "separate":  # one scale for both groups, which is that of the other arms
            since = context.simulation.training.window_start(number)
            self.popularity = Popularity.of(recommender.log[recommender.event_rounds >= since])

    def remember_rankings(self, users: Ints) -> None:
        for policy in self._policies:
            policy.remember_rankings(users)

    def falls_back(self, users: Ints) -> Bools:
        control, treatment = (policy.falls_back(users) for policy in self._policies)
        return np.where(self._treated[users], treatment, control)

    def lists(self, users: Ints, candidates: Candidates, k: int, rng: np.random.Generator) -> Ints:
        lists = np.empty((len(users), k), np.int32)
        for policy, rows, theirs in self._groups(users, candidates):
            lists[rows] = policy.lists(users[rows], theirs, k, rng)
        return lists

    def chances(self, users: Ints, candidates: Candidates, lists: Ints) -> Floats:
        chances = np.empty(lists.shape)
        for policy, rows, theirs in self._groups(users, candidates):
            chances[rows] = policy.chances(users[rows], theirs, lists[rows])
        return chances

    def _groups(self, users: Ints, candidates: Candidates) -> Iterator[tuple[Policy, Bools, Candidates]]:
        for is_treatment, policy in enumerate(self._policies):
            theirs = candidates[rows := self._treated[users] == is_treatment]
            yield (
                policy,
                rows,
                theirs if self._treated_items is None else theirs.barring(self._treated_items != is_treatment),
            )


def _assign(state: ArmState, test: ABTest, world: Replicate, number: int) -> Assignment:
    """By seat, so a newcomer is in the group of the agent whom it replaces. Each group gets at least one unit."""
    rng, supplied = world.context.streams.get("test groups"), world.audience.supplied

    def treated(units: Ints) -> Bools:
        names, units = np.unique(units, return_inverse=True)
        if len(names) < 2:
            raise InputError("A test with assign: clusters needs two clusters, and all agents are in one.")
        return rng.permutation(len(names))[units] < np.clip(int(test.share * len(names)), 1, len(names) - 1)

    units: Ints | None = np.arange(len(state.agent_users))
    if test.assign == "clusters":
        units = supplied.clusters if supplied else None
    if units is None:
        units = camps_of(profiles_of(world.audience.choice, state.agent_tastes), rng)
    return Assignment(number, treated(units), treated(np.arange(state.recommender.log.n_items)))


def _own_log(recommender: RecommenderState, users: Bools, since: int) -> RecommenderState:
    """All from before the test, and from then on the group's own."""
    own = (recommender.event_rounds < since) | users[recommender.log.users]
    impressions = [each[(each.rounds < since) | users[each.users]] for each in recommender.impressions]
    return replace(
        recommender, log=recommender.log[own], event_rounds=recommender.event_rounds[own], impressions=impressions
    )
