"""SASRec, the model of Kang and McAuley's "Self-Attentive Sequential Recommendation", with a sampled softmax loss."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, model_validator
from torch import Tensor

from simrec.core.adam import Adam
from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.core.errors import InputError
from simrec.core.settings import Count, Positive, mistake
from simrec.data import Events
from simrec.models.attention import START_DEVIATION, Network, dropout, initial_weights
from simrec.models.epochs import EpochModel, EpochSettings
from simrec.models.factor.negatives import NegativeSampler
from simrec.models.interface import Training
from simrec.models.sequences import SequenceBatch, sequence_batches
from simrec.ranking import Candidates, Query

_ROWS_SCORED_AT_ONCE = 64


class SASRecSettings(EpochSettings):
    """SASRec predicts what a user takes next, by self-attention over their latest items.

    A list follows what the user has just consumed, even within a round, so a newcomer gets the fallback only until
    their first event.
    """

    name: str = "sasrec"
    """The name by which a scenario chooses this model."""
    dim: Count = 64
    """The number of dimensions of each item's vector, and of the network's layers."""
    history: Count = 50
    """This many of the user's latest items count."""
    layers: Count = 2
    """The number of layers, each of which is self-attention followed by a feed-forward step."""
    heads: Count = 1
    """The number of attention heads in a layer. It must divide `dim`."""
    dropout: Annotated[float, Field(ge=0, lt=1, strict=True)] = 0.1
    """The share of the network's activations that a training step sets to 0."""
    negatives: Count = 256
    """The number of negatives in the softmax. The events of a sequence share them, and they are drawn anew in each
    epoch."""
    learning_rate: Positive = 0.003
    """The learning rate of the Adam optimiser."""
    batch_size: Count = 32
    """The number of sequences in a training step. A sequence has up to `history` events of one user."""
    epochs: Count = 40
    """The most passes over the log that a fit makes."""
    device: str = "cpu"
    """The torch device on which the model trains and scores, such as `cpu`, `cuda` or `cuda:1`."""

    @model_validator(mode="after")
    def _heads_share_the_dimensions(self) -> Self:
        if self.dim % self.heads:
            raise mistake(f"should divide dim, which is {self.dim}; found {self.heads}.", "heads")
        return self

    def least_bytes(self, n_users: int, n_items: int, n_events: int) -> float:
        # A weight takes four bytes as an array and as a tensor, for itself, its average and Adam's two averages.
        n_weights = self.dim * (n_items + self.history + 6 * self.layers * self.dim)
        return 32 * n_weights + 16 * n_events

    def build(self) -> "SASRec":
        _require_device(self.device)
        return SASRec(self)


def _require_device(name: str) -> None:
    """Raise an error unless torch can compute on the named device here."""
    try:
        torch.ones(1, device=name).cpu()
    except (AssertionError, ImportError, RuntimeError) as error:  # torch raises another for each kind of device
        raise InputError(
            f"sasrec cannot use the device '{name}' on this machine, with torch {torch.__version__}. "
            "Set the model's device to cpu, or to one that this torch supports, such as cuda or cuda:1."
        ) from error


class SASRec(EpochModel[SASRecSettings]):
    """A model that keeps a network's weights as arrays, and makes tensors of them only while it trains or scores.

    Attributes:
        weights: The weights that score, by name. They are the mean over the last epoch's steps, which is less noisy
            than the last step's.
    """

    serves_newcomers = True

    def reset(self, training: Training) -> None:
        settings = self.settings
        self.weights = initial_weights(settings.dim, settings.history, settings.layers, training.rng)
        self._last_weights = dict(self.weights)
        self._means = {name: np.zeros_like(each) for name, each in self.weights.items()}
        self._squares = dict(self._means)
        self._n_steps = 0
        self._knows_repeats = False

    def grow(self, training: Training) -> None:
        """Add a vector for each new item, near the mean of the others."""
        known = self.weights["items"]
        shape = (training.events.n_items - len(known), self.settings.dim)
        fresh = START_DEVIATION * training.rng.standard_normal(shape, dtype=np.float32)
        fresh += known.sum(axis=0) / max(len(known), 1)
        for arrays in (self.weights, self._last_weights):
            arrays["items"] = np.concatenate([arrays["items"], fresh])
        for arrays in (self._means, self._squares):
            arrays["items"] = np.concatenate([arrays["items"], np.zeros_like(fresh)])

    def run_epochs(self, training: Training, n_epochs: int) -> Iterator[int]:
        settings = self.settings
        rng = training.rng
        events = training.events.in_sequences()
        # Where people repeat items, the model must also learn to choose among those that they have had.
        self._knows_repeats = events.has_repeats()
        hidden = (events[:0] if self._knows_repeats else events).pairs()
        sampler = NegativeSampler(Candidates(hidden), self.negative_weights(events))
        weights = {name: each.requires_grad_() for name, each in self._tensors(self._last_weights).items()}
        network = Network(weights, settings.layers, settings.heads, dropout(settings.dropout, rng))
        optimiser = self._optimiser(weights)
        for epoch in range(1, n_epochs + 1):
            averages = self._tensors(self.weights)
            batches = sequence_batches(events, settings.history, settings.batch_size, rng)
            for number, batch in enumerate(batches, start=1):
                negatives = sampler.draw(events.users[batch.targets[:, 0]], settings.negatives, rng)
                self.loss(network, events, batch, negatives).backward()
                optimiser.step()
                self._n_steps += 1
                for name, average in averages.items():
                    average.lerp_(weights[name].detach(), 1 / number)
            self.weights = _arrays(averages)
            self._last_weights = _arrays(weights)
            self._means = _arrays(dict(zip(weights, optimiser.means, strict=True)))
            self._squares = _arrays(dict(zip(weights, optimiser.squares, strict=True)))
            yield epoch

    def loss(self, network: Network, events: Events, batch: SequenceBatch, negatives: Ints) -> Tensor:
        """Return a batch's loss, given sequences x negatives items. Each event weighs the same in any batch."""
        is_hidden = _hidden_negatives(events, batch, negatives)
        losses = network.losses(
            self._tensor(events.items[batch.targets - 1]),
            self._tensor(events.items[batch.targets]),
            self._tensor(np.maximum(negatives, 0)),
            self._tensor(is_hidden) if is_hidden.any() else None,
        )
        return (losses * self._tensor(batch.is_real)).sum() / (self.settings.batch_size * self.settings.history)

    @torch.no_grad()
    def score(self, query: Query) -> Floats:
        item_vectors = self.item_vectors()
        items, lengths = _oldest_first(query.recent_events(self.settings.history).items, len(item_vectors))
        network = Network(self._tensors(self.weights), self.settings.layers, self.settings.heads)
        states = np.zeros((len(query), self.settings.dim), np.float32)
        # Rows of like length go together, so that little work is spent on padding.
        longest_first = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
        for start in range(0, len(longest_first), _ROWS_SCORED_AT_ONCE):
            rows = longest_first[start : start + _ROWS_SCORED_AT_ONCE]
            sequences = self._tensor(items[rows, : lengths[rows[0]]])
            states[rows] = network.last_states(sequences, self._tensor(lengths[rows])).cpu().numpy()
        scores = states @ item_vectors.T
        if not self._knows_repeats:
            # A user's own items were never negatives, so they would come first, though nobody takes an item twice.
            rows, places = np.nonzero(np.arange(items.shape[1]) < lengths[:, None])
            scores[rows, items[rows, places]] = scores.min(axis=1)[rows]
        return scores

    def item_vectors(self) -> Floats:
        return self.weights["items"]

    def _optimiser(self, weights: Mapping[str, Tensor]) -> Adam:
        """Return an optimiser that goes on where the last epoch ended."""
        optimiser = Adam(weights.values(), self.settings.learning_rate)
        optimiser.means = list(self._tensors(self._means).values())
        optimiser.squares = list(self._tensors(self._squares).values())
        for steps in optimiser.steps:
            steps.fill_(self._n_steps)
        return optimiser

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        """Return a copy on the device. Torch aligns it, so no sum depends on where in memory the array lay."""
        return torch.tensor(array, device=self.settings.device)

    def _tensors(self, arrays: Mapping[str, Floats]) -> dict[str, Tensor]:
        return {name: self._tensor(array) for name, array in arrays.items()}


def _arrays(tensors: Mapping[str, Tensor]) -> dict[str, Floats]:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def _hidden_negatives(events: Events, batch: SequenceBatch, negatives: Ints) -> Bools:
    """Return a mask of the missing and unavailable negatives, which broadcasts to sequences x length x negatives."""
    is_missing = negatives[:, None] == NO_ITEM
    if events.availability is None or events.times is None:
        return is_missing
    items, times = np.broadcast_arrays(np.maximum(negatives, 0)[:, None], events.times[batch.targets][..., None])
    return is_missing | ~events.availability.holds(items.ravel(), times.ravel()).reshape(items.shape)


def _oldest_first(latest: Ints, n_items: int) -> tuple[Ints, Ints]:
    """Turn rows of items with the latest first into sequences that are padded at the end, and return their lengths."""
    items = latest[:, ::-1]
    # Within a round, a user may consume an item that arrived after the training.
    is_known = (items != NO_ITEM) & (items < n_items)
    known_first = np.argsort(~is_known, axis=1, kind="stable")
    return np.take_along_axis(items * is_known, known_first, axis=1), is_known.sum(axis=1)
