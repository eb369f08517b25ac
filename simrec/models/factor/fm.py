"""The factorization machine, with uniform negatives (FM), negatives by popularity (FM-PR), or anything between."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.core.exponentials import sigmoid
from simrec.core.settings import NonNegative, OpenShare, Positive, Several
from simrec.data import Events
from simrec.models.epochs import Power
from simrec.models.factor.embeddings import ONLY_ROW, Embeddings
from simrec.models.factor.feature_embeddings import FeatureEmbeddings
from simrec.models.factor.training import FactorModel, FactorSettings
from simrec.models.interface import Training


def _caution(settings: Mapping[str, Any]) -> float:
    """Return the factor by which the default learning rate is divided, and the default penalty multiplied.

    It goes from 1 for FM to 2 for FM-PR, which validates best with half the rate and twice the penalty.
    """
    return 2.0 ** min(settings.get("negative_power", 0), 1)


class FMSettings(FactorSettings):
    """A factorization machine learns to tell consumed items from negatives: items that the user has not consumed.

    Its score is a global bias + a user bias + an item bias + the dot product of a user's and an item's vector, and its
    loss is binary cross-entropy. It can also use features of users and items.
    """

    name: str = "fm"
    """The name by which a scenario chooses this model."""
    learning_rate: Positive = Field(default_factory=lambda settings: 0.008 / _caution(settings))
    """The learning rate of the Adam optimiser. The default is 0.008 / 2 ** p, where p is `negative_power` but at most
    1. That is 0.008 for `fm` and 0.004 for `fm-pr`."""
    l2: NonNegative = Field(default_factory=lambda settings: 5.0 * _caution(settings))
    """The L2 penalty. Training minimises the loss summed over the log + `l2` / 2 x the squared norm of the
    parameters. The default is 5 x 2 ** p, where p is `negative_power` but at most 1. That is 5 for `fm` and 10 for
    `fm-pr`."""
    user_features: Several[str] = ()
    """The columns of the user table that the model uses as features."""
    item_features: Several[str] = ()
    """The columns of the item table that the model uses as features. An item without events is then scored by its
    features alone."""
    inverse_propensity: Annotated[bool, Field(strict=True)] = False
    """Whether each event that came from a list is weighted by 1 / its propensity, which is the probability that the
    item was shown in that slot. These weights are scaled to a mean of 1, and all other events have a weight of 1."""
    least_propensity: OpenShare = 0.01
    """With `inverse_propensity`, smaller propensities are raised to this one, which limits the weight of an event."""

    @property
    def needs_propensities(self) -> bool:
        return self.inverse_propensity

    def feature_columns(self, role: Literal["user", "item"]) -> tuple[str, ...]:
        columns = self.user_features if role == "user" else self.item_features
        return tuple(dict.fromkeys(columns))

    def build(self) -> "FM":
        return FeatureFM(self) if self.user_features or self.item_features else FM(self)


class FMPRSettings(FMSettings):
    """FM-PR is the factorization machine with negatives drawn in proportion to their popularity.

    Its score then estimates log p(item | user) / p(item): how much more this user likes the item than everyone does.
    """

    name: str = "fm-pr"
    """The name by which a scenario chooses this model."""
    negative_power: Power = 1.0
    """Negatives are drawn in proportion to their number of events raised to this power, which is from 0 to 2. With 0
    this model is `fm`."""


class FM(FactorModel[FMSettings]):
    """A factorization machine without features.

    A user's row is [vector, 1, bias] and an item's is [vector, bias, 1], so their dot product includes both biases.
    """

    def reset(self, training: Training) -> None:
        dim = self.settings.dim
        self.users = Embeddings(dim + 2, fixed_columns=[dim])
        self.items = Embeddings(dim + 2, fixed_columns=[dim + 1])
        self.bias = Embeddings(1)

    def grow(self, training: Training) -> None:
        super().grow(training)
        self.bias.grow(1, training.rng, deviation=0)

    def event_weights(self, events: Events) -> Floats | None:
        """Return 1 / propensity, scaled to a mean of 1, for events from a list, and 1 for other events."""
        propensities = events.propensities
        if not self.settings.inverse_propensity or propensities is None or not (propensities < 1).any():
            return None
        inverses = 1 / np.maximum(propensities, self.settings.least_propensity, dtype=np.float64)
        return np.nan_to_num(inverses / np.nanmean(inverses), nan=1.0)

    def factors(self) -> tuple[Floats, Floats]:
        item_rows = self.items.weights.copy()
        item_rows[:, -2] += self.bias.weights[0, 0]  # the global bias joins each item's own
        return self.users.weights, item_rows

    def gradients(self, scores: Floats, items: Ints) -> Floats:
        gradients = sigmoid(scores + self.bias.weights[0, 0])
        self.bias.gradient += _subtract_labels(gradients, items)
        return gradients

    def step(self, users: Ints, items: Ints, epoch_share: float) -> None:
        super().step(users, items, epoch_share)
        self.bias.step(ONLY_ROW, self.settings.learning_rate, 0.0, epoch_share)


class FeatureFM(FM):
    """A factorization machine with a weight for each id and feature, and a dot product for each pair of them."""

    def reset(self, training: Training) -> None:
        super().reset(training)
        dim = self.settings.dim
        if self.settings.user_features:
            self.users = FeatureEmbeddings(dim, bias_column=dim + 1)
        if self.settings.item_features:
            self.items = FeatureEmbeddings(dim, bias_column=dim)

    def grow(self, training: Training) -> None:
        if isinstance(self.users, FeatureEmbeddings):
            columns = [training.features.users[name] for name in self.settings.feature_columns("user")]
            self.users.set_features(columns, training.events.users)
        if isinstance(self.items, FeatureEmbeddings):
            columns = [training.features.items[name] for name in self.settings.feature_columns("item")]
            self.items.set_features(columns, training.events.items)
        super().grow(training)

    def negative_weights(self, events: Events) -> Floats:
        """Give no weight to items without events if items have features: such an item is new, and not disliked."""
        weights = super().negative_weights(events)
        return weights * (events.item_counts() > 0) if self.settings.item_features else weights

    def add_gradients(self, users: Ints, items: Ints) -> None:
        for table, rows in ((self.users, users), (self.items, items)):
            if isinstance(table, FeatureEmbeddings):
                table.compose(rows)
        super().add_gradients(users, items)

    def end_epoch(self) -> None:
        for table in (self.users, self.items):
            if isinstance(table, FeatureEmbeddings):
                table.compose_all()


@kernel
def _subtract_labels(probabilities: Floats, items: Ints) -> float:
    """Turn predicted probabilities into the gradients of their cross-entropy in place, and return the sum of those."""
    for row in range(len(probabilities)):
        probabilities[row, 0] -= 1
    gradients = probabilities.ravel()
    flat_items = items.ravel()
    total = 0.0
    for index in range(len(gradients)):
        gradients[index] = np.float32(0) if flat_items[index] == NO_ITEM else gradients[index]
        total += gradients[index]
    return total
