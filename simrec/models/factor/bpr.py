"""Bayesian personalised ranking."""

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.core.exponentials import sigmoid
from simrec.core.settings import Count, NonNegative, Positive
from simrec.models.factor.training import FactorModel, FactorSettings


class BPRSettings(FactorSettings):
    name: str = "bpr"
    dim: Count = 20
    learning_rate: Positive = 0.01
    l2: NonNegative = 5.0

    def build(self) -> "BPR":
        return BPR(self)


class BPR(FactorModel[BPRSettings]):
    """A dot product, under -log sigmoid(consumed item's score - negative's score)."""

    def gradients(self, scores: Floats, items: Ints) -> Floats:
        return _balanced(sigmoid(_leads(scores)), items)


@kernel
def _leads(scores: Floats) -> Floats:
    """scores - scores[:, :1], at which numpy is slow when rows are so short."""
    leads = np.empty_like(scores)
    for row in range(len(scores)):
        for slot in range(scores.shape[1]):
            leads[row, slot] = scores[row, slot] - scores[row, 0]
    return leads


@kernel
def _balanced(gradients: Floats, items: Ints) -> Floats:
    """The consumed item is pulled up as far as its negatives are pushed down."""
    for row in range(len(gradients)):
        total = np.float32(0)
        for slot in range(1, gradients.shape[1]):
            gradients[row, slot] *= items[row, slot] != NO_ITEM
            total += gradients[row, slot]
        gradients[row, 0] = -total
    return gradients
