"""Zhu, Hu and Caverlee's fairness-aware factorisation: groups get columns of their own, which scoring leaves out."""

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.core.settings import Count, NonNegative, Positive
from simrec.models.factor.bpr import BPR, BPRSettings
from simrec.models.factor.embeddings import Embeddings
from simrec.models.interface import Training
from simrec.ranking import Query


class FATRSettings(BPRSettings):
    debiases = True

    name: str = "fatr"
    patience: Count | None = None  # the hit rate would stop it while the free columns still hold the groups
    epochs: Count = 50
    learning_rate: Positive = 0.02
    alpha: NonNegative = 0.03

    def build(self) -> "FATR":
        return FATR(self)


class FATR(BPR):
    """Each (user, item, negative) costs its BPR loss + alpha x |G'Q / items|^2.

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

    def score(self, query: Query) -> Floats:
        return self.users.weights[query.users, : self.settings.dim] @ self.item_vectors().T

    def add_gradients(self, users: Ints, items: Ints) -> None:
        super().add_gradients(users, items)
        free, indicators = np.hsplit(self.items.weights, [self.settings.dim])
        weight = self.settings.alpha * len(users) * self.settings.negatives / len(free) ** 2
        self.items.gradient[:, : self.settings.dim] += indicators @ (2 * weight * (indicators.T @ free))

    def step(self, users: Ints, items: Ints, epoch_share: float) -> None:
        super().step(users, np.arange(len(self.items.weights), dtype=np.int32), epoch_share)  # the penalty reaches all
