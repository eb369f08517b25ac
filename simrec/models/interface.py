"""What the offline study and the loop ask of a model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import sparse

from simrec.core.arrays import Floats
from simrec.core.settings import Settings
from simrec.data import Availability, Events, Features, Groups, Impressions
from simrec.ranking import Holdout, Query


@dataclass(frozen=True)
class Training:
    """All that a model may know."""

    events: Events
    groups: Groups
    rng: np.random.Generator
    validation: Holdout | None = None
    """Events that are not among `events`. Without them there is no early stopping."""
    features: Features = field(default_factory=Features)
    impressions: Impressions | None = None
    """The lists that were shown in the loop so far, where `simulation.impressions` keeps them."""
    round: int = 0
    """The one that is about to be served; 0 offline."""
    audience: Any = None
    """A supplied audience with its true tastes, for an oracle alone."""

    @property
    def matrix(self) -> sparse.csr_array:
        """Users x items: the number of events, as float32."""
        return self.events.matrix()

    def as_seen_by(self, model: Model) -> Training:
        """Anonymous events add to popularity, but say nothing about anyone."""
        return replace(self, events=self.events.signed_in()) if model.personal else self

    def of_first_items(self, n_items: int) -> Training:
        """Without the items from that index on, which have no events."""
        events, features, availability = self.events, self.features, self.events.availability
        if availability:
            kept = availability.items < n_items
            availability = Availability(availability.items[kept], availability.opens[kept], availability.closes[kept])
        columns = {name: matrix[:n_items] for name, matrix in features.items.items()}
        return replace(
            self,
            events=replace(events, n_items=n_items, availability=availability),
            groups=Groups(self.groups.names, self.groups.members[:n_items]),
            features=replace(features, items=columns, item_ids=features.item_ids[:n_items]),
        )

    @property
    def item_ids(self) -> tuple[str, ...]:
        """The log's own id of each item."""
        return self.features.item_ids


class Model(ABC):
    epoch_kept: int | None = None
    """The epoch that early stopping chose, if it did."""
    scores_depend_on_user_alone: ClassVar[bool] = False
    """Whether `score` ignores time and history, and draws no random numbers. Rankings are then reused in a round."""

    @property
    def personal(self) -> bool:
        """Whether it learns about each user, so that a user whom it has not seen needs a fallback."""
        return True

    @property
    def continues(self) -> bool:
        """Whether `update` builds on earlier training, and so remembers users who have no events now."""
        return has_own_update(self)

    @property
    def is_oracle(self) -> bool:
        return False

    @property
    def stops_early(self) -> bool:
        """Whether `fit` has a use for validation events."""
        return False

    @abstractmethod
    def fit(self, training: Training) -> None:
        """Learn from scratch."""

    def update(self, training: Training, epochs: int) -> None:
        """Continue on a log that has grown, perhaps by new users and items. By default, learn from scratch."""
        self.fit(training)

    @abstractmethod
    def score(self, query: Query) -> Floats:
        """Return a new array with a row for each row of the query and a column for each item; higher is better."""

    def item_vectors(self) -> Floats | None:
        return None


def has_own_update(model: object) -> bool:
    """Return whether a model or plug-in has an `update` other than the default of `Model`, which refits."""
    update = getattr(model, "update", None)
    return callable(update) and getattr(update, "__func__", None) is not Model.update


class ModelSettings(Settings):
    debiases: ClassVar[bool] = False
    """Whether the model sets out to treat the item groups alike."""
    is_random: ClassVar[bool] = False
    """Whether the model's scores are uniform random numbers, so that every candidate is as likely in every slot."""

    name: str

    def feature_columns(self, role: Literal["user", "item"]) -> tuple[str, ...]:
        """The columns of the user or item table that the model reads."""
        return ()

    @property
    def needs_propensities(self) -> bool:
        """Whether it weighs events by their chance of having been shown."""
        return False

    def least_bytes(self, n_users: int, n_items: int, n_events: int) -> float:
        """The memory that a fit is sure to need."""
        return 0

    @abstractmethod
    def build(self) -> Model:
        """A model that has not been fitted."""
