"""An agent's visits of one round, against the enumerated probabilities of all that it may do on them."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from helpers import hiding
from scipy import sparse, stats

from simrec.audience import ChoiceRule, Chooser
from simrec.audience.chooser import _draw_finds
from simrec.audience.fitted.combined_affinity import N_FAVOURITES, N_RECENT, CombinedAffinity, Lifts
from simrec.audience.fitted.dot_product import DotProduct

N_AGENTS = 60_000
N_ITEMS = 4
VECTORS = np.float32([1.0, -0.5, 0.3, 0.0])
BIASES = np.float32([1.0, 0.5, 0.0, -0.5])
LIFTS = np.float32([[0, 2, 0, 0], [0, 0, 0, 1.5], [1, 0, 0, 0], [0, 0, 2, 0]])
G, H, BOOST, LEAVE = 0.4, 0.6, 3.0, 0.5
LISTED = (1, 1, 3)
"""The one item that each of three visits lists, unless it has been consumed."""
NOTHING = (-1, 0)


def probabilities(consumed, listed, interest, repeats, clicks):
    """Return the probability of each item and rank on one visit, from the formulas of the manual."""
    affinities = VECTORS + (interest * LIFTS[consumed[-1]] if consumed else 0)
    appeal = np.exp(H * affinities + G * BIASES)
    awareness = np.exp((1 - H) * affinities + (1 - G) * BIASES)
    hidden = () if repeats else consumed
    weights = {(item, 0): (awareness * appeal)[item] / (awareness @ appeal) for item in range(4) if item not in hidden}
    weights[NOTHING] = LEAVE
    mean_appeal = np.average(appeal, weights=awareness) * np.exp((1 - G) * BIASES).sum()
    odds = BOOST * appeal[listed] / mean_appeal * (listed not in hidden)
    weights[listed, 1] = odds * sum(weights.values()) if clicks else odds
    return {outcome: weight / sum(weights.values()) for outcome, weight in weights.items()}


def simulated(interest, repeats, clicks):
    """Return how many agents made each sequence of choices."""
    lifts = sparse.csr_array(LIFTS)
    affinity = CombinedAffinity(
        DotProduct(VECTORS[:, None]),
        Lifts(lifts, np.zeros(N_FAVOURITES, np.float32), averaging=0.5),
        Lifts(lifts, np.float32(interest * np.eye(N_RECENT)[0]), averaging=0.0),
    )
    rng = np.random.default_rng(0)
    rule = ChoiceRule(affinity, BIASES, G, BOOST, LEAVE, affinity_as_taste=H)
    chooser = Chooser(rule, affinity.agents(np.ones((N_AGENTS, 1)), -1, -1), np.full(N_AGENTS, 3), 1, rng)
    agents = np.arange(N_AGENTS)
    candidates = hiding([[]], N_ITEMS)[np.zeros(N_AGENTS, int)]
    outcomes = np.tile(NOTHING, (N_AGENTS, 3, 1))
    take = (lambda attraction: rng.random(attraction.shape) < attraction) if clicks else None
    for visit, listed in enumerate(LISTED):
        lists = np.where(candidates.hidden[:, [listed]].toarray(), -1, listed).astype(np.int32)
        consumers, items, ranks = chooser.choose(agents, lists, candidates, take)
        outcomes[consumers, visit] = np.column_stack([items, ranks])
        chooser.remember(consumers, items)
        candidates = candidates if repeats else candidates.without(consumers, items)
    sequences, counts = np.unique(outcomes, axis=0, return_counts=True)
    return Counter({tuple(map(tuple, each)): count for each, count in zip(sequences.tolist(), counts, strict=True)})


def p_value(counts, *case):
    """Test the counts against the sequences' enumerated probabilities."""
    sequences = {(): 1.0}
    for listed in LISTED:
        sequences = {
            (*sequence, outcome): so_far * probability
            for sequence, so_far in sequences.items()
            for outcome, probability in probabilities([i for i, _ in sequence if i >= 0], listed, *case).items()
            if probability
        }
    if not counts.keys() <= sequences.keys():
        return 0.0
    expected = np.array(list(sequences.values()), float)
    return stats.chisquare([counts[each] for each in sequences], N_AGENTS * expected / expected.sum()).pvalue


@pytest.mark.parametrize(("interest", "repeats", "clicks"), list(product([0, 1], [False, True], [False, True])))
def test_three_visits_have_the_probabilities_of_the_choice_rule_and_of_no_other(interest, repeats, clicks):
    counts = simulated(interest, repeats, clicks)
    assert p_value(counts, interest, repeats, clicks) > 0.001
    assert p_value(counts, interest + 0.2, repeats, clicks) < 1e-6


@pytest.mark.parametrize("n_items", [1, 64, 65, 300])
def test_a_find_is_the_item_in_which_its_random_number_falls(n_items):
    rng = np.random.default_rng(0)
    weights = np.float32(rng.integers(3, size=(2, n_items)) * (np.arange(n_items) // 64 != 1))
    weights[:, 0] = 1
    uniforms = np.concatenate([[0], rng.random(98), [np.nextafter(1, 0)]])
    finds = np.empty(100, np.int32)
    totals = _draw_finds(weights, np.array([0, 30]), np.array([30, 100]), uniforms, finds)
    np.testing.assert_array_equal(totals, weights.sum(axis=1))
    rows = np.repeat([0, 1], [30, 70])
    np.testing.assert_array_equal(
        finds, (weights.cumsum(axis=1)[rows] <= (uniforms * totals[rows])[:, None]).sum(axis=1)
    )
