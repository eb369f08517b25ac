"""Weighing the terms of an affinity by the likelihood of held-out events."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from simrec.core.arrays import Floats, Ints
from simrec.core.exponentials import softmax

_ITERATIONS = 8
_PRIOR_PRECISION = 4.0
_LONGEST_STEP = 0.7  # the standard deviation of what one step adds to a logit
_SHORTEST_STEP = 0.01


class TermWeights(NamedTuple):
    """A weight for each term, and the log likelihood of each event under those."""

    weights: Floats
    log_likelihoods: Floats


def fit_term_weights(terms: Floats, log_popularity: Floats, chosen: Ints, usual: Floats) -> TermWeights:
    """Return the weights, none below 0, under which a multinomial logit most probably picks the chosen items.

    Item biases are fitted with them, so that each item keeps the share that popularity alone gives it. A term thus gets
    weight for saying who takes an item, and not for saying which items are popular.

    Args:
        terms: Terms x events x items.
        log_popularity: Events x items: the logits without any term.
        chosen: The item of each event.
        usual: The weights toward which a weak prior pulls.
    """
    n_terms, n_events, n_items = terms.shape
    of_chosen = terms[:, np.arange(n_events), chosen]
    biases = np.zeros(n_items, np.float32)
    wanted_counts = _probabilities(log_popularity, biases).sum(axis=0)
    weights = np.zeros(n_terms)
    for _ in range(_ITERATIONS):
        logits = log_popularity + np.tensordot(weights.astype(np.float32), terms, 1)
        biases += np.log((wanted_counts + 1e-6) / (_probabilities(logits, biases).sum(axis=0) + 1e-6))

        weighted = terms * _probabilities(logits, biases)
        expected = weighted.sum(axis=2, dtype=np.float64)
        gradient = (of_chosen - expected).sum(axis=1) + _PRIOR_PRECISION * (usual - weights)
        covariance = weighted.reshape(n_terms, -1) @ terms.reshape(n_terms, -1).T - expected @ expected.T
        curvature = covariance + _PRIOR_PRECISION * np.eye(n_terms)

        # This is Newton's step, to the best point of the quadratic approximation that has no negative weight.
        root = np.linalg.cholesky(curvature)
        step = nnls(root.T, root.T @ weights + np.linalg.solve(root, gradient))[0] - weights
        length = np.sqrt(step @ curvature @ step / n_events)
        weights += step * _LONGEST_STEP / max(length, _LONGEST_STEP)
        if length < _SHORTEST_STEP:
            break
    logits = log_popularity + np.tensordot(weights.astype(np.float32), terms, 1)
    of_events = _probabilities(logits, biases)[np.arange(n_events), chosen]
    return TermWeights(weights.astype(np.float32), np.log(of_events + 1e-30))


def _probabilities(logits: Floats, biases: Floats) -> Floats:
    probabilities = logits.copy()
    softmax(probabilities, biases)
    return probabilities
