"""The factorization machine, with uniform negatives (FM), negatives by popularity (FM-PR), or anything between."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.core.exponentials import sigmoid
from simrec.core.settings import NonNegative, OpenShare, Positive, Several
from simrec.data import Events
from simrec.models.factor.embeddings import ONLY_ROW, Embeddings
from simrec.models.factor.feature_embeddings import ComposedEmbeddings
from simrec.models.factor.training import FactorModel, FactorSettings, Power
from simrec.models.interface import Training
from simrec.ranking import Query


def _caution(settings: Mapping[str, Any]) -> float:
    """From 1 for FM to 2 for FM-PR, which validates best with half the rate and twice the penalty."""
    return 2.0 ** min(settings.get("negative_power", 0), 1)


class FMSettings(FactorSettings):
    name: str = "fm"
    learning_rate: Positive = Field(default_factory=lambda settings: 0.008 / _caution(settings))
    l2: NonNegative = Field(default_factory=lambda settings: 5.0 * _caution(settings))
    user_features: Several[str] = ()
    item_features: Several[str] = ()
    inverse_propensity: Annotated[bool, Field(strict=True)] = False
    least_propensity: OpenShare = 0.01

    @property
    def needs_propensities(self) -> bool:
        return self.inverse_propensity

    def feature_columns(self, role: Literal["user", "item"]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.user_features if role == "user" else self.item_features))

    def build(self) -> "FM":
        return FeatureFM(self) if self.user_features or self.item_features else FM(self)


class FMPRSettings(FMSettings):
    """Against negatives drawn by popularity, the logit estimates log p(item | user) / p(item)."""

    name: str = "fm-pr"
    negative_power: Power = 1.0


class FM(FactorModel[FMSettings]):
    """Bias + user bias + item bias + dot product, under binary cross-entropy."""

    def reset(self, training: Training) -> None:
        dim = self.settings.dim
        self.users = Embeddings(dim + 2, fixed_columns=[dim])
        self.items = Embeddings(dim + 2, fixed_columns=[dim + 1])
        self.bias = Embeddings(1)

    def grow(self, training: Training) -> None:
        super().grow(training)
        self.bias.grow(1, training.rng, deviation=0)

    def event_weights(self, events: Events) -> Floats | None:
        """Events from the list weigh 1 / their chance, scaled so that together they weigh as much as before."""
        if not self.settings.inverse_propensity or events.chances is None or not (events.chances < 1).any():
            return None
        inverses = 1 / np.maximum(events.chances, self.settings.least_propensity, dtype=np.float64)
        return np.nan_to_num(inverses / np.nanmean(inverses), nan=1.0)

    def score(self, query: Query) -> Floats:
        rows = self.users.weights.take(query.users, axis=0)
        rows[:, -1] += self.bias.weights[0, 0]  # with the user's bias, which saves a pass over the scores
        return rows @ self.items.weights.T

    def gradients(self, scores: Floats, items: Ints) -> Floats:
        gradients = sigmoid(scores + self.bias.weights[0, 0])
        self.bias.gradient += _less_labels(gradients, items)
        return gradients

    def step(self, users: Ints, items: Ints, epoch_share: float) -> None:
        super().step(users, items, epoch_share)
        self.bias.step(ONLY_ROW, self.settings.learning_rate, 0.0, epoch_share)


class FeatureFM(FM):
    """The same sum over the ids and the features: a weight for each, and a dot product for each pair."""

    def reset(self, training: Training) -> None:
        super().reset(training)
        dim = self.settings.dim
        if self.settings.user_features:
            self.users = ComposedEmbeddings(dim, bias_column=dim + 1)
        if self.settings.item_features:
            self.items = ComposedEmbeddings(dim, bias_column=dim)

    def grow(self, training: Training) -> None:
        features, events = training.features, training.events
        if isinstance(self.users, ComposedEmbeddings):
            self.users.describe([features.users[n] for n in self.settings.feature_columns("user")], events.users)
        if isinstance(self.items, ComposedEmbeddings):
            self.items.describe([features.items[n] for n in self.settings.feature_columns("item")], events.items)
        super().grow(training)

    def negative_weights(self, events: Events) -> Floats:
        """An item without events is new, not disliked. Never a negative, it is scored by its features alone."""
        weights = super().negative_weights(events)
        return weights * (events.item_counts() > 0) if self.settings.item_features else weights

    def add_gradients(self, users: Ints, items: Ints) -> None:
        for table, rows in ((self.users, users), (self.items, items)):
            if isinstance(table, ComposedEmbeddings):
                table.compose(rows)
        super().add_gradients(users, items)

    def end_epoch(self) -> None:
        for table in (self.users, self.items):
            if isinstance(table, ComposedEmbeddings):
                table.compose_all()


@kernel
def _less_labels(chances: Floats, items: Ints) -> float:
    """Turn predicted chances into the slopes of their cross-entropy, and return the sum of those."""
    for row in range(len(chances)):
        chances[row, 0] -= 1
    gradients, listed, total = chances.ravel(), items.ravel(), 0.0
    for index in range(len(gradients)):
        gradients[index] = np.float32(0) if listed[index] == NO_ITEM else gradients[index]
        total += gradients[index]
    return total
