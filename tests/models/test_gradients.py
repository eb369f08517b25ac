"""The compiled training steps against torch."""

from itertools import combinations

import numpy as np
import pytest
import torch
from helpers import events_of, groups_of, scores_of
from scipy import sparse
from torch.nn import functional

from simrec.data import Features
from simrec.models import MODELS, Training
from simrec.models.factor.embeddings import Embeddings
from simrec.models.fair.adversary import Adversary, Network

N_USERS = 7
N_ITEMS = 12
DIM = 5
GROUPS = groups_of(range(7), range(5, 10), [1, 9], n_items=N_ITEMS)  # some items in several, some in none
FEATURES = Features(
    {"u": sparse.random_array((N_USERS, 3), density=0.6, format="csr", rng=0)},
    {"i": sparse.random_array((N_ITEMS, 4), density=0.6, format="csr", rng=1)},
)


def model_and_batch(name, **settings):
    rng = np.random.default_rng(0)
    events = events_of([rng.permutation(N_ITEMS)[:4] for _ in range(N_USERS)], N_ITEMS)
    model = MODELS[name](dim=DIM, negatives=3, epochs=2, **settings).build()
    model.fit(Training(events, GROUPS, rng, features=FEATURES))
    for table in (model.users, model.items):
        table.weights[:, :DIM] = rng.normal(0.1, 1.05, (len(table.weights), DIM))
    items = rng.integers(N_ITEMS, size=(40, 4), dtype=np.int32)
    items[::9, 1:] = -1  # users with no negative left
    return model, rng.integers(N_USERS, size=40, dtype=np.int32), items


def leaves(*tables):
    return [torch.tensor(table.weights, dtype=torch.float64, requires_grad=True) for table in tables]


def bpr_loss(scores, exists):
    return -(functional.logsigmoid(scores[:, :1] - scores[:, 1:]) * exists[:, 1:]).sum()


def test_fm_gradients():
    model, users, items = model_and_batch("fm")
    p, q, bias = leaves(model.users, model.items, model.bias)
    scores = bias + p[users, DIM + 1, None] + q[items, DIM] + (p[users, None, :DIM] * q[items, :DIM]).sum(-1)
    labels = torch.tensor([1.0, 0, 0, 0]).expand(scores.shape).double()
    functional.binary_cross_entropy_with_logits(scores, labels, torch.tensor(items >= 0), reduction="sum").backward()
    model.add_gradients(users, items)

    for table, leaf, bias_column in ((model.users, p, DIM + 1), (model.items, q, DIM)):
        learned = [*range(DIM), bias_column]
        np.testing.assert_allclose(table.gradient[:, learned], leaf.grad[:, learned], atol=1e-5)
    np.testing.assert_allclose(model.bias.gradient, bias.grad, rtol=1e-5)
    np.testing.assert_allclose(
        scores_of(model, users, N_ITEMS)[np.arange(40), items[:, 0]], scores[:, 0].detach(), atol=1e-5
    )


def test_fm_with_features_is_the_sum_over_all_pairs_of_inputs():
    """Rendle's equation as written, on one long vector of inputs for each example."""
    model, users, items = model_and_batch("fm", user_features="u", item_features="i")
    tables = (model.users.ids, model.users.features, model.items.ids, model.items.features)
    for seed, table in enumerate(tables):
        table.weights[:] = np.random.default_rng(seed).normal(0, 0.4, table.weights.shape)
    *parts, bias = leaves(*tables, model.bias)
    vectors = torch.cat(parts)[:, :DIM]
    weights = torch.cat(parts)[:, DIM]
    of_users = np.hstack([np.eye(N_USERS), FEATURES.users["u"].toarray()])[users.repeat(4)]
    of_items = np.hstack([np.eye(N_ITEMS), FEATURES.items["i"].toarray()])[items.ravel()]
    x = torch.tensor(np.hstack([of_users, of_items]))
    scores = (bias[0] + x @ weights + ((x @ (vectors @ vectors.T).triu(1)) * x).sum(1)).reshape(items.shape)
    labels = torch.tensor([1.0, 0, 0, 0]).expand(scores.shape).double()
    functional.binary_cross_entropy_with_logits(scores, labels, torch.tensor(items >= 0), reduction="sum").backward()

    model.add_gradients(users, items)
    model.users.pass_gradient_back()
    model.items.pass_gradient_back()
    for table, leaf in zip(tables, parts, strict=True):
        np.testing.assert_allclose(table.gradient, leaf.grad, atol=1e-4)
    np.testing.assert_allclose(
        scores_of(model, users, N_ITEMS)[np.arange(40), items[:, 0]], scores[:, 0].detach(), atol=1e-5
    )


@pytest.mark.parametrize("name", ["reg-rsp", "reg-reo"])
def test_regularised_gradients(name):
    model, _, items = model_and_batch(name, alpha=0.7, beta=0.0, debias_epochs=1)
    users = np.arange(N_USERS, dtype=np.int32).repeat(4)
    items = items[:28]  # the whole log as one batch
    p, q = leaves(model.users, model.items)
    scores = (p[users, None] * q[items]).sum(-1)
    if name == "reg-rsp":
        means = [(p @ q.T)[:, members].mean() for members in GROUPS.members.T]
    else:
        means = [scores[members[items[:, 0]], 0].mean() for members in GROUPS.members.T]
    gaps = torch.stack([(one - other) ** 2 for one, other in combinations(means, 2)])
    (bpr_loss(scores, torch.tensor(items >= 0)) + 0.7 * 84 * gaps.mean()).backward()
    model.add_gradients(users, items)
    np.testing.assert_allclose(model.users.gradient, p.grad, atol=1e-4)
    np.testing.assert_allclose(model.items.gradient, q.grad, atol=1e-4)


def test_fatr_gradients():
    model, users, items = model_and_batch("fatr", alpha=0.7)
    p, q = leaves(model.users, model.items)
    indicators = torch.tensor(GROUPS.members).double()
    free = q[:, :DIM]
    scores = (p[users, None] * torch.hstack([free, indicators])[items]).sum(-1)
    overlap = (indicators.T @ free / N_ITEMS).square().sum()
    (bpr_loss(scores, torch.tensor(items >= 0)) + 0.7 * 120 * overlap).backward()
    model.add_gradients(users, items)
    np.testing.assert_allclose(model.users.gradient, p.grad, atol=1e-4)
    np.testing.assert_allclose(model.items.gradient[:, :DIM], q.grad[:, :DIM], atol=1e-4)
    np.testing.assert_allclose(scores_of(model, users, N_ITEMS), (p[users, :DIM] @ free.T).detach(), atol=1e-5)


def test_bpr_gradients():
    model, users, items = model_and_batch("bpr")
    p, q = leaves(model.users, model.items)
    bpr_loss((p[users, None] * q[items]).sum(-1), torch.tensor(items >= 0)).backward()
    model.add_gradients(users, items)
    np.testing.assert_allclose(model.users.gradient, p.grad, atol=1e-5)
    np.testing.assert_allclose(model.items.gradient, q.grad, atol=1e-5)


def in_torch(network, parameters, values):
    for number, (matrix, biases) in enumerate(network.layers(parameters)):
        values = (functional.leaky_relu(values, 0.1) if number else values) @ matrix + biases
    return values


@pytest.mark.parametrize("widths", [(1, 3), (1, 7, 5, 2)])
def test_the_adversarys_network(widths):
    rng = np.random.default_rng(0)
    network = Network(widths, rng)
    inputs = rng.standard_normal((9, widths[0]), np.float32)
    gradients = rng.standard_normal((9, widths[-1]), np.float32)
    (parameters,) = leaves(network.parameters)
    logits = in_torch(network, parameters, torch.tensor(inputs).double())
    logits.backward(torch.tensor(gradients).double())
    values = network.forward(inputs)
    network.backward(values, gradients)
    np.testing.assert_allclose(values[-1], logits.detach(), atol=1e-5)
    np.testing.assert_allclose(network.parameters.gradient, parameters.grad, atol=1e-5)


@pytest.mark.parametrize(("name", "n_seen"), [("dpr-rsp", 4), ("dpr-reo", 1)])
@pytest.mark.parametrize(("alpha", "beta", "tolerance"), [(0.0, 0.7, 1e-5), (30.0, 0.0, 0.02)])
def test_dpr_gradients(name, n_seen, alpha, beta, tolerance):
    """Against the network run on every score, and KL taken over the whole users x items matrix.

    The adversary's part agrees only as closely as its grid of scores allows.
    """
    # A smooth network: at the corners of a ReLU, the gradient on a grid rightly differs from that at a point.
    model, users, items = model_and_batch(name, alpha=alpha, beta=beta, debias_epochs=1, adversary_layers=())
    network = model.adversary.network
    p, q, parameters = leaves(model.users, model.items, network.parameters)
    everything = p[users] @ q.T
    scores = everything[np.arange(40)[:, None], items]

    seen = items[:, :n_seen] >= 0
    labels = torch.tensor(GROUPS.members[items[:, :n_seen][seen]]).double()
    logits = in_torch(network, parameters, scores[:, :n_seen][seen][:, None])
    losses = functional.binary_cross_entropy_with_logits(logits, labels, reduction="none").sum(1)
    adversary_loss = torch.stack([losses[labels[:, group] == 1].mean() for group in range(3)]).mean()
    assert everything.var(1, correction=0).min() > 0.5  # below that the KL term is capped
    spread = torch.distributions.Normal(everything.mean(1), everything.std(1, correction=0))
    divergence = torch.distributions.kl_divergence(spread, torch.distributions.Normal(0.0, 1.0)).sum()
    (of_network,) = torch.autograd.grad(adversary_loss, parameters, retain_graph=True)
    (bpr_loss(scores, torch.tensor(items >= 0)) - alpha * 120 * adversary_loss + beta * 3 * divergence).backward()
    model.add_gradients(users, items)

    pairs = [(model.users.gradient, p.grad), (model.items.gradient, q.grad)]
    for own, expected in pairs:
        assert np.linalg.norm(own - expected.numpy()) < tolerance * np.linalg.norm(expected.numpy())
    np.testing.assert_allclose(network.parameters.gradient, of_network, atol=1e-3)
    model.step(users, items, 0.1)
    assert (network.parameters.weights != parameters.detach().numpy()).all()


def test_an_adversary_that_has_long_had_nothing_to_find_still_finds_a_bias():
    """With plain ReLUs it would have gone blind, and DPR would have stopped debiasing."""
    rng = np.random.default_rng(0)
    items = np.arange(200, dtype=np.int32) % 2
    for _ in range(5):
        adversary = Adversary(np.eye(2, dtype=bool), (4, 4, 4), rng)
        for gap in [0] * 600 + [4] * 300:
            adversary.backpropagate(np.float32(rng.normal(3 + gap * items)), items)
            adversary.step(learning_rate=0.05)
        low, high = adversary.network.forward(np.float32([[3], [7]]))[-1]
        assert low[0] > 1 > -1 > high[0]


def test_each_row_takes_the_steps_of_its_own_adam():
    """A row gets the L2 penalty that has built up since its last step, and is otherwise left alone."""
    rng = np.random.default_rng(0)
    table = Embeddings(3)
    table.grow(4, rng, deviation=1)
    rows = [torch.tensor(row, requires_grad=True) for row in table.weights]
    optimisers = [torch.optim.Adam([row], lr=0.05) for row in rows]
    elapsed = np.zeros(4)
    for _ in range(300):
        touched = rng.integers(-1, 3, size=3, dtype=np.int32)
        elapsed += 0.1
        for row in set(touched.tolist()) - {-1}:
            table.gradient[row] = rng.normal(size=3)
            rows[row].grad = torch.tensor(table.gradient[row]) + 2.0 * elapsed[row] * rows[row].detach()
            optimisers[row].step()
            elapsed[row] = 0
        table.step(touched, learning_rate=0.05, l2=2.0, epoch_share=0.1)
    np.testing.assert_allclose(table.weights, torch.stack(rows).detach(), atol=1e-4)
    assert not table.gradient.any()
