"""Bayesian personalised ranking."""

import numpy as np

from simrec.base.arrays import NO_ITEM, Floats, Ints
from simrec.base.settings import Count, NonNegative, Positive
from simrec.models.factors import FactorModel, FactorSettings, sigmoid


class BPRSettings(FactorSettings):
    name: str = "bpr"
    dim: Count = 20
    learning_rate: Positive = 0.01
    l2: NonNegative = 5.0

    def build(self) -> "BPR":
        return BPR(self)


class BPR(FactorModel[BPRSettings]):
    """A dot product, under -log sigmoid(consumed item's score - negative's score)."""

    def slopes(self, scores: Floats, items: Ints) -> Floats:
        slopes = sigmoid(scores - scores[:, :1])
        slopes[items == NO_ITEM] = 0
        slopes[:, 0] = -slopes[:, 1:] @ np.ones(items.shape[1] - 1, np.float32)
        return slopes
