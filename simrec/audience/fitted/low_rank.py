"""Low-rank tastes, in which users and items are vectors and an affinity is their dot product.

User u picks item i with a probability in proportion to exp(z_u . v_i + b_i). Here z_u is the user's taste vector, v_i
is the item's vector and b_i is its item bias. The prior of z_u is a standard normal. Variational inference gives each
user a Gaussian posterior over z_u, so a user with few events gets agents whose tastes vary widely.
"""

import copy
import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from simrec.audience.fitted.dot_product import DotProduct
from simrec.audience.fitted.holdout import draw_held_out
from simrec.audience.fitted.likelihood import Batch, ChoiceSets, MovingChoiceSets
from simrec.audience.tastes import Tastes
from simrec.core.adam import Adam
from simrec.core.arrays import Bools, Floats, Ints
from simrec.data import Events
from simrec.data.life_cycles import LifeCycles

_VECTOR_PENALTY = 7.5
_BIAS_PENALTY = 0.01
_LEARNING_RATE = 0.05
_BATCHES = 8
_FIRST_EPOCHS = 12  # weak tastes show only after these, and an earlier check would prefer none
_MOST_EPOCHS = 200
_EPOCHS_PER_CHECK = 4
_PATIENCE = 3
_LEAST_IMPROVEMENT = 1e-3  # in the log likelihood of an event
_DRAWS_TO_STOP = 4  # few draws understate the likelihood, but rank the epochs rightly
_MOST_USERS_TO_STOP = 10_000
_FINAL_EPOCHS = 8
_UPDATE_EPOCHS = 4  # at the full learning rate, and then as many at the lower one


@dataclass
class LowRankTastes(Tastes):
    """The fitted model has a Gaussian posterior over each user's taste vector, and point estimates for the items."""

    means: Floats
    """Users x dimensions: the mean of the posterior."""
    deviations: Floats
    """Users x dimensions: its standard deviation. The dimensions are independent."""
    affinity: DotProduct
    item_biases: Floats
    log_popularity: Floats
    """The log of each item's share in the events that were fitted."""

    def draw(self, users: Ints, rng: np.random.Generator) -> Floats:
        """Return a taste vector from each user's posterior."""
        noise = rng.standard_normal((len(users), self.means.shape[1]), dtype=np.float32)
        return self.means[users] + self.deviations[users] * noise

    def updated(self, events: Events, life_cycles: LifeCycles | None, rng: np.random.Generator) -> "LowRankTastes":
        """Go on training for a few epochs."""
        events = events.signed_in()
        log_popularity = _log_popularity(events, life_cycles)
        posterior = _Posterior(events.n_users, log_popularity, self.means.shape[1], rng)
        # A few epochs could not move a new item's bias far enough, so each bias first follows the item's popularity.
        biases = self.item_biases + (log_popularity - self.log_popularity).astype(np.float32)
        start = (self.means, np.log(self.deviations), self.affinity.item_vectors, biases)
        posterior.load_state_dict(dict(zip(posterior.state_dict(), map(torch.from_numpy, start), strict=True)))

        choices = _choice_sets(events, np.ones(len(events), bool), not events.has_repeats(), life_cycles)
        optimiser = Adam(posterior.parameters(), _LEARNING_RATE)
        _train(posterior, optimiser, choices, _UPDATE_EPOCHS, rng)
        optimiser.learning_rate /= 4
        _train(posterior, optimiser, choices, _UPDATE_EPOCHS, rng)
        return posterior.tastes()


def fit_low_rank(events: Events, dim: int, life_cycles: LifeCycles | None, rng: np.random.Generator) -> LowRankTastes:
    """Fit vectors of `dim` dimensions. Training stops early on held-out events, and then briefly takes those in too."""
    events = events.signed_in()  # anonymous users keep the prior
    is_held_out = draw_held_out(len(events), rng)
    train = events[~is_held_out]
    choice_sets = partial(_choice_sets, once_only=not events.has_repeats(), life_cycles=life_cycles)
    posterior = _Posterior(events.n_users, _log_popularity(train, life_cycles), dim, rng)
    optimiser = Adam(posterior.parameters(), _LEARNING_RATE)

    _train_with_early_stopping(
        posterior,
        optimiser,
        train=choice_sets(train, np.ones(len(train), bool)),
        held_out=choice_sets(events, is_held_out),
        held_out_users=events.users[is_held_out],
        rng=rng,
    )
    optimiser.learning_rate /= 4
    _train(posterior, optimiser, choice_sets(events, np.ones(len(events), bool)), _FINAL_EPOCHS, rng)
    return posterior.tastes()


def _choice_sets(events: Events, counted: Bools, once_only: bool, life_cycles: LifeCycles | None) -> ChoiceSets:
    if life_cycles is None:
        return ChoiceSets(events, counted, once_only)
    return MovingChoiceSets(events, counted, once_only, life_cycles)


def _log_popularity(events: Events, life_cycles: LifeCycles | None) -> Floats:
    """Return the log of each item's share of the events while it was available, from which its bias starts."""
    rates = life_cycles.mean_shares() + 1 / len(events) if life_cycles else events.item_rates() + 1
    return np.log(rates / rates.sum())


class _Posterior(torch.nn.Module):
    """This holds the parameters of `LowRankTastes` while they are trained."""

    def __init__(self, n_users: int, log_popularity: Floats, dim: int, rng: np.random.Generator) -> None:
        super().__init__()
        self._log_popularity = log_popularity
        self.means = torch.nn.Parameter(torch.zeros(n_users, dim))
        self.log_deviations = torch.nn.Parameter(torch.full((n_users, dim), -1.0))
        self.vectors = torch.nn.Parameter(0.05 * _normal(rng, len(log_popularity), dim))
        self.biases = torch.nn.Parameter(torch.tensor(log_popularity - log_popularity.mean(), dtype=torch.float32))

    def loss(self, users: Ints, choices: ChoiceSets, rng: np.random.Generator) -> torch.Tensor:
        """Return these users' terms of the negative evidence lower bound."""
        batch = choices.batch(users, rng)
        means, log_deviations, vectors, biases = self._rows_for(users, batch)
        tastes = means + log_deviations.exp() * _normal(rng, *means.shape)
        log_likelihood = choices.log_probabilities(batch, tastes, vectors, biases).sum()
        kl_from_prior = (0.5 * (means.square() + (2 * log_deviations).exp() - 1) - log_deviations).sum()
        return kl_from_prior - log_likelihood

    @torch.no_grad()
    def start_gradients(self, share: float) -> None:
        """Set the gradients to that share of the gradient of the items' penalties. The users have none."""
        for table, penalty in zip(self.parameters(), (0, 0, _VECTOR_PENALTY, _BIAS_PENALTY), strict=True):
            table.grad = 2 * penalty * share * table

    @torch.no_grad()
    def log_likelihood(self, choices: ChoiceSets, users: Ints, rng: np.random.Generator) -> float:
        """Return the log likelihood of these users' counted events, averaged over draws and up to a constant."""
        of_events = []
        for chunk in _chunks(users, choices):
            batch = choices.batch(chunk, rng)
            means, log_deviations, vectors, biases = self._rows_for(chunk, batch)
            tastes = means + log_deviations.exp() * _normal(rng, _DRAWS_TO_STOP, *means.shape)
            draws = [choices.log_probabilities(batch, each, vectors, biases) for each in tastes]
            of_events.append(torch.stack(draws).logsumexp(dim=0))
        return float(torch.cat(of_events).mean())

    def tastes(self) -> LowRankTastes:
        """Return a copy of the present parameters."""
        means, log_deviations, vectors, biases = (each.detach().numpy().copy() for each in self.parameters())
        return LowRankTastes(means, np.exp(log_deviations), DotProduct(vectors), biases, self._log_popularity)

    def _rows_for(self, users: Ints, batch: Batch) -> list[torch.Tensor]:
        """Return the users' rows of their two tables, and the rows of the batch's items of the other two."""
        indices = (users, users, batch.sample.items, batch.sample.items)
        return [_rows_of(table, rows) for table, rows in zip(self.parameters(), indices, strict=True)]


def _rows_of(table: torch.Tensor, rows: Ints) -> torch.Tensor:
    """Return some rows, whose gradient is added to the table's. torch would fill a whole new table for each call."""
    indices = torch.tensor(rows, dtype=torch.int64)

    def pass_back(gradient: torch.Tensor) -> None:
        assert table.grad is not None
        table.grad.index_add_(0, indices, gradient)

    taken = table.detach().index_select(0, indices).requires_grad_()
    taken.register_hook(pass_back)
    return taken


def _train_with_early_stopping(
    posterior: _Posterior,
    optimiser: Adam,
    train: ChoiceSets,
    held_out: ChoiceSets,
    held_out_users: Ints,
    rng: np.random.Generator,
) -> None:
    """Train until the held-out likelihood stops rising, and go back to the best parameters.

    `held_out_users` has the user of each held-out event.
    """
    users = rng.permutation(np.unique(held_out_users))[:_MOST_USERS_TO_STOP]
    seed = rng.integers(2**63)  # every check has the same random numbers
    best_likelihood = -np.inf
    best_state = {}
    checks_since_best = 0
    _train(posterior, optimiser, train, _FIRST_EPOCHS, rng)
    for _ in range(_MOST_EPOCHS // _EPOCHS_PER_CHECK):
        _train(posterior, optimiser, train, _EPOCHS_PER_CHECK, rng)
        likelihood = posterior.log_likelihood(held_out, users, np.random.default_rng(seed))
        checks_since_best += 1
        if likelihood > best_likelihood + _LEAST_IMPROVEMENT:
            best_likelihood = likelihood
            best_state = copy.deepcopy(posterior.state_dict())
            checks_since_best = 0
        if checks_since_best == _PATIENCE:
            break
    posterior.load_state_dict(best_state)


def _train(posterior: _Posterior, optimiser: Adam, choices: ChoiceSets, epochs: int, rng: np.random.Generator) -> None:
    """Run some epochs. A batch's gradient is summed over chunks of its users."""
    n_users = len(posterior.means)
    for _ in range(epochs):
        for batch in np.array_split(rng.permutation(n_users), min(_BATCHES, n_users)):
            posterior.start_gradients(share=len(batch) / n_users)
            for users in _chunks(batch, choices):
                posterior.loss(users, choices, rng).backward()
            optimiser.step()


def _chunks(users: Ints, choices: ChoiceSets) -> list[Ints]:
    return np.array_split(users, math.ceil(len(users) / choices.users_at_once))


def _normal(rng: np.random.Generator, *shape: int) -> torch.Tensor:
    return torch.from_numpy(rng.standard_normal(shape, dtype=np.float32))
