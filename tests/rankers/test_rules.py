"""Editorial rules and availability, held against brute force for every ranker."""

from itertools import combinations

import numpy as np
import pytest
from helpers import small_scenario
from hypothesis import given, settings
from hypothesis import strategies as st

import simrec
from simrec.data import Availability, Events, Features, Groups
from simrec.models import Model, Training
from simrec.models.factor.negatives import NegativeSampler
from simrec.policy import Policy, PolicySettings
from simrec.rankers import RANKERS, Rules
from simrec.ranking import Candidates, Query

N_USERS = 12
N_ITEMS = 11
K = 4
IDS = tuple(map(str, range(N_ITEMS)))


class Worst:
    def rank(self, scores, users, k, rng):
        return np.argsort(np.where(scores > -np.inf, scores, np.inf))[:, :k]


class Fixed(Model):
    def __init__(self, scores):
        self.scores = scores

    def fit(self, training):
        pass

    def score(self, query):
        return self.scores[query.users]


def recommender(seed, ranker):
    """Random scores, histories, windows, overlapping groups and rules. Some users are new to the model."""
    rng = np.random.default_rng(seed)
    ends = np.sort(np.clip(rng.normal(0.5, 1.5, (N_ITEMS, 4)), -9, 9), axis=1)  # two windows each
    ends[::2, :2] = -9, rng.random() * 2
    ends = np.sort(ends, axis=1) + np.arange(4) * 1e-6
    availability = Availability(np.repeat(np.arange(N_ITEMS), 2), ends[:, ::2].ravel(), ends[:, 1::2].ravel())
    users, items = np.nonzero(rng.random((N_USERS, N_ITEMS)) < np.linspace(0, 0.6, N_USERS)[:, None])
    events = Events(users, items, N_USERS, N_ITEMS, rng.random(len(users)), availability)
    groups = Groups(("a", "b", "c"), rng.random((N_ITEMS, 3)) < 0.4)
    shuffled = rng.permutation(IDS).tolist()
    least = rng.integers(0, 3, 3).tolist()
    rules = {
        "pinned": {int(slot) + 1: shuffled.pop() for slot in rng.permutation(K)[: rng.integers(3)]},
        "blocked": shuffled[: rng.integers(3)],
        "quotas": {name: {"min": n, "max": n + int(rng.integers(3))} for name, n in zip("abc", least, strict=True)},
    }
    fallback = rng.choice(["mostpop", "mean_user"]).item()
    policy = PolicySettings(model="fm", ranker=ranker, rules=rules, fallback=fallback)
    training = Training(events, groups, rng, features=Features(item_ids=IDS))
    return policy, training, rng.normal(size=(N_USERS, N_ITEMS)).astype(np.float32), rng.random(N_USERS)


def available_at(availability, time):
    windows = zip(availability.items.tolist(), availability.opens, availability.closes, strict=True)
    return {item for item, opens, closes in windows if opens <= time <= closes}


def permitted_sets(rules, groups, allowed, size):
    pins = {int(item) for item in rules.pinned.values()} & allowed
    for chosen in combinations(sorted(allowed - pins - set(map(int, rules.blocked))), size - len(pins)):
        counts = groups.members[[*pins, *chosen]].sum(axis=0)
        if all(quota.min <= count <= quota.max for quota, count in zip(rules.quotas.values(), counts, strict=True)):
            yield pins | set(chosen)


@pytest.mark.parametrize("ranker", [*RANKERS, Worst])
@settings(max_examples=60)
@given(seed=st.integers(0, 10**6))
def test_no_ranker_lists_what_it_may_not_or_breaks_a_quota(ranker, seed):
    extra = {"gumbel": {"temperature": 2, "pool": 5}, "epsilon": {"epsilon": 0.6}}.get(ranker, {})
    policy, training, scores, times = recommender(seed, {"name": ranker, **extra})
    events = training.events
    rules = policy.rules
    groups = training.groups
    candidates = Candidates.unconsumed(events).at(times)
    lists = Policy(policy, Fixed(scores), training).lists(Query(np.arange(N_USERS), candidates), K, training.rng)
    for user, row in enumerate(lists.tolist()):
        allowed = available_at(events.availability, times[user]) - set(events.items[events.users == user].tolist())
        listed = [item for item in row if item != -1]
        assert len(set(listed)) == len(listed)
        assert set(listed) <= allowed - set(map(int, rules.blocked))
        assert all(row[slot - 1] == int(item) for slot, item in rules.pinned.items() if int(item) in allowed)
        if next(permitted_sets(rules, groups, allowed, K), None) is not None:
            assert set(listed) in list(permitted_sets(rules, groups, allowed, K))


@settings(max_examples=100)
@given(seed=st.integers(0, 10**6))
def test_rules_are_refused_exactly_when_no_list_meets_them(seed):
    policy, training, _, times = recommender(seed, "topk")
    available = training.events.availability.at(times[0])
    allowed = available_at(training.events.availability, times[0])
    possible = next(permitted_sets(policy.rules, training.groups, allowed, min(K, len(allowed))), None) is not None
    assert Rules(policy.rules, IDS, training.groups).can_be_met(available, K) == possible


def test_a_list_worked_by_hand():
    """By score the items go 0, 1, 2 and so on. Sport is 0 to 3, and Culture 8 and 9."""
    members = np.array([[item < 4, item in (8, 9)] for item in range(N_ITEMS)])
    events = Events([0], [10], 1, N_ITEMS)
    training = Training(events, Groups(("Sport", "Culture"), members), None, features=Features(item_ids=IDS))
    rules = {"pinned": {2: "7"}, "blocked": ["0"], "quotas": {"Sport": {"max": 2}, "Culture": {"min": 1}}}
    policy = Policy(PolicySettings(model="fm", rules=rules), Fixed(-np.arange(N_ITEMS)[None] * 1.0), training)
    assert policy.lists(Query(np.array([0]), Candidates.unconsumed(events)), 5, None).tolist() == [[1, 7, 2, 4, 8]]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"pinned": {1: "001"}, "blocked": ["001"]}, "'001' is blocked"),
        ({"pinned": {1: "001", 2: "001"}}, "pinned twice"),
        ({"pinned": {6: "001"}}, "slot 6 is pinned, but a list has 5"),
        ({"pinned": {1: 1}}, "no item '1'"),
        ({"blocked": ["news"]}, "no item 'news'"),
        ({"quotas": {"nich": {"min": 1}}}, "Did you mean 'niche'"),
        ({"quotas": {"niche": {"min": 3, "max": 2}}}, "min is above max"),
        ({"quotas": {"niche": {"min": 3}, "diverse": {"min": 3}}}, "no list of 5 meets"),
        ({"pinned": {1: "000"}, "quotas": {"blockbuster": {"max": 0}}}, "no list of 5 meets"),
        ({"quotas": {name: {"max": 1} for name in ("blockbuster", "diverse", "niche")}}, "no list of 5 meets"),
    ],
)
def test_rules_that_cannot_be_met_are_an_error(small_log, rules, message):
    scenario = small_scenario(small_log)
    scenario["policies"]["fm"]["rules"] = rules
    with pytest.raises(simrec.InputError, match=f"policies.fm.rules.*{message}"):
        simrec.run(scenario, save=False)


@given(seed=st.integers(0, 10**6))
def test_negatives_are_all_that_was_available_and_unconsumed_and_nothing_else(seed):
    events = recommender(seed, "topk")[1].events
    candidates = Candidates.unconsumed(events)
    rng = np.random.default_rng(seed)
    drawn = NegativeSampler(candidates, np.ones(N_ITEMS)).draw(events.users, 300, rng, events.times)
    at_events = candidates[events.users].at(events.times)
    open_to = np.ones((len(events), N_ITEMS), np.float32)
    at_events.mask(open_to, slice(0, len(events)), 0)
    assert at_events.users_per_item().tolist() == open_to.sum(axis=0).tolist()
    for user, time, negatives in zip(events.users, events.times, drawn, strict=True):
        available = available_at(events.availability, time)
        assert set(negatives) == ((set(available) - set(events.items[events.users == user])) or {-1})
