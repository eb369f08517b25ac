"""Low-rank tastes, p(item | user) = softmax(z . v + b), fitted by variational inference."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from simrec.audience.fitted.likelihood import Choices
from simrec.audience.tastes import Affinity, Agents, Tastes
from simrec.core.arrays import NO_ITEM, Floats, Ints, blocks, kernel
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
_DRAWS_TO_STOP = 4  # few draws understate the likelihood, but rank the epochs rightly
_FINAL_EPOCHS = 8


@dataclass(frozen=True)
class DotProduct(Affinity):
    item_vectors: Floats

    def of(self, agents: Agents) -> Floats:
        return agents @ self.item_vectors.T

    def of_lists(self, agents: Agents, lists: Ints) -> Floats:
        return _dots(agents, self.item_vectors, lists)

    def with_copies(self, items: Ints) -> Affinity:
        return DotProduct(self.item_vectors[items])

    def drifted(self, agents: Agents, consumed: sparse.csr_array, kept: Floats, rng: np.random.Generator) -> Agents:
        """A taste turns, and keeps its strength: averaging alone would wear every taste down."""
        toward = consumed @ _units(self.item_vectors) / consumed.sum(axis=1)[:, None]
        turned = _units(kept[:, None] * _units(agents) + (1 - kept[:, None]) * toward)
        return (turned * np.linalg.norm(agents, axis=1, keepdims=True)).astype(np.float32)

    def tired(self, agents: Agents, recent: Ints, nats: float) -> tuple[Affinity, Agents]:
        squares = np.square(self.item_vectors).sum(axis=1)
        # An item with a short vector says little about taste, and must not be blown up to say much.
        likeness = self.item_vectors / np.maximum(squares, max(np.median(squares), 1e-12))[:, None]
        away = sum(likeness[items] * (items != NO_ITEM)[:, None] for items in recent.T)
        return self, agents - np.float32(nats) * away


@kernel
def _dots(agents: Agents, vectors: Floats, lists: Ints) -> Floats:
    dots = np.empty(lists.shape, np.float32)
    for row in range(len(lists)):
        for slot in range(lists.shape[1]):
            vector, total = vectors[lists[row, slot]], np.float32(0)
            for column in range(len(vector)):
                total += agents[row, column] * vector[column]
            dots[row, slot] = total
    return dots


def _units(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


@dataclass
class LowRankTastes(Tastes):
    """A diagonal Gaussian over each user's z, and point estimates of the items' v and b."""

    means: Floats
    deviations: Floats
    affinity: DotProduct
    item_biases: Floats

    def draw(self, users: Ints, rng: np.random.Generator) -> Floats:
        """A taste vector from each user's posterior."""
        noise = rng.standard_normal((len(users), self.means.shape[1]), dtype=np.float32)
        return self.means[users] + self.deviations[users] * noise


def fit_low_rank(events: Events, dim: int, rng: np.random.Generator) -> LowRankTastes:
    """Stop on the likelihood of a random tenth of the events, then take those in too."""
    events = events.signed_in()  # anonymous users keep the prior
    is_held_out = rng.permutation(len(events)) < max(1, _HELD_OUT_SHARE * len(events))
    train, held_out = events[~is_held_out], events[is_held_out]
    log_popularity = np.log((rates := train.item_rates() + 1) / rates.sum())
    once_only = not events.has_repeats()
    of_train, of_all = (Choices(each, np.ones(len(each), bool), once_only) for each in (train, events))
    of_held_out = Choices(events, is_held_out, once_only)
    posterior = _Posterior(events.n_users, log_popularity, dim, rng)
    optimiser = torch.optim.Adam(posterior.parameters(), lr=_LEARNING_RATE, fused=True)
    check_noise = _normal(rng, _DRAWS_TO_STOP, events.n_users, dim)

    best, best_state, checks_since = -np.inf, {}, 0
    for _ in range(_MOST_EPOCHS // _EPOCHS_PER_CHECK):
        _train(posterior, optimiser, of_train, _EPOCHS_PER_CHECK, rng)
        likelihood = posterior.log_likelihood(of_held_out, np.unique(held_out.users), check_noise) / len(held_out)
        checks_since += 1
        if likelihood > best + _LEAST_IMPROVEMENT:
            best, best_state, checks_since = likelihood, copy.deepcopy(posterior.state_dict()), 0
        if checks_since == _PATIENCE:
            break
    posterior.load_state_dict(best_state)
    optimiser.param_groups[0]["lr"] = _LEARNING_RATE / 4
    _train(posterior, optimiser, of_all, _FINAL_EPOCHS, rng)

    means, log_deviations, vectors, biases = (part.detach().numpy().copy() for part in posterior.parameters())
    return LowRankTastes(means, np.exp(log_deviations), DotProduct(vectors), biases)


class _Posterior(torch.nn.Module):
    def __init__(self, n_users: int, log_popularity: Floats, dim: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.means = torch.nn.Parameter(torch.zeros(n_users, dim))
        self.log_deviations = torch.nn.Parameter(torch.full((n_users, dim), -1.0))
        self.vectors = torch.nn.Parameter(0.05 * _normal(rng, len(log_popularity), dim))
        self.biases = torch.nn.Parameter(torch.tensor(log_popularity - log_popularity.mean(), dtype=torch.float32))

    def loss(self, users: Ints, choices: Choices, noise: torch.Tensor) -> torch.Tensor:
        """These users' part of the negative evidence lower bound."""
        means, log_deviations = self._of(users)
        tastes = means + log_deviations.exp() * noise
        fit = choices.log_chances(choices.of(users), tastes, self.vectors, self.biases).sum()
        divergence = (0.5 * (means.square() + (2 * log_deviations).exp() - 1) - log_deviations).sum()
        penalty = _VECTOR_PENALTY * self.vectors.square().sum() + _BIAS_PENALTY * self.biases.square().sum()
        return divergence - fit + penalty * len(users) / len(self.means)

    @torch.no_grad()
    def log_likelihood(self, choices: Choices, users: Ints, noises: torch.Tensor) -> float:
        """Summed over events, up to a constant: the log of the probability averaged over posterior draws."""
        total = 0.0
        for block in (users[run] for run in blocks(len(users), len(self.biases))):
            batch, (means, log_deviations) = choices.of(block), self._of(block)
            tastes = means + log_deviations.exp() * noises[:, block]
            draws = [choices.log_chances(batch, each, self.vectors, self.biases) for each in tastes]
            total += float(torch.stack(draws).logsumexp(dim=0).sum())
        return total

    def _of(self, users: Ints) -> tuple[torch.Tensor, torch.Tensor]:
        rows = torch.tensor(users, dtype=torch.int64)
        return self.means.index_select(0, rows), self.log_deviations.index_select(0, rows)


def _train(
    posterior: _Posterior,
    optimiser: torch.optim.Optimizer,
    choices: Choices,
    epochs: int,
    rng: np.random.Generator,
) -> None:
    n_users, dim = posterior.means.shape
    most_users_at_once = max(16, 4_000_000 // len(posterior.biases))
    for _ in range(epochs):
        for batch in np.array_split(rng.permutation(n_users), min(_BATCHES, n_users)):
            optimiser.zero_grad()
            for users in np.array_split(batch, -(-len(batch) // most_users_at_once)):
                posterior.loss(users, choices, _normal(rng, len(users), dim)).backward()
            optimiser.step()


def _normal(rng: np.random.Generator, *shape: int) -> torch.Tensor:
    return torch.tensor(rng.standard_normal(shape, dtype=np.float32))
