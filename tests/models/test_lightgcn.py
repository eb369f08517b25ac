"""LightGCN against the paper's equations, written with dense matrices and trained by autograd."""

import numpy as np
import pytest
import torch
from helpers import events_of, groups_of, scores_of, two_camps
from scipy import sparse

from simrec.core.sparse_product import sparse_product
from simrec.models import MODELS, Training


def training_on(events):
    return Training(events, groups_of([0], n_items=events.n_items), np.random.default_rng(0))


def fitted(events, **settings):
    model = MODELS["lightgcn"](dim=5, epochs=2, **settings).build()
    model.fit(training_on(events))
    return model


@pytest.mark.parametrize("layers", [1, 3])
def test_scores_and_gradients_follow_the_papers_equations(layers):
    events = events_of([[0, 1, 1, 2, 3, 4], [1, 2], [4], [0, 2, 3]], 6)  # a repeat, and an item without events
    model = fitted(events, layers=layers, learning_rate=0.3, l2=0.0)
    adjacency = torch.zeros(10, 10)
    adjacency[events.users, 4 + events.items] = 1
    adjacency = adjacency + adjacency.T
    scales = adjacency.sum(1).clamp(min=1) ** -0.5
    normalised = scales[:, None] * adjacency * scales
    first = torch.tensor(np.vstack([model.users.weights, model.items.weights]), requires_grad=True)
    final = sum(normalised.matrix_power(power) @ first for power in range(layers + 1)) / (layers + 1)
    scores = final[:4] @ final[4:].T
    np.testing.assert_allclose(scores_of(model, range(4), 6), scores.detach(), atol=1e-6)

    users = np.array([1, 1, 2], np.int32)
    items = np.array([[1, 5, 0], [2, 3, 3], [4, 0, 1]], np.int32)
    of_batch = scores[users[:, None], items]
    torch.nn.functional.softplus(of_batch[:, 1:] - of_batch[:, :1]).sum().backward()
    model.add_gradients(users, items)
    np.testing.assert_allclose(np.vstack([model.users.gradient, model.items.gradient]), first.grad, atol=1e-6)

    model.step(users, items, 1.0)
    assert not model.users.gradient.any()  # of users outside the batch too
    assert not model.items.gradient.any()


def test_it_learns_new_items_and_remembers_users_who_have_left_the_window():
    model = fitted(events_of(two_camps(), 60))
    # The users of the new window are new too. The even ones also take item 60, and the odd ones item 61.
    later = [[*items, 60 + user % 2] for user, items in enumerate(two_camps(seed=1))]
    model.update(training_on(events_of([[]] * 400 + later, 62)), epochs=3)
    users = np.arange(800)
    scores = scores_of(model, users, 62)
    prefers_own = (scores[:, 60] > scores[:, 61]) == (users % 2 == 0)
    assert prefers_own[:400].mean() > 0.9
    assert prefers_own[400:].mean() > 0.9


@pytest.mark.parametrize("width", [1, 64, 1100])
def test_the_sparse_product_is_scipys(width):
    matrix = sparse.random_array((30, 20), density=0.25, format="csr", rng=0)
    table = np.random.default_rng(0).normal(size=(20, width))
    np.testing.assert_allclose(sparse_product(matrix, table), matrix @ table, atol=1e-5)


def test_a_short_window_does_not_make_it_forget():
    events = events_of(two_camps(), 60)
    model = fitted(events)
    before = scores_of(model, np.arange(400), 60)
    for first in range(3):
        model.update(training_on(events[first::10]), epochs=2)
    assert np.corrcoef(before.ravel(), scores_of(model, np.arange(400), 60).ravel())[0, 1] > 0.9
