"""Dividing an affinity between liking an item and coming across it."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import hiding

from simrec.audience import ChoiceRule, ground_truth_of
from simrec.audience.fitted.dot_product import DotProduct
from simrec.data import Availability


def test_a_slots_weight_worked_by_hand():
    """The affinities are log 16 and 0. At h = 1/2, appeal and awareness are 4 and 1, so the mean appeal is 17/5."""
    affinity = DotProduct(np.log(np.float32([[16], [1]])))
    choice = ChoiceRule(affinity, np.zeros(2, np.float32), 0.5, position_discount=0, affinity_as_taste=0.5)
    agent = np.ones((1, 1), np.float32)
    ((_, slots, browsing, _),) = choice.weight_blocks(agent, np.array([[0, 1]]), hiding([[]], 2))
    np.testing.assert_allclose(browsing, [[16 / 17, 1 / 17]], rtol=1e-5)
    np.testing.assert_allclose(slots, np.array([[4, 1]]) / (17 / 5) / 2, rtol=1e-5)  # the catalogue has two items

    truth = ground_truth_of(choice, agent, hiding([[]], 2), np.zeros(1, int), np.array([[1]]))
    np.testing.assert_allclose(truth.demand, [[4 / 5, 1 / 5]], rtol=1e-5)
    np.testing.assert_allclose(truth.taste_ndcg, [1 / 4], rtol=1e-5)
    np.testing.assert_allclose(truth.log_relative_appeal(np.array([0]), np.array([0])), np.log([4 / 2.5]), rtol=1e-5)


@pytest.mark.parametrize("h", [0, 0.3, 1, 2.5])
@pytest.mark.parametrize("g", [0, 0.3, 1])
def test_browsing_is_the_same_in_every_world_and_a_slot_follows_appeal_over_the_mean_known_appeal(g, h):
    rng = np.random.default_rng(0)
    agents, vectors, biases = (rng.normal(size=shape).astype(np.float32) for shape in ((20, 2), (30, 2), 30))
    is_available = np.arange(30) % 7 > 0
    availability = Availability(np.arange(30), np.where(is_available, 0.0, 9.0), np.full(30, 10.0))
    candidates = replace(hiding([[1]] * 20, 30), availability=availability).at(5.0)
    lists = np.tile([3, 8, -1], (20, 1))
    choice = ChoiceRule(DotProduct(vectors), biases, g, affinity_as_taste=h)
    ((_, slots, browsing, _),) = choice.weight_blocks(agents, lists, candidates)

    affinities = agents.astype(float) @ vectors.T
    appeal = np.exp(h * affinities + g * biases)
    awareness = np.exp((1 - h) * affinities + (1 - g) * biases) * is_available
    of_log = np.exp(affinities + biases) * is_available
    np.testing.assert_allclose(browsing, of_log / of_log.sum(axis=1, keepdims=True) * (np.arange(30) != 1), rtol=1e-4)
    relative_appeal = appeal / np.average(appeal, axis=1, weights=awareness, keepdims=True)
    expected = relative_appeal[:, [3, 8, 0]] * [1, 1 / np.log2(3), 0] / (np.exp((1 - g) * biases) @ is_available)
    np.testing.assert_allclose(slots, expected, rtol=1e-4)
