"""The taste model, p(item | user) = softmax(z . v + b), fitted by variational inference."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from simrec.base.arrays import Floats, Ints, blocks
from simrec.data import Events

_HELD_OUT_SHARE = 0.1
_VECTOR_PENALTY = 7.5
_BIAS_PENALTY = 0.01
_LEARNING_RATE = 0.05
_BATCHES = 8
_MOST_EPOCHS = 200
_EPOCHS_PER_CHECK = 4
_PATIENCE = 3
_LEAST_IMPROVEMENT = 1e-3  # nats an event
_DRAWS_TO_STOP, _DRAWS_TO_REPORT = 4, 32  # few draws rank the epochs rightly, but understate the likelihood
_FINAL_EPOCHS = 8


@dataclass(frozen=True)
class Tastes:
    """A diagonal Gaussian over each user's z, and point estimates of the items' v and b."""

    means: Floats
    deviations: Floats
    item_vectors: Floats
    item_biases: Floats
    gain_over_popularity: float
    """Held-out log-likelihood less that of popularity alone, in nats an event."""

    def draw(self, users: Ints, rng: np.random.Generator) -> Floats:
        """A taste vector from each user's posterior."""
        noise = rng.standard_normal((len(users), self.means.shape[1]), dtype=np.float32)
        return self.means[users] + self.deviations[users] * noise


def fit_tastes(events: Events, dim: int, rng: np.random.Generator) -> Tastes:
    """Stop on the likelihood of a random tenth of the events, then take those in too."""
    is_held_out = rng.permutation(len(events)) < max(1, _HELD_OUT_SHARE * len(events))
    train, held_out = events[~is_held_out], events[is_held_out]
    log_popularity = np.log((train.item_counts() + 1) / (len(train) + train.n_items))
    posterior = _Posterior(events.n_users, log_popularity, dim, rng)
    optimiser = torch.optim.Adam(posterior.parameters(), lr=_LEARNING_RATE, fused=True)
    check_noise = _normal(rng, _DRAWS_TO_STOP, events.n_users, dim)

    best, best_state, checks_since = -np.inf, {}, 0
    for _ in range(_MOST_EPOCHS // _EPOCHS_PER_CHECK):
        _train(posterior, optimiser, train, _EPOCHS_PER_CHECK, rng)
        likelihood = posterior.log_likelihood(held_out, check_noise)
        checks_since += 1
        if likelihood > best + _LEAST_IMPROVEMENT:
            best, best_state, checks_since = likelihood, copy.deepcopy(posterior.state_dict()), 0
        if checks_since == _PATIENCE:
            break
    posterior.load_state_dict(best_state)
    best = posterior.log_likelihood(held_out, _normal(rng, _DRAWS_TO_REPORT, events.n_users, dim))
    optimiser.param_groups[0]["lr"] = _LEARNING_RATE / 4
    _train(posterior, optimiser, events, _FINAL_EPOCHS, rng)

    means, log_deviations, vectors, biases = (part.detach().numpy().copy() for part in posterior.parameters())
    return Tastes(means, np.exp(log_deviations), vectors, biases, best - log_popularity[held_out.items].mean())


class _Posterior(torch.nn.Module):
    def __init__(self, n_users: int, log_popularity: Floats, dim: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.means = torch.nn.Parameter(torch.zeros(n_users, dim))
        self.log_deviations = torch.nn.Parameter(torch.full((n_users, dim), -1.0))
        self.vectors = torch.nn.Parameter(0.05 * _normal(rng, len(log_popularity), dim))
        self.biases = torch.nn.Parameter(torch.tensor(log_popularity - log_popularity.mean(), dtype=torch.float32))

    def log_probabilities(self, users: Ints, noise: torch.Tensor) -> torch.Tensor:
        tastes = self.means[users] + self.log_deviations[users].exp() * noise
        return torch.addmm(self.biases, tastes, self.vectors.T).log_softmax(dim=1)

    def loss(self, users: Ints, counts: sparse.coo_array, noise: torch.Tensor) -> torch.Tensor:
        """These users' part of the negative evidence lower bound."""
        fit = self.log_probabilities(users, noise)[counts.row, counts.col] @ torch.tensor(counts.data)
        log_deviations = self.log_deviations[users]
        divergence = (0.5 * (self.means[users].square() + (2 * log_deviations).exp() - 1) - log_deviations).sum()
        penalty = _VECTOR_PENALTY * self.vectors.square().sum() + _BIAS_PENALTY * self.biases.square().sum()
        return divergence - fit + penalty * len(users) / len(self.means)

    @torch.no_grad()
    def log_likelihood(self, events: Events, noises: torch.Tensor) -> float:
        """Mean over events, of the log of the probability averaged over posterior draws."""
        counts, users, total = _counts(events), np.unique(events.users), 0.0
        for rows in blocks(len(users), events.n_items):
            block, cells = users[rows], counts[users[rows]].tocoo()
            draws = [self.log_probabilities(block, noise[block])[cells.row, cells.col] for noise in noises]
            total += float(torch.stack(draws).logsumexp(dim=0) @ torch.tensor(cells.data))
        return total / len(events) - np.log(len(noises))


def _train(
    posterior: _Posterior,
    optimiser: torch.optim.Optimizer,
    events: Events,
    epochs: int,
    rng: np.random.Generator,
) -> None:
    counts, dim = _counts(events), posterior.means.shape[1]
    most_users_at_once = max(16, 4_000_000 // events.n_items)
    for _ in range(epochs):
        for batch in np.array_split(rng.permutation(events.n_users), min(_BATCHES, events.n_users)):
            optimiser.zero_grad()
            for users in np.array_split(batch, -(-len(batch) // most_users_at_once)):
                posterior.loss(users, counts[users].tocoo(), _normal(rng, len(users), dim)).backward()
            optimiser.step()


def _counts(events: Events) -> sparse.csr_array:
    ones = np.ones(len(events), np.float32)
    return sparse.csr_array((ones, (events.users, events.items)), shape=(events.n_users, events.n_items))


def _normal(rng: np.random.Generator, *shape: int) -> torch.Tensor:
    return torch.tensor(rng.standard_normal(shape, dtype=np.float32))
