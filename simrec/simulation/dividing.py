"""A/B tests: an arm whose agents are divided between two policies."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simrec.base.arrays import Bools, Floats, Ints
from simrec.base.errors import InputError
from simrec.living import camps_of, profiles_of
from simrec.metrics import Popularity
from simrec.policy import Policy
from simrec.ranking import Candidates
from simrec.scenario import ABTest, Division
from simrec.simulation.retraining import learners_for, train
from simrec.simulation.state import Assignment, Service, State, World


class DividedPolicy:
    """Serves as a Policy does, each user by the policy of their group."""

    def __init__(self, state: State, division: Division, world: World, number: int, truth: object) -> None:
        service, setting, test = state.service, world.setting, division.test
        assignment = service.assignment = service.assignment or _assign(state, test, world, number)
        service.learners = learners_for(service, division.policies, setting, number)
        self._treated, self._policies = assignment.treated_seats[service.user_seats], []
        for is_treatment, (learner, policy) in enumerate(zip(service.learners, division.policies, strict=True)):
            seen = (
                service if test.logs == "shared" else _own_log(service, self._treated == is_treatment, assignment.since)
            )
            self._policies.append(train(seen, learner, policy, setting, number, truth))
        self._treated_items = assignment.treated_items if test.catalogue == "separate" else None
        untuned = {key: flag for key, flag in self._policies[0].tuning.items() if key.startswith("untuned_")}
        self.tuning = untuned | self._policies[1].tuning
        self.popularity = self._policies[1].popularity
        if test.logs == "separate":  # one scale for both groups, which is that of the other arms
            since = setting.simulation.training.window_start(number)
            self.popularity = Popularity.of(service.log[service.event_rounds >= since])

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


def _assign(state: State, test: ABTest, world: World, number: int) -> Assignment:
    """By seat, so a newcomer is in the group of the agent whom it replaces. Each group gets at least one unit."""
    rng, supplied = world.setting.streams.get("test groups"), world.audience.supplied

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
    return Assignment(number, treated(units), treated(np.arange(state.service.log.n_items)))


def _own_log(service: Service, users: Bools, since: int) -> Service:
    """All from before the test, and from then on the group's own."""
    own = (service.event_rounds < since) | users[service.log.users]
    impressions = [each[(each.rounds < since) | users[each.users]] for each in service.impressions]
    return replace(service, log=service.log[own], event_rounds=service.event_rounds[own], impressions=impressions)
