"""Each compiled kernel that has no brute-force test elsewhere, against its plain version."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special, stats

from simrec.audience.chooser import _pick
from simrec.audience.fitted.dot_product import _dots
from simrec.audience.fitted.item_to_item import _summed_rows
from simrec.audience.ground_truth import _sums_by_cluster
from simrec.core.arrays import extended
from simrec.core.exponentials import sigmoid, softmax
from simrec.data import Events
from simrec.models.factor import kernels
from simrec.models.factor.feature_embeddings import _distinct
from simrec.ranking import Candidates, best_columns

seeds = st.integers(0, 999)


@pytest.mark.parametrize("width", [1, 2, 7, 16, 18, 31, 66])
@pytest.mark.parametrize("n_repeats", [1, 3])
def test_the_steps_of_training_at_every_width(width, n_repeats):
    rng = np.random.default_rng(width)
    by_user, by_item = (rng.standard_normal((n, width), dtype=np.float32) for n in (9, 6))
    users = rng.integers(9, size=20, dtype=np.int32)
    items = rng.integers(-1, 6, size=(20, 3), dtype=np.int32)
    gradients = rng.standard_normal((20, 3), dtype=np.float32)
    present = items >= 0
    expected = np.einsum("nd,nkd->nk", by_user[users], by_item[items]) * present
    np.testing.assert_allclose(kernels.pair_scores(by_user, by_item, users, items), expected, atol=1e-4)

    found = (np.zeros_like(by_user), np.zeros_like(by_item))
    dense = np.zeros((9, 6))
    np.add.at(dense, (users[:, None], items), gradients * present)
    kernels.add_pair_gradients(by_user, by_item, users, items, gradients, *found)
    np.testing.assert_allclose(found[0], dense @ by_item, atol=1e-4)
    np.testing.assert_allclose(found[1], dense.T @ by_user, atol=1e-4)

    sums = by_user.copy()
    values = rng.standard_normal((20, width), dtype=np.float32)
    kernels.add_rows(sums, users, values, 0.5)
    np.testing.assert_allclose(sums, by_user + 0.5 * np.eye(9)[users].T @ values, atol=1e-5)

    weights = by_user.copy()
    gradient = found[0].copy()
    learned = np.float32([np.arange(width) != 1])
    means = np.ones_like(weights)
    squares = np.ones_like(weights)
    touched = np.int32([4, -1, 2, 4] * n_repeats)
    powers = np.full((9, 2), 0.5, np.float32)
    last_step = np.zeros(9)
    kernels.adam(touched, weights, gradient, means, squares, powers, last_step, learned, 0.5, 0.1, 3.0)
    penalised = found[0] + 3.0 * 0.5 * by_user
    direction = (0.9 + 0.1 * penalised) / 0.55 / np.sqrt((0.999 + 0.001 * penalised**2) / 0.5005)
    is_touched = np.isin(np.arange(9), touched)[:, None]
    np.testing.assert_allclose(weights, by_user - 0.1 * direction * learned * is_touched, atol=1e-5)
    np.testing.assert_array_equal(gradient, found[0] * ~is_touched)


@given(st.integers(1, 3000), st.sampled_from([1, 10, 100, 256, 257]), st.sampled_from([2, 50, 10**6]), seeds)
def test_best_columns_of_wide_rows(n_columns, k, n_values, seed):
    rng = np.random.default_rng(seed)
    scores = (rng.integers(n_values, size=(4, n_columns)) - n_values * rng.random((4, 1))).astype(np.float32)
    scores[0, ::64] += n_values  # the best all in one lane
    scores[rng.random(scores.shape) < [[0], [0.5], [0.99], [1]]] = -np.inf
    for found, row in zip(best_columns(scores, k).items, scores, strict=True):
        best = [column for column in np.argsort(-row, kind="stable")[:k] if row[column] > -np.inf]
        assert found.tolist() == best + [-1] * (k - len(best))


@given(st.integers(2, 300), st.sampled_from([1, 30]), st.sampled_from([-500, 0, 500]), seeds)
def test_softmax(n_columns, spread, level, seed):
    rng = np.random.default_rng(seed)
    logits = np.float32(level + spread * rng.normal(size=(3, n_columns)))
    logits[0, 1:] = -np.inf
    biases = rng.standard_normal(n_columns, dtype=np.float32)
    exact = np.float64(logits + biases)
    np.testing.assert_allclose(softmax(logits, biases), special.logsumexp(exact, axis=1), atol=1e-4)
    np.testing.assert_allclose(logits, special.softmax(exact, axis=1), rtol=2e-4, atol=1e-30)
    assert not logits[0, 1:].any()


@given(st.integers(1, 600), seeds)
def test_picking_a_weight(n_weights, seed):
    rng = np.random.default_rng(seed)
    weights = np.float32(rng.integers(3, size=n_weights))
    weights[rng.integers(n_weights)] = 1
    for point in (0.0, *rng.uniform(0, weights.sum(), 20)):
        assert _pick(weights, point) == np.searchsorted(weights.cumsum(), point, "right")
    assert _pick(weights, weights.sum() + 1.0) == np.flatnonzero(weights)[-1]


@given(st.integers(0, 200), seeds)
def test_events_by_user(n_events, seed):
    users, items = np.random.default_rng(seed).integers(12, size=(2, n_events))
    events = Events(users, items, 13, 14)
    plain = sparse.csr_array((np.ones(n_events), (users, items)), (13, 14))
    assert events.order_by_user().tolist() == np.argsort(users, kind="stable").tolist()
    assert events.pairs().indptr.tolist() == plain.indptr.tolist()
    assert events.pairs().indices.tolist() == plain.indices.tolist()
    assert (events.of_users(np.array([7, 2])).matrix() != plain[[7, 2]]).nnz == 0


def test_shuffling_into_batches():
    rng = np.random.default_rng(0)
    users = np.arange(50, dtype=np.int32)
    items, negatives = np.hsplit(rng.integers(9, size=(50, 3), dtype=np.int32), [1])
    uniforms = rng.random(50)
    batches = []
    for event in range(50):
        batches.append(event // 8)
        other = int(uniforms[event] * (event + 1))
        batches[event], batches[other] = batches[other], batches[event]
    batched = kernels.shuffle_into_batches(users, items.ravel(), np.ascontiguousarray(negatives), uniforms, 8)
    order = np.argsort(batches, kind="stable")
    np.testing.assert_equal(batched, (users[order], np.hstack([items, negatives])[order]))


def test_every_division_into_batches_is_equally_likely():
    events = np.arange(5, dtype=np.int32)
    rng = np.random.default_rng(0)
    negatives = np.zeros((5, 1), np.int32)
    orders = [kernels.shuffle_into_batches(events, events, negatives, rng.random(5), 2)[0] for _ in range(6000)]
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 30  # 5! / (2! 2! 1!)
    assert stats.chisquare(counts).pvalue > 0.001


def test_sigmoid():
    logits = np.float32([np.linspace(-29, 100, 997)])
    np.testing.assert_allclose(sigmoid(logits), special.expit(np.float64(logits)), rtol=1e-5)
    np.testing.assert_allclose(sigmoid(np.float32([[-np.inf, np.inf, np.nan]])), [[0, 1, np.nan]], atol=1e-12)


@pytest.mark.parametrize("picked", [slice(2, 5), slice(0), np.array([4, 0, 4, -1]), np.arange(7) % 3 == 0])
def test_picking_rows_of_candidates(picked):
    hidden = sparse.random_array((7, 9), density=0.3, format="csr", rng=0).astype(bool)
    np.testing.assert_array_equal(Candidates(hidden)[picked].hidden.toarray(), hidden.toarray()[picked])


def test_sums_by_cluster_and_dots_of_lists():
    table = np.arange(12, dtype=np.float32).reshape(4, 3)
    lists = np.int32([[3, -1], [0, 2]])
    assert _sums_by_cluster(table, np.int32([2, 0, 2, 0]), 3).tolist() == [[12, 14, 16], [0, 0, 0], [6, 8, 10]]
    np.testing.assert_array_equal(_dots(table[:2], table, lists), np.einsum("nd,nkd->nk", table[:2], table[lists]))


def test_distinct_rows_leave_no_mark():
    marks = np.zeros(6, bool)
    assert _distinct(np.int32([4, -1, 1, 4, 0]), marks).tolist() == [4, 1, 0]
    assert not marks.any()


def test_summed_rows():
    matrix = np.arange(12, dtype=np.float32).reshape(4, 3)
    assert _summed_rows(matrix, np.int32([[1, -1, 3], [-1, -1, -1]])).tolist() == [[12, 14, 16], [0, 0, 0]]


def test_an_extended_array_is_copied_only_when_its_room_runs_out():
    array = np.zeros((0, 2))
    n_copies = 0
    for number in range(200):
        earlier = array
        array = extended(array, np.full((1, 2), number))
        n_copies += not np.shares_memory(earlier, array)
    assert array[:, 0].tolist() == list(range(200))
    assert n_copies < 30
    assert array.ctypes.data % 64 == 0
