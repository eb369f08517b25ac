"""FATR, the model of Zhu, Hu and Caverlee's "Fairness-Aware Tensor-Based Recommendation"."""

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.core.settings import Count, NonNegative, Positive
from simrec.models.factor.bpr import BPR, BPRSettings
from simrec.models.factor.embeddings import Embeddings
from simrec.models.interface import Training


class FATRSettings(BPRSettings):
    """FATR is BPR in which each item group has a dimension of its own, which scoring leaves out.

    Those dimensions absorb what the groups explain. A penalty keeps the groups out of the other, free dimensions.
    """

    debiases = True

    name: str = "fatr"
    """The name by which a scenario chooses this model."""
    dim: Count = 20
    """The number of free dimensions of each user's and each item's vector. Each item group adds one more."""
    patience: Count | None = None
    """Training stops after this many epochs without a better hit rate on validation events. With `null` it never stops
    early. The hit rate tends to peak while the free dimensions still tell the groups apart."""
    epochs: Count = 50
    """The most passes over the log that a fit makes."""
    learning_rate: Positive = 0.02
    """The learning rate of the Adam optimiser."""
    alpha: NonNegative = 0.03
    """The weight of the penalty that keeps the groups out of the free dimensions."""

    def build(self) -> "FATR":
        return FATR(self)


class FATR(BPR):
    """A model whose loss for each negative is BPR's + alpha x |G'Q / items|^2.

    G holds the group indicators, and Q the `dim` free columns of the items.
    """

    settings: FATRSettings

    def reset(self, training: Training) -> None:
        width = self.settings.dim + len(training.groups.names)
        self.users = Embeddings(width)
        self.items = Embeddings(width, fixed_columns=range(self.settings.dim, width))

    def grow(self, training: Training) -> None:
        super().grow(training)
        self.items.weights[:, self.settings.dim :] = training.groups.members

    def factors(self) -> tuple[Floats, Floats]:
        return self.users.weights[:, : self.settings.dim], self.item_vectors()

    def add_gradients(self, users: Ints, items: Ints) -> None:
        super().add_gradients(users, items)
        free, indicators = np.hsplit(self.items.weights, [self.settings.dim])
        weight = self.settings.alpha * len(users) * self.settings.negatives / len(free) ** 2
        self.items.gradient[:, : self.settings.dim] += indicators @ (2 * weight * (indicators.T @ free))

    def step(self, users: Ints, items: Ints, epoch_share: float) -> None:
        every_item = np.arange(len(self.items.weights), dtype=np.int32)  # the penalty has a gradient in all of them
        super().step(users, every_item, epoch_share)
