"""The training loop that all factor models share. A model adds only its loss."""

import copy
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Generic, TypeVar

import numpy as np
from pydantic import Field
from scipy import sparse

from simrec.core.arrays import Floats, Ints, kernel
from simrec.core.settings import Count, NonNegative, OrAuto, Positive
from simrec.data import Events
from simrec.models.factor.embeddings import Embeddings
from simrec.models.factor.kernels import add_pair_gradients, pair_scores
from simrec.models.factor.negatives import NegativeSampler
from simrec.models.interface import Model, ModelSettings, Training
from simrec.ranking import Candidates, Query

_STEPS_PER_EPOCH = 32
_BATCH_LIMITS = (64, 8192)

Power = Annotated[float, Field(ge=0, le=2, strict=True)]


def _default_min_epochs(settings: Mapping[str, Any]) -> int:
    """Return the first epoch that early stopping may keep, unless the user says otherwise.

    A model learns the items' popularity first, and the users' tastes later.
    On a sparse log its hit rate stays at MostPop's in between, and random noise would pick one of those epochs.
    Negatives drawn in proportion to popularity cancel it, so such a model has no plateau, and may peak sooner.
    """
    return 15 if settings.get("negative_power", 0) < 1 else 1


class FactorSettings(ModelSettings):
    dim: Count = 64
    negatives: Count = 4
    negative_power: Power = 0.0
    learning_rate: Positive
    l2: NonNegative
    batch_size: OrAuto[Count] = "auto"
    epochs: Count = 100
    min_epochs: Count = Field(default_factory=_default_min_epochs)
    patience: Count | None = 10

    def least_bytes(self, n_users: int, n_items: int, n_events: int) -> float:
        """A row has weights, a gradient and Adam's two moments."""
        return 4 * (4 * self.dim * (n_users + n_items) + self.negatives * n_events)


_Settings = TypeVar("_Settings", bound=FactorSettings)


class FactorModel(Model, Generic[_Settings]):
    """Minimises the loss summed over all events + l2 / 2 x the squared norm of all rows."""

    scores_depend_on_user_alone = True

    def __init__(self, settings: _Settings) -> None:
        self.settings = settings

    @property
    def stops_early(self) -> bool:
        return self.settings.patience is not None

    @abstractmethod
    def gradients(self, scores: Floats, items: Ints) -> Floats:
        """The loss's derivative in each score. Column 0 is the consumed item, the rest are negatives."""

    def fit(self, training: Training) -> None:
        """Train from scratch. Early stopping keeps the epoch, from `min_epochs` on, with the best hit rate."""
        self.reset(training)
        self.grow(training)
        first_judged = min(self.settings.min_epochs, self.settings.epochs)
        best_rate = -1.0
        best_state: dict[str, Any] = {}
        for epoch in self.run_epochs(training, self.settings.epochs):
            if training.validation is None or self.settings.patience is None or epoch < first_judged:
                continue
            rate = training.validation.hit_rate(self.score)
            if rate > best_rate:
                self.epoch_kept = epoch
                best_rate = rate
                best_state.clear()  # so that two copies are never held
                best_state = copy.deepcopy(vars(self))
            elif epoch - (self.epoch_kept or 0) >= self.settings.patience:
                break
        vars(self).update(best_state)

    def update(self, training: Training, epochs: int) -> None:
        self.grow(training)
        for _ in self.run_epochs(training, epochs):
            pass

    def score(self, query: Query) -> Floats:
        return self.users.weights.take(query.users, axis=0) @ self.items.weights.T

    def item_vectors(self) -> Floats:
        return self.items.weights[:, : self.settings.dim]

    def reset(self, training: Training) -> None:
        self.users = Embeddings(self.settings.dim)
        self.items = Embeddings(self.settings.dim)

    def grow(self, training: Training) -> None:
        self.users.grow(training.events.n_users, training.rng)
        self.items.grow(training.events.n_items, training.rng)

    def negative_weights(self, events: Events) -> Floats:
        return events.item_rates() ** self.settings.negative_power

    def event_weights(self, events: Events) -> Floats | None:
        """None where all count alike."""
        return None

    def run_epochs(self, training: Training, n_epochs: int) -> Iterator[int]:
        """Train, and yield the number of each epoch as it ends."""
        events, rng = training.events, training.rng
        events = events[events.order_by_user()]
        starts = np.concatenate([[0], np.cumsum(events.user_counts())]).astype(np.int32)
        # As they stand: the sampler minds neither their order nor repeats, and sorting would cost a tenth of an epoch.
        had = sparse.csr_array((np.ones(len(events), bool), events.items, starts), (events.n_users, events.n_items))
        sampler = NegativeSampler(Candidates(had, events.availability), self.negative_weights(events))
        size = self.settings.batch_size
        if size == "auto":
            size = int(np.clip(len(events) // _STEPS_PER_EPOCH, *_BATCH_LIMITS))
        logged, weights = events, self.event_weights(events)
        for epoch in range(1, n_epochs + 1):
            if weights is not None:  # an event of weight 2.3 is taken twice, and a third time with chance 0.3
                events = logged[np.repeat(np.arange(len(logged)), (weights + rng.random(len(logged))).astype(int))]
            negatives = sampler.draw(events.users, self.settings.negatives, rng, events.times)
            users, items = _deal(events.users, events.items, negatives, rng.random(len(events)), size)
            for start in range(0, len(events), size):
                batch = users[start : start + size], items[start : start + size]
                self.add_gradients(*batch)
                self.step(*batch, len(batch[0]) / len(events))
            self.end_epoch()
            yield epoch

    def add_gradients(self, users: Ints, items: Ints) -> None:
        pairs = (self.users.weights, self.items.weights, users, items)
        gradients = self.gradients(pair_scores(*pairs), items)
        add_pair_gradients(*pairs, gradients, self.users.gradient, self.items.gradient)

    def step(self, users: Ints, items: Ints, epoch_share: float) -> None:
        self.users.step(users, self.settings.learning_rate, self.settings.l2, epoch_share)
        self.items.step(items, self.settings.learning_rate, self.settings.l2, epoch_share)

    def end_epoch(self) -> None:
        """Get ready to score."""


@kernel
def _deal(users: Ints, positives: Ints, negatives: Ints, uniforms: Floats, size: int) -> tuple[Ints, Ints]:
    """Deal events into random batches, laid end to end. Each stays in user order, which the cache rewards."""
    dealt_users = np.empty_like(users)
    dealt_items = np.empty((len(users), 1 + negatives.shape[1]), np.int32)
    next_free = np.arange(0, len(users), size)
    batches = np.empty(len(users), np.uint32)
    for start in next_free:
        batches[start : start + size] = start // size
    for event in range(len(users)):  # Fisher and Yates's shuffle; numpy's is several times slower
        other = np.uint64(uniforms[event] * (event + 1))
        batches[event], batches[other] = batches[other], batches[event]
    for event, batch in enumerate(batches):
        place = np.uint64(next_free[batch])
        next_free[batch] += 1
        dealt_users[place], dealt_items[place, 0] = users[event], positives[event]
        for slot in range(negatives.shape[1]):
            dealt_items[place, 1 + slot] = negatives[event, slot]
    return dealt_users, dealt_items
