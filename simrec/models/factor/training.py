"""The training loop that all factor models share. A model adds only its loss."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, TypeVar

import numpy as np
from scipy import sparse

from simrec.core.arrays import Floats, Ints
from simrec.core.settings import Count, NonNegative, OrAuto
from simrec.data import Events
from simrec.models.epochs import EpochModel, EpochSettings
from simrec.models.factor.embeddings import Embeddings
from simrec.models.factor.kernels import add_pair_gradients, pair_scores, shuffle_into_batches
from simrec.models.factor.negatives import NegativeSampler
from simrec.models.interface import Training
from simrec.ranking import Candidates, Query, Scorer, factor_scorer

_STEPS_PER_EPOCH = 32
_MOST_STEPS_PER_EPOCH = 128  # more would spend a large log's time on moving the items' rows
_SMALLEST_BATCH = 64


class FactorSettings(EpochSettings):
    """The keys that all factor models share. A factor model learns a vector for each user and each item."""

    dim: Count = 64
    """The number of dimensions of each user's and each item's vector."""
    l2: NonNegative
    """The L2 penalty. Training minimises the loss summed over the log + `l2` / 2 x the squared norm of the
    parameters."""
    batch_size: OrAuto[Count] = "auto"
    """The number of events in a training step. `auto` is 1/32 of the log, but at least 64 and at most 8,192. For
    a log of over a million events, it is 1/128 of the log."""

    def least_bytes(self, n_users: int, n_items: int, n_events: int) -> float:
        # Each number takes four bytes, and a row has weights, a gradient and Adam's two running averages.
        return 4 * (4 * self.dim * (n_users + n_items) + self.negatives * n_events)


_Settings = TypeVar("_Settings", bound=FactorSettings)


class FactorModel(EpochModel[_Settings]):
    """A model whose score is the dot product of a user's row and an item's row. A subclass defines the loss.

    Training minimises the loss summed over all events + l2 / 2 x the squared norm of all rows. It goes through batches,
    each of which is two arrays. `users` has the user of each event. `items` is events x (1 + negatives): column 0 is
    the consumed item, and the others are negatives, or NO_ITEM where the user has none.

    Attributes:
        users: The table of the users' rows.
        items: The table of the items' rows.
    """

    scores_depend_on_user_alone = True
    largest_auto_batch: ClassVar[float] = 8192
    """The most events that `batch_size: auto` puts in a batch, unless the log is very large."""

    @abstractmethod
    def gradients(self, scores: Floats, items: Ints) -> Floats:
        """Return the gradient of the loss in each score of a batch. All three arrays are events x (1 + negatives)."""

    def factors(self) -> tuple[Floats, Floats]:
        """Return the users' rows and the items' rows from which lists are made."""
        return self.users.weights, self.items.weights

    def score(self, query: Query) -> Floats:
        user_rows, item_rows = self.factors()
        return user_rows[query.users] @ item_rows.T

    def scorer(self, n_items: int) -> Scorer:
        return factor_scorer(*self.factors(), n_items)

    def item_vectors(self) -> Floats:
        return self.items.weights[:, : self.settings.dim]

    def reset(self, training: Training) -> None:
        """Forget all training, and make tables with no rows."""
        self.users = Embeddings(self.settings.dim)
        self.items = Embeddings(self.settings.dim)

    def grow(self, training: Training) -> None:
        """Add rows for the users and items that are new in this training."""
        self.users.grow(training.events.n_users, training.rng)
        self.items.grow(training.events.n_items, training.rng)

    def event_weights(self, events: Events) -> Floats | None:
        """Return each event's weight in the loss, or None if all count alike."""
        return None

    def run_epochs(self, training: Training, n_epochs: int) -> Iterator[int]:
        """Train, and yield the number of each epoch as it ends."""
        rng = training.rng
        logged = training.events[training.events.order_by_user()]
        sampler = NegativeSampler(_unconsumed(logged), self.negative_weights(logged))
        batch_size = self._batch_size(len(logged))
        weights = self.event_weights(logged)
        for epoch in range(1, n_epochs + 1):
            events = logged if weights is None else _resampled(logged, weights, rng)
            negatives = sampler.draw(events.users, self.settings.negatives, rng, events.times)
            uniforms = rng.random(len(events))
            users, items = shuffle_into_batches(events.users, events.items, negatives, uniforms, batch_size)
            for start in range(0, len(events), batch_size):
                batch_users = users[start : start + batch_size]
                batch_items = items[start : start + batch_size]
                self.add_gradients(batch_users, batch_items)
                self.step(batch_users, batch_items, len(batch_users) / len(events))
            self.end_epoch()
            yield epoch

    def add_gradients(self, users: Ints, items: Ints) -> None:
        """Add the gradient of a batch's loss to the tables' gradients."""
        user_rows = self.users.weights
        item_rows = self.items.weights
        scores = pair_scores(user_rows, item_rows, users, items)
        gradients = self.gradients(scores, items)
        add_pair_gradients(user_rows, item_rows, users, items, gradients, self.users.gradient, self.items.gradient)

    def step(self, users: Ints, items: Ints, epoch_share: float) -> None:
        """Apply the gradients of a batch that holds this share of the epoch's events."""
        self.users.step(users, self.settings.learning_rate, self.settings.l2, epoch_share)
        self.items.step(items, self.settings.learning_rate, self.settings.l2, epoch_share)

    def end_epoch(self) -> None:
        """Get ready to score, after an epoch's last step."""

    def _batch_size(self, n_events: int) -> int:
        if self.settings.batch_size == "auto":
            largest = max(self.largest_auto_batch, n_events // _MOST_STEPS_PER_EPOCH)
            return int(np.clip(n_events // _STEPS_PER_EPOCH, _SMALLEST_BATCH, largest))
        return self.settings.batch_size


def _unconsumed(events: Events) -> Candidates:
    """Return each user's unconsumed items, from events that are sorted by user.

    Unlike `Candidates.unconsumed`, this leaves a user's items unsorted and repeated. The sampler of negatives does not
    mind, and sorting them would cost a tenth of an epoch.
    """
    starts = np.concatenate([[0], np.cumsum(events.user_counts())]).astype(np.int32)
    consumed = sparse.csr_array((np.ones(len(events), bool), events.items, starts), (events.n_users, events.n_items))
    return Candidates(consumed, events.availability)


def _resampled(events: Events, weights: Floats, rng: np.random.Generator) -> Events:
    """Repeat events by their weights. One of weight 2.3 is taken twice, and a third time with probability 0.3."""
    repeats = (weights + rng.random(len(events))).astype(int)
    return events[np.repeat(np.arange(len(events)), repeats)]
