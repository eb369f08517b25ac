"""Tastes in a catalogue that moves, and short-term interest."""

from dataclasses import replace
from math import log, sqrt

import numpy as np
import pytest
import torch
from helpers import events_of
from moving_logs import N_ITEMS, N_OLD, N_USERS, PREMIERE_WEEKS, START, WEEK, life_cycles_of, moving_events
from scipy import sparse

from simrec.audience import AudienceSettings, fit_tastes
from simrec.audience.fitted.combined_affinity import N_FAVOURITES, N_RECENT, CombinedAffinity, Lifts
from simrec.audience.fitted.dot_product import DotProduct
from simrec.audience.fitted.likelihood import MovingChoiceSets
from simrec.audience.fitted.neighbours import log_lifts
from simrec.audience.fitted.term_weights import fit_term_weights
from simrec.data import Events
from simrec.ranking import Replay

COMBINED = AudienceSettings(tastes="combined", taste_dim=2)


@pytest.mark.parametrize("once_only", [False, True])
def test_each_event_is_a_choice_among_items_that_are_weighted_by_their_life_cycles(once_only):
    rng = np.random.default_rng(0)
    life_cycles = life_cycles_of(moving_events())
    events = moving_events()[rng.permutation(12_000)[:300]]
    events = replace(events, users=events.users % 20, n_users=20)
    events = events[np.unique(events.users * N_ITEMS + events.items, return_index=True)[1]]
    shapes = ((20, 3), (N_ITEMS, 3), N_ITEMS)
    user_vectors, item_vectors, biases = parameters = [
        torch.tensor(rng.normal(0, 0.7, shape), requires_grad=True) for shape in shapes
    ]
    counted = rng.random(len(events)) < 0.8
    periods = life_cycles.periods.of_events(events)
    users = rng.permutation(20)

    probabilities = []
    for user in users:
        is_allowed = np.ones(N_ITEMS, bool)
        for event in sorted(np.flatnonzero(events.users == user), key=lambda event: periods[event]):
            weights = (item_vectors @ user_vectors[user] + biases).exp() * torch.tensor(
                life_cycles.ratios()[periods[event]]
            )
            if counted[event]:
                probabilities.append(weights[events.items[event]] / weights[is_allowed.copy()].sum())
            is_allowed[events.items[event]] = not once_only
    expected = torch.stack(probabilities).log()

    choices = MovingChoiceSets(events, counted, once_only, life_cycles)
    batch = choices.batch(users, rng)
    found = choices.log_probabilities(batch, user_vectors[users].float(), item_vectors.float(), biases.float())
    np.testing.assert_allclose(found.detach(), expected.detach(), atol=1e-4)
    gradients = (torch.autograd.grad(each.square().sum(), parameters) for each in (found, expected))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


def test_a_single_event_gives_agents_with_finite_affinities():
    rng = np.random.default_rng(0)
    tastes = fit_tastes(replace(events_of([[2]], 5), times=np.zeros(1)), AudienceSettings(), rng)
    assert np.isfinite(tastes.affinity.of(tastes.draw(np.arange(1), rng))).all()


def test_lifts_worked_by_hand():
    """Item 0 is followed by item 1 both times, where 1's share of 3 in 8 would explain 3/4. Item 2 follows 1 once."""
    events = events_of([[0, 1], [0, 1, 2], [3, 3], [1]], 4)
    lifts = log_lifts(events, None, np.array([1]), np.ones(1), shrinkage=1.0).toarray()
    expected = np.zeros((4, 4))
    expected[[0, 1, 3], [1, 2, 3]] = np.log([3 / (1 + 3 / 4), 2 / (1 + 1 / 8), 2 / (1 + 2 / 8)])
    np.testing.assert_allclose(lifts, expected, atol=1 / 64)


def test_titles_that_were_hits_in_the_same_week_are_not_taken_to_be_liked_by_the_same_people():
    """Each user is there for one week, and nobody has a taste."""
    events = moving_events()
    weeks = ((events.times - START.timestamp()) // WEEK).astype(int)
    events = replace(events, users=60 * weeks + events.users % 60)
    is_same_week = (PREMIERE_WEEKS[:, None] == PREMIERE_WEEKS)[N_OLD:, N_OLD:] & ~np.eye(N_ITEMS - N_OLD, dtype=bool)

    def affinities(life_cycles):
        lifts = log_lifts(events, life_cycles, np.array([-1, 1]), np.ones(2), 1.0).toarray()
        settings = AudienceSettings(tastes="low_rank", taste_dim=4)
        vectors = fit_tastes(events, settings, np.random.default_rng(0), life_cycles).affinity.item_vectors
        return np.array([each[N_OLD:, N_OLD:][is_same_week].mean() for each in (lifts, vectors @ vectors.T)])

    mistaken = affinities(None)
    assert (mistaken > 0.5).all()
    assert (affinities(life_cycles_of(events)) < mistaken / 5).all()


@pytest.fixture
def affinity():
    """Item 0 lifts item 1 by 1, and item 1 lifts item 2 by 2. Each latest item counts half as much as the next."""
    lifts = sparse.csr_array(np.float32([[0, 1, 0], [0, 0, 2], [0, 0, 0]]))
    return CombinedAffinity(
        DotProduct(np.float32([[1], [0], [0]])),
        Lifts(lifts, np.full(N_FAVOURITES, 10, np.float32), averaging=0.5),
        Lifts(lifts, np.float32(0.5 ** np.arange(N_RECENT)), averaging=0.0),
    )


def test_the_three_terms_and_their_change_with_consumption_worked_by_hand(affinity):
    favourites = np.full((2, N_FAVOURITES), -1)
    favourites[0, :2] = [0, 2]
    agents = affinity.agents(np.float32([[3], [0]]), favourites, -1)
    np.testing.assert_allclose(affinity.of(agents), [[3, 10 / sqrt(2), 0], [0, 0, 0]], rtol=1e-6)

    affinity.remember(agents, np.array([1, 1, 1]), np.array([1, 2, 0]))
    np.testing.assert_allclose(affinity.of(agents)[1], [0, 1, 2 / 4])
    lists = np.array([[2, 0, 1], [1, 2, 0]])
    np.testing.assert_allclose(affinity.of_lists(agents, lists), np.take_along_axis(affinity.of(agents), lists, 1))


@pytest.mark.parametrize(("density", "unit"), [(0.02, 1 / 32), (0.5, 1 / 32), (0.5, 0.01), (0.5, 1)])
def test_lifts_add_up_alike_however_their_matrix_is_stored(density, unit):
    rng = np.random.default_rng(0)
    matrix = np.float32(unit * rng.integers(100, size=(70, 70)) * (rng.random((70, 70)) < density))
    items = rng.integers(70, size=(9, 3), dtype=np.int32)
    weights = np.float32([3, 2, 1])
    table = np.zeros((9, 70), np.float32)
    Lifts(sparse.csr_array(matrix), weights, averaging=0.0).add_to(table, items)
    np.testing.assert_allclose(table, weights @ matrix[items], rtol=1e-5)


def test_a_replayed_agent_remembers_only_what_came_before_its_event(affinity):
    log = replace(events_of([[1, 0, 2]], 3), times=np.arange(3.0))
    agents = affinity.agents(np.zeros((3, 1)), -1, 2)
    affinity.rewind(agents, Replay(log, allows_repeats=False).query(np.arange(3)))
    np.testing.assert_allclose(affinity.of(agents), [[0, 0, 0], [0, 0, 2], [0, 1, 1]])


def test_a_premiere_has_its_originals_neighbours_and_is_their_neighbour(affinity):
    copied = affinity.with_copies(np.array([0, 1, 2, 1]))
    agents = copied.agents(np.zeros((2, 1)), -1, -1)
    copied.remember(agents, np.arange(2), np.array([0, 3]))
    np.testing.assert_allclose(copied.of(agents), [[0, 1, 0, 1], [0, 0, 2, 0]])


def test_the_terms_weights_are_recovered_and_none_is_negative():
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(3, 4000, 30)).astype(np.float32)
    terms[2] = np.linspace(0, 2, 30)  # it says which items are popular, and not who takes them
    logits = np.tensordot([0.8, -0.5, 1], terms, 1)
    chosen = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    weights = fit_term_weights(terms, terms[2], chosen, usual=np.zeros(3)).weights
    assert weights == pytest.approx([0.8, 0, 0], abs=0.07)


def binges(in_order):
    """Return a log in which the next item follows the last in half of the cases, and is otherwise any of 40."""
    rng = np.random.default_rng(0)
    items = rng.integers(40, size=(N_USERS // 2, 12))
    for place in range(1, 12):
        items[:, place] = np.where(rng.random(len(items)) < 0.5, (items[:, place - 1] + 1) % 40, items[:, place])
    items = items if in_order else rng.permuted(items, axis=1)
    users = np.tile(np.arange(len(items)), 12)
    return Events(users, items.T.ravel(), len(items), 40, np.arange(len(users), dtype=float))


@pytest.mark.parametrize(("in_order", "least", "most"), [(True, 2.5, log(41)), (False, 0, 1e-9)])
def test_short_term_interest_is_as_strong_as_the_log_shows(in_order, least, most, brief_taste_fits):
    """In order, the next item is 41 times as probable as any other. The latest item earns most of that log ratio."""
    rng = np.random.default_rng(0)
    tastes = fit_tastes(binges(in_order), COMBINED, rng)
    agents = tastes.draw(np.arange(40), rng)
    before = tastes.affinity.of(agents)
    tastes.affinity.remember(agents, np.arange(40), np.arange(40))
    rises = tastes.affinity.of(agents) - before
    assert least <= rises[np.arange(40), np.arange(1, 41) % 40].mean() < most
    assert tastes.affinity.has_short_term_interest == in_order
