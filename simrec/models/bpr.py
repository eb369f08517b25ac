"""Bayesian personalised ranking."""

import numpy as np

from simrec.base.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.base.exponentials import sigmoid
from simrec.base.settings import Count, NonNegative, Positive
from simrec.models.factors import FactorModel, FactorSettings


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
def _balanced(slopes: Floats, items: Ints) -> Floats:
    """The consumed item is pulled up as far as its negatives are pushed down."""
    for row in range(len(slopes)):
        total = np.float32(0)
        for slot in range(1, slopes.shape[1]):
            slopes[row, slot] *= items[row, slot] != NO_ITEM
            total += slopes[row, slot]
        slopes[row, 0] = -total
    return slopes
