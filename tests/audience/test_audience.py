"""Fitting tastes, choosing, calibration and the ground truth."""

from dataclasses import replace
from math import log2

import numpy as np
import pytest
import torch
from helpers import events_of, hiding, one_visit_each, scorer_of, two_camps

from simrec import InputError
from simrec.audience import AudienceSettings, ChoiceRule, Visits, calibrate, fit_tastes, ground_truth_of
from simrec.audience.fitted.dot_product import DotProduct
from simrec.audience.fitted.likelihood import ChoiceSets
from simrec.data import Availability
from simrec.ranking import Query, top_items

HISTORIES = two_camps()
LOG = events_of(HISTORIES, 60)
USERS = np.arange(400)
IS_OWN_CLUSTER = USERS[:, None] % 2 == np.arange(60) % 2
"""Even users prefer even items, and odd users odd ones."""


@pytest.fixture(scope="module")
def tastes():
    return fit_tastes(LOG, AudienceSettings(tastes="low_rank", taste_dim=4), np.random.default_rng(0))


def share_preferring_own_cluster(affinity):
    return ((affinity * IS_OWN_CLUSTER).sum(axis=1) > (affinity * ~IS_OWN_CLUSTER).sum(axis=1)).mean()


def test_low_rank_tastes_find_the_taste_clusters(tastes):
    assert share_preferring_own_cluster(tastes.means @ tastes.affinity.item_vectors.T) > 0.97


def test_item_to_item_agents_find_the_taste_clusters_and_have_no_low_rank():
    tastes = fit_tastes(LOG, AudienceSettings(tastes="item_to_item"), np.random.default_rng(0))
    agents = tastes.draw(USERS, np.random.default_rng(0))
    affinity = tastes.affinity.of(agents)
    assert share_preferring_own_cluster(affinity) > 0.97
    assert np.linalg.matrix_rank(affinity) == 60
    listed = tastes.affinity.of_lists(agents, USERS[:, None] % 60)
    np.testing.assert_allclose(listed[:, 0], affinity[USERS, USERS % 60], atol=1e-5)
    assert all(set(history) <= set(agent) for history, agent in zip(HISTORIES, agents.tolist(), strict=True))


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("once_only", [False, True])
def test_each_event_is_a_choice_within_its_choice_set(windows, once_only):
    rng = np.random.default_rng(0)
    opens = rng.random(60) - 0.7 if windows else np.zeros(60)
    closes = rng.random(60) + 0.5 if windows else np.ones(60)
    availability = Availability(np.arange(60), opens, closes) if windows else None
    events = LOG[rng.permutation(len(LOG))[:300]]
    events = replace(events, times=np.sort(rng.random(300)), availability=availability)
    events = events[(opens[events.items] <= events.times) & (events.times <= closes[events.items])]
    parameters = [torch.tensor(rng.normal(0, 0.7, shape), requires_grad=True) for shape in ((400, 3), (60, 3), 60)]
    user_vectors, item_vectors, biases = parameters
    weights = (user_vectors @ item_vectors.T + biases).exp()
    counted = rng.random(len(events)) < 0.8
    users = rng.permutation(400)

    probabilities = []
    for user in users:
        is_allowed = np.ones(60, bool)
        for event in np.flatnonzero(events.users == user):
            item = events.items[event]
            is_available = (opens <= events.times[event]) & (events.times[event] <= closes)
            if counted[event]:
                probabilities.append(weights[user, item] / weights[user, is_allowed & is_available].sum())
            is_allowed[item] = not once_only
    expected = torch.stack(probabilities).log()

    choices = ChoiceSets(events, counted, once_only)
    batch = choices.batch(users, rng)
    found = choices.log_probabilities(batch, user_vectors[users].float(), item_vectors.float(), biases.float())
    np.testing.assert_allclose(found.detach(), expected.detach(), atol=1e-4)
    gradients = (torch.autograd.grad(each.square().sum(), parameters) for each in (found, expected))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


def test_attention_falls_with_rank_by_the_position_discount():
    rule = ChoiceRule(DotProduct(np.zeros((3, 1), np.float32)), np.zeros(3, np.float32), 0.5, position_discount=2)
    ((_, slots, _, _),) = rule.weight_blocks(np.zeros((1, 1), np.float32), np.array([[2, 0, 1]]), hiding([[]], 3))
    assert slots[0].tolist() == pytest.approx([1 / 3, 1 / 3 / log2(3) ** 2, 1 / 12])


def test_users_with_fewer_events_are_less_certain(tastes):
    certainty = -tastes.deviations.min(axis=1)
    assert np.corrcoef(certainty, LOG.user_counts())[0, 1] > 0.2
    draws = tastes.draw(np.zeros(5000, int), np.random.default_rng(0))
    np.testing.assert_allclose(draws.std(axis=0), tastes.deviations[0], rtol=0.05)
    np.testing.assert_allclose(draws.mean(axis=0), tastes.means[0], atol=0.05)


def calibrated(tastes, list_share, **assumptions):
    """Return the rule that is calibrated under MostPop, with the agents, their lists and their candidates."""
    agents = tastes.draw(USERS, np.random.default_rng(0))
    candidates = hiding(HISTORIES, 60)
    lists = top_items(scorer_of([LOG.item_counts()]), Query(np.zeros(400, int), candidates), 5).items
    world = AudienceSettings(**assumptions)
    visits = Visits(agents, lists[None], candidates, LOG.user_counts() / len(LOG))
    fit = calibrate(ChoiceRule.of(tastes, world), visits, LOG.item_counts(), world, list_share, is_settled=False)
    return fit.choice, agents, lists, candidates


@pytest.mark.parametrize("logged_under", ["mostpop", None])
def test_calibrated_agents_reproduce_the_declared_shares_and_the_log(tastes, logged_under):
    choice, agents, lists, candidates = calibrated(tastes, 0.2, logged_under=logged_under, leave_share=0.3)
    rng = np.random.default_rng(1)
    visitors = np.repeat(USERS, rng.poisson(200 * LOG.user_counts()))
    _, items, ranks = one_visit_each(choice, agents[visitors], lists[visitors], candidates[visitors], rng)

    assert len(items) / len(visitors) == pytest.approx(0.7, abs=0.003)
    assert (ranks > 0).mean() == pytest.approx(0.2, abs=0.003)

    def distance(consumed):
        return np.abs(np.bincount(consumed, minlength=60) / len(consumed) - LOG.item_counts() / len(LOG)).sum() / 2

    browsed = items[ranks == 0]
    matched = items if logged_under else browsed
    other = browsed if logged_under else items
    assert distance(matched) < 0.008
    assert distance(other) > 0.05


def test_a_world_that_the_log_rules_out_is_refused(tastes):
    with pytest.raises(InputError, match=r"list_share 0\.6 and world\.popularity_as_taste 0\."):
        calibrated(tastes, 0.6, logged_under="mostpop", popularity_as_taste=0.0)


def test_the_truth_about_an_agent_worked_by_hand():
    """The first agent's appeals are 4 2 1 1, and it has consumed the first item. The second has had them all."""
    vectors = np.log(np.float32([[2], [2], [1], [1]]))
    biases = np.log(np.float32([4, 1, 1, 1]))
    candidates = hiding([[0], range(4)], 4)
    choice = ChoiceRule(DotProduct(vectors), biases, 0.5)
    truth = ground_truth_of(choice, np.float32([[1], [0]]), candidates, np.array([0, 1]), np.array([[3, 1], [-1, -1]]))
    assert truth.best_lists.tolist() == [[1, 2], [-1, -1]]
    np.testing.assert_allclose(truth.demand, [[4 / 8, 2 / 8, 1 / 8, 1 / 8], [2 / 5, 1 / 5, 1 / 5, 1 / 5]], rtol=1e-6)
    np.testing.assert_allclose(truth.log_relative_appeal(np.zeros(2, int), np.array([0, 3])), np.log([2, 0.5]), 1e-6)
    expected = [(1 + 2 / log2(3)) / (2 + 1 / log2(3)), np.nan]
    np.testing.assert_allclose(truth.taste_ndcg, expected, rtol=1e-6)
