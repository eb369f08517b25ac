"""Every sampler against its enumerated distribution, and every such test against a sampler that is wrong.

Hypothesis generates the cases. The level is Bonferroni-corrected over all cases of all tests in this file.
"""

from collections import Counter
from itertools import permutations, product
from math import exp, log2, prod

import numpy as np
import pytest
from helpers import events_of, hiding, one_visit_each, scorer_of
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from simrec.audience import ChoiceRule
from simrec.audience.fitted.dot_product import DotProduct
from simrec.core.streams import Streams
from simrec.models import MODELS
from simrec.models.factor.negatives import NegativeSampler
from simrec.rankers.epsilon import EpsilonSettings
from simrec.rankers.gumbel import GumbelSettings
from simrec.ranking import Query

CASES = 20
TESTS = 11
DRAWS = 20_000
LEVEL = 0.01 / (CASES * TESTS)

cases = settings(max_examples=CASES)
seeds = st.integers(0, 2**32 - 1)
scores = st.lists(st.floats(-2, 2, width=32), min_size=3, max_size=6)
temperatures = st.floats(0.3, 3)
SCORES = [1.5, 0.2, 0.9, 0.4]


def fit(outcomes, probabilities):
    """The chi-square test's p-value, with rare outcomes pooled. An impossible outcome gives 0."""
    counts = Counter(zip(*np.asarray(outcomes).reshape(len(outcomes), -1).T.tolist(), strict=True))
    if any(not probabilities.get(outcome) for outcome in counts):
        return 0.0
    cells = [[0, 0.0]]
    for outcome, probability in sorted(probabilities.items(), key=lambda entry: entry[1]):
        if cells[-1][1] >= 20:
            cells.append([0, 0.0])
        cells[-1][0] += counts[outcome]
        cells[-1][1] += probability * len(outcomes)
    return stats.chisquare(*zip(*cells, strict=True)).pvalue if len(cells) > 1 else 1.0


def normalised(weights):
    return {outcome: weight / sum(weights.values()) for outcome, weight in weights.items()}


# Gumbel lists


def plackett_luce(scores, k, temperature, pool=100, hidden=()):
    best = sorted((item for item in range(len(scores)) if item not in hidden), key=lambda item: -scores[item])
    weights = {item: exp(scores[item] / temperature) for item in best[:pool]}
    return {
        order + (-1,) * (k - len(order)): prod(
            weights[item] / sum(weight for other, weight in weights.items() if other not in order[:rank])
            for rank, item in enumerate(order)
        )
        for order in permutations(weights, min(k, len(weights)))
    }


def gumbel_lists(scores, k, temperature, rng, pool=100, hidden=()):
    ranker = GumbelSettings(temperature=temperature, pool=pool).build()
    users = np.zeros(DRAWS, int)
    return ranker.rank(scorer_of([scores]), Query(users, hiding([hidden], len(scores))[users]), k, rng)


def by_noise(noise, logits=lambda scores, temperature: scores / temperature):
    def sampler(scores, k, temperature, rng, **_):
        return np.argsort(-logits(np.array(scores), temperature) - noise(rng, (DRAWS, len(scores))))[:, :k]

    return sampler


def gumbel(rng, shape):
    return rng.gumbel(size=shape)


WRONG_LISTS = {
    "raw scores as weights": by_noise(gumbel, lambda scores, temperature: np.log(scores) / temperature),
    "temperature multiplies": by_noise(gumbel, lambda scores, temperature: scores * temperature),
    "normal noise": by_noise(lambda rng, shape: 1.28 * rng.normal(size=shape)),
    "noise subtracted": by_noise(lambda rng, shape: -gumbel(rng, shape)),
}


def order_fit(sampler, scores, k, temperature, seed, **limits):
    lists = sampler(scores, k, temperature, np.random.default_rng(seed), **limits)
    return fit(lists, plackett_luce(scores, k, temperature, **limits))


def inclusion_fit(sampler, scores, k, temperature, seed):
    """The least p-value of exact binomial tests, one for each item, corrected for their number."""
    lists = sampler(scores, k, temperature, np.random.default_rng(seed))
    exact = plackett_luce(scores, k, temperature)
    probabilities = [min(1, sum(p for order, p in exact.items() if item in order)) for item in range(len(scores))]
    tests = [stats.binomtest(int((lists == item).sum()), DRAWS, p) for item, p in enumerate(probabilities)]
    return len(tests) * min(test.pvalue for test in tests)


@cases
@given(scores, st.integers(1, 3), temperatures, seeds, st.integers(3, 6), st.sets(st.integers(0, 2), max_size=2))
def test_ordered_lists_are_plackett_luce(scores, k, temperature, seed, pool, hidden):
    assert order_fit(gumbel_lists, scores, k, temperature, seed, pool=pool, hidden=hidden) > LEVEL


@cases
@given(scores, st.integers(1, 2), temperatures, seeds)
def test_inclusion_is_plackett_luce(scores, k, temperature, seed):
    assert inclusion_fit(gumbel_lists, scores, k, temperature, seed) > LEVEL


@pytest.mark.parametrize("judge", [order_fit, inclusion_fit])
@pytest.mark.parametrize("fault", WRONG_LISTS)
def test_wrong_lists_are_rejected(judge, fault):
    assert judge(WRONG_LISTS[fault], SCORES, 2, 0.7, seed=1) < LEVEL


def test_the_right_items_in_the_wrong_order_are_rejected():
    def by_item(*arguments):
        return np.sort(gumbel_lists(*arguments), axis=1)

    assert inclusion_fit(by_item, SCORES, 2, 0.7, seed=1) > LEVEL
    assert order_fit(by_item, SCORES, 2, 0.7, seed=1) < LEVEL


# Independence


def pair_fit(first, second, scores, temperature):
    exact = plackett_luce(scores, 1, temperature)
    return fit(np.hstack([first, second]), {a + b: exact[a] * exact[b] for a, b in product(exact, repeat=2)})


def users_fit(sampler, scores, temperature, seed):
    """Neighbours in a block of users, and users in different blocks."""
    lists = sampler(scores, 1, temperature, np.random.default_rng(seed))
    pairs = [(lists[::2], lists[1::2]), np.split(lists, 2)]
    return 2 * min(pair_fit(*pair, scores, temperature) for pair in pairs)


def visits_fit(stream_of_round, scores, temperature):
    """Two visits in one round, and visits in two rounds."""
    rng = stream_of_round(1)
    first, *later = (gumbel_lists(scores, 1, temperature, stream) for stream in (rng, rng, stream_of_round(2)))
    return 2 * min(pair_fit(first, lists, scores, temperature) for lists in later)


@cases
@given(scores, temperatures, seeds)
def test_users_get_independent_lists(scores, temperature, seed):
    assert users_fit(gumbel_lists, scores, temperature, seed) > LEVEL


@cases
@given(scores, temperatures, seeds)
def test_visits_get_independent_lists(scores, temperature, seed):
    assert visits_fit(lambda number: Streams(seed).get("lists", number), scores, temperature) > LEVEL


@pytest.mark.parametrize("share", [lambda noise: np.repeat(noise, 2, axis=0), lambda noise: np.tile(noise, (2, 1))])
def test_noise_shared_between_users_is_rejected(share):
    sampler = by_noise(lambda rng, shape: share(gumbel(rng, (shape[0] // 2, shape[1]))))
    assert users_fit(sampler, SCORES, 1.0, seed=1) < LEVEL


def test_noise_that_repeats_each_round_is_rejected():
    assert visits_fit(lambda number: Streams(1).get("lists"), SCORES, 1.0) < LEVEL


# The limits of temperature


def cold_fit(sampler, scores, temperature, seed):
    best = tuple(np.argsort(scores)[::-1][:2].tolist())
    return fit(sampler(scores, 2, temperature, np.random.default_rng(seed)), {best: 1.0})


def hot_fit(sampler, scores, temperature, seed):
    pool = sorted(range(len(scores)), key=lambda item: -scores[item])[:3]
    even = normalised(dict.fromkeys(permutations(pool, 2), 1))
    return fit(sampler(scores, 2, temperature, np.random.default_rng(seed), pool=3), even)


@cases
@given(st.lists(st.integers(-999, 999), min_size=3, max_size=6, unique=True), st.integers(3, 300), seeds)
def test_a_cold_ranker_is_top_k(scores, exponent, seed):
    assert cold_fit(gumbel_lists, scores, 10.0**-exponent, seed) > LEVEL


@cases
@given(scores, st.integers(5, 300), seeds)
def test_a_hot_ranker_is_even_over_its_pool(scores, exponent, seed):
    assert hot_fit(gumbel_lists, scores, 10.0**exponent, seed) > LEVEL


def test_wrong_limits_are_rejected():
    assert cold_fit(WRONG_LISTS["temperature multiplies"], SCORES, 1e-3, seed=1) < LEVEL
    ignores_the_pool = by_noise(gumbel)
    assert hot_fit(ignores_the_pool, SCORES, 1e5, seed=1) < LEVEL


# Negatives

histories = st.lists(st.sets(st.integers(0, 4)), min_size=2, max_size=8).filter(any)
HISTORIES = [{0, 1}, {0, 2}, {0, 1, 3}, {0}]


def model_negatives(name):
    def sampler(histories, users, rng):
        events = events_of(histories, 5)
        weights = MODELS[name]().build().negative_weights(events)
        return NegativeSampler(hiding(histories, 5), weights).draw(users, 2, rng)

    return sampler


def negatives_fit(sampler, histories, by_popularity, seed):
    """The joint distribution of a user and two of their negatives, with the users in no order."""
    rng = np.random.default_rng(seed)
    users = rng.integers(len(histories), size=DRAWS, dtype=np.int32)
    counts = Counter(item for history in histories for item in history)
    exact = {}
    for user, history in enumerate(histories):
        weights = {item: counts[item] if by_popularity else 1 for item in range(5) if item not in history}
        probabilities = normalised(weights) if any(weights.values()) else {-1: 1.0}
        exact |= {
            (user, a, b): probabilities[a] * probabilities[b] / len(histories)
            for a, b in product(probabilities, repeat=2)
        }
    return fit(np.column_stack([users, sampler(histories, users, rng)]), exact)


@cases
@given(histories, seeds)
def test_fm_negatives_are_even_over_what_is_unconsumed(histories, seed):
    assert negatives_fit(model_negatives("fm"), histories, False, seed) > LEVEL


@cases
@given(histories, seeds)
def test_fm_pr_negatives_follow_popularity(histories, seed):
    assert negatives_fit(model_negatives("fm-pr"), histories, True, seed) > LEVEL


def rare_fit(weights_used, weights, seed):
    """For a user who has consumed the item that holds nearly all of the weight, so that rejection gives up."""
    sampler = NegativeSampler(hiding([[0]], len(weights) + 1), np.array([1e6, *weights_used]))
    drawn = sampler.draw(np.zeros(DRAWS, np.int32), 1, np.random.default_rng(seed))
    return fit(drawn, normalised({(item,): weight for item, weight in enumerate(weights, start=1)}))


@cases
@given(st.lists(st.integers(0, 9), min_size=2, max_size=5).filter(any), seeds)
def test_negatives_are_exact_for_a_user_who_has_had_everything_popular(weights, seed):
    assert rare_fit(weights, weights, seed) > LEVEL


def test_wrong_negatives_are_rejected():
    def ignores_histories(histories, users, rng):
        return rng.integers(5, size=(len(users), 2))

    def repeats_itself(*arguments):
        return model_negatives("fm")(*arguments)[:, [0, 0]]

    assert negatives_fit(model_negatives("fm"), HISTORIES, True, seed=1) < LEVEL
    for wrong in (model_negatives("fm-pr"), ignores_histories, repeats_itself):
        assert negatives_fit(wrong, HISTORIES, False, seed=1) < LEVEL
    assert rare_fit(np.array([1, 3, 9]) ** 0.75, [1, 3, 9], seed=1) < LEVEL


# The agents' choice


def choice_fit(g, boost, leave, listed, consumed, seed, tamper=lambda given: given):
    rng = np.random.default_rng(seed)
    taste, vectors, biases = (rng.normal(size=shape).astype(np.float32) for shape in (2, (6, 2), 6))
    appeal = [exp(float(taste @ vectors[item]) + g * float(biases[item])) for item in range(6)]
    awareness = [exp((1 - g) * float(bias)) for bias in biases]
    total = sum(a * w for a, w in zip(appeal, awareness, strict=True))
    weights = {(-1, 0): leave}
    for item in set(range(6)) - consumed:
        weights[item, 0] = awareness[item] * appeal[item] / total
        if item in listed:
            rank = listed.index(item) + 1
            weights[item, rank] = boost * appeal[item] / (total * log2(rank + 1))

    used = tamper({"g": g, "boost": boost, "leave": leave, "listed": listed, "consumed": consumed})
    rule = ChoiceRule(DotProduct(vectors), biases, used["g"], used["boost"], used["leave"])
    lists = np.tile(
        np.array([-1 if item in used["consumed"] else item for item in used["listed"]] + [-1], np.int32), (DRAWS, 1)
    )
    candidates = hiding([used["consumed"]], 6)[np.zeros(DRAWS, int)]
    visits, items, ranks = one_visit_each(rule, np.tile(taste, (DRAWS, 1)), lists, candidates, rng)
    outcomes = np.tile([-1, 0], (DRAWS, 1))
    outcomes[visits] = np.column_stack([items, ranks])
    return fit(outcomes, normalised(weights))


@cases
@given(
    st.floats(0, 1),
    st.floats(0.1, 10),
    st.floats(0.1, 3),
    st.lists(st.integers(0, 5), max_size=4, unique=True),
    st.sets(st.integers(0, 5)),
    seeds,
)
def test_agents_choose_by_the_formula(g, boost, leave, listed, consumed, seed):
    assert choice_fit(g, boost, leave, listed, consumed, seed) > LEVEL


@pytest.mark.parametrize(
    "fault", [{"g": 1.0}, {"boost": 2.4}, {"leave": 1.2}, {"listed": [4, 1, 3]}, {"consumed": set()}], ids=str
)
def test_wrong_choices_are_rejected(fault):
    assert choice_fit(0.3, 2.0, 1.0, [3, 1, 4], {0}, seed=1, tamper=lambda given: given | fault) < LEVEL


# Lists with random slots


def slot_by_slot(scores, k, epsilon, hidden):
    best_first = sorted(set(range(len(scores))) - set(hidden), key=lambda item: -scores[item])

    def probability(item, earlier):
        left = [other for other in best_first if other not in earlier]
        return epsilon / len(left) + (1 - epsilon) * (item == left[0])

    return {
        order + (-1,) * (k - len(order)): prod(probability(item, order[:rank]) for rank, item in enumerate(order))
        for order in permutations(best_first, min(k, len(best_first)))
    }


def epsilon_lists(scores, k, epsilon, hidden, rng):
    users = np.zeros(DRAWS, int)
    ranker = EpsilonSettings(epsilon=epsilon).build()
    return ranker.rank(scorer_of([scores]), Query(users, hiding([hidden], len(scores))[users]), k, rng)


@cases
@given(scores, st.integers(1, 4), st.sampled_from([0.0, 0.1, 0.5, 1.0]), st.sets(st.integers(0, 2), max_size=2), seeds)
def test_each_slot_is_random_with_probability_epsilon(scores, k, epsilon, hidden, seed):
    lists = epsilon_lists(scores, k, epsilon, sorted(hidden), np.random.default_rng(seed))
    assert fit(lists, slot_by_slot(scores, k, epsilon, hidden)) > LEVEL


def test_one_coin_for_the_whole_list_is_rejected():
    rng = np.random.default_rng(0)
    best, shuffled = (epsilon_lists(SCORES, 2, epsilon, [], rng) for epsilon in (0.0, 1.0))
    lists = np.where(rng.random((DRAWS, 1)) < 0.3, shuffled, best)
    assert fit(lists, slot_by_slot(SCORES, 2, 0.3, [])) < LEVEL
