"""The factorization machine, with uniform negatives (FM) or negatives by popularity (FM-PR)."""

import numpy as np

from simrec.base.arrays import NO_ITEM, Floats, Ints
from simrec.base.settings import NonNegative, Positive
from simrec.data import Events
from simrec.models.embeddings import Embeddings
from simrec.models.factors import FactorModel, FactorSettings, sigmoid
from simrec.models.interface import Training

_ONLY_ROW = np.zeros(1, np.int32)


class FMSettings(FactorSettings):
    name: str = "fm"
    learning_rate: Positive = 0.008
    l2: NonNegative = 5.0

    def build(self) -> "FM":
        return FM(self)


class FMPRSettings(FMSettings):
    name: str = "fm-pr"
    learning_rate: Positive = 0.004
    l2: NonNegative = 10.0

    def build(self) -> "FMPR":
        return FMPR(self)


class FM(FactorModel[FMSettings]):
    """Bias + user bias + item bias + dot product, under binary cross-entropy."""

    def reset(self) -> None:
        dim = self.settings.dim
        self.users = Embeddings(dim + 2, ones_column=dim)
        self.items = Embeddings(dim + 2, ones_column=dim + 1)
        self.bias = Embeddings(1)

    def grow(self, training: Training) -> None:
        super().grow(training)
        self.bias.grow(1, training.rng, deviation=0)

    def score(self, users: Ints) -> Floats:
        rows = self.users.weights[users]
        rows[:, -1] += self.bias.weights[0, 0]  # with the user's bias, which saves a pass over the scores
        return rows @ self.items.weights.T

    def slopes(self, scores: Floats, items: Ints) -> Floats:
        slopes = sigmoid(scores + self.bias.weights[0, 0])
        slopes[:, 0] -= 1
        slopes[items == NO_ITEM] = 0
        self.bias.gradient += slopes.sum()
        return slopes

    def step(self, users: Ints, items: Ints, epoch_share: float) -> None:
        super().step(users, items, epoch_share)
        self.bias.step(_ONLY_ROW, self.settings.learning_rate, 0.0, epoch_share)


class FMPR(FM):
    """Against negatives drawn by popularity, the logit estimates log p(item | user) / p(item)."""

    def negative_weights(self, events: Events) -> Ints:
        return events.item_counts()
