"""What all models that train in epochs share: their settings, early stopping, and continued training."""

import copy
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Generic, TypeVar

from pydantic import Field

from simrec.core.arrays import Floats
from simrec.core.settings import Count, Positive
from simrec.data import Events
from simrec.models.interface import Model, ModelSettings, Training

Power = Annotated[float, Field(ge=0, le=2, strict=True)]


def _default_min_epochs(settings: Mapping[str, Any]) -> int:
    """Return the first epoch that early stopping may keep, unless the user says otherwise.

    A model learns the items' popularity first, and the users' tastes later.
    On a sparse log its hit rate stays at MostPop's in between, and random noise would pick one of those epochs.
    Negatives drawn in proportion to popularity cancel it, so such a model has no plateau, and may peak sooner.
    """
    return 15 if settings.get("negative_power", 0) < 1 else 1


class EpochSettings(ModelSettings):
    """The keys of every model that learns, epoch by epoch, to tell consumed items from negatives."""

    negatives: Count = 4
    """The number of negatives for each event. A negative is an item that the user has not consumed, and is drawn anew
    in each epoch."""
    negative_power: Power = 0.0
    """Negatives are drawn in proportion to their number of events raised to this power, which is from 0 to 2. With 0
    they are drawn uniformly, and with 1 in proportion to their popularity."""
    learning_rate: Positive
    """The learning rate of the Adam optimiser."""
    epochs: Count = 100
    """The most passes over the log that a fit makes."""
    min_epochs: Count = Field(default_factory=_default_min_epochs)
    """The first epoch that early stopping may keep. The default is 15, or 1 where `negative_power` is 1 or more."""
    patience: Count | None = 10
    """Training stops after this many epochs without a better hit rate on validation events, and keeps the best epoch.
    With `null` it never stops early."""


_Settings = TypeVar("_Settings", bound=EpochSettings)


class EpochModel(Model, Generic[_Settings]):
    """A model that trains in passes over the log. Between two passes, its attributes hold all that it has learned."""

    def __init__(self, settings: _Settings) -> None:
        self.settings = settings

    @property
    def stops_early(self) -> bool:
        return self.settings.patience is not None

    @abstractmethod
    def reset(self, training: Training) -> None:
        """Forget all training."""

    @abstractmethod
    def grow(self, training: Training) -> None:
        """Add parameters for the users and items that are new in this training."""

    @abstractmethod
    def run_epochs(self, training: Training, n_epochs: int) -> Iterator[int]:
        """Train, and yield the number of each epoch as it ends. The model can then score."""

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
            rate = training.validation.hit_rate(self.scorer(training.validation.query.n_items))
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

    def negative_weights(self, events: Events) -> Floats:
        """Return each item's weight in the sampling of negatives."""
        return events.item_rates() ** self.settings.negative_power
