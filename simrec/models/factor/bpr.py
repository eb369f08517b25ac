"""Bayesian personalised ranking (BPR)."""

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.core.exponentials import sigmoid
from simrec.core.settings import Count, NonNegative, Positive
from simrec.models.factor.training import FactorModel, FactorSettings


class BPRSettings(FactorSettings):
    """Bayesian personalised ranking learns to score each consumed item above items that the user has not consumed.

    The score is the dot product of a user's vector and an item's vector.
    """

    name: str = "bpr"
    """The name by which a scenario chooses this model."""
    dim: Count = 20
    """The number of dimensions of each user's and each item's vector."""
    learning_rate: Positive = 0.01
    """The learning rate of the Adam optimiser."""
    l2: NonNegative = 5.0
    """The L2 penalty. Training minimises the loss summed over the log + `l2` / 2 x the squared norm of the
    parameters."""

    def build(self) -> "BPR":
        return BPR(self)


class BPR(FactorModel[BPRSettings]):
    """A dot-product model whose loss for each negative is -log sigmoid(consumed item's score - negative's score)."""

    def gradients(self, scores: Floats, items: Ints) -> Floats:
        return _balance(sigmoid(_margins(scores)), items)


@kernel
def _margins(scores: Floats) -> Floats:
    """Return scores - scores[:, :1]. numpy is slow at this when rows are so short."""
    margins = np.empty_like(scores)
    for row in range(len(scores)):
        for slot in range(scores.shape[1]):
            margins[row, slot] = scores[row, slot] - scores[row, 0]
    return margins


@kernel
def _balance(gradients: Floats, items: Ints) -> Floats:
    """Set the consumed item's gradient to minus the sum of its negatives', and that of empty slots to 0, in place."""
    for row in range(len(gradients)):
        total = np.float32(0)
        for slot in range(1, gradients.shape[1]):
            gradients[row, slot] *= items[row, slot] != NO_ITEM
            total += gradients[row, slot]
        gradients[row, 0] = -total
    return gradients
