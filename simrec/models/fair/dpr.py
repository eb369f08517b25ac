"""Debiased personalised ranking: the measure of bias is how well an adversary tells groups apart by their scores."""

import math
from itertools import pairwise
from typing import ClassVar

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.core.settings import Count, NonNegative, Positive
from simrec.models.fair.adversary import Adversary
from simrec.models.fair.debiased import Debiased, DebiasedSettings
from simrec.models.interface import Training

_LOOP_RATE_SHARE = 0.5  # the mean of a rate that falls to 0, so that a round moves a new user or item as far
_LOOP_ADVERSARY_STEPS = 6  # on each batch


class DPRSettings(DebiasedSettings):
    """The keys of both kinds of debiased personalised ranking (DPR)."""

    sees_negatives: ClassVar[bool]
    """Whether the adversary sees the scores of the negatives too, and not only those of the consumed items."""

    adversary_layers: tuple[Count, ...] = (50, 50, 50, 50)
    """A list with the width of each hidden layer of the adversary, the network that guesses an item's groups from its
    score."""
    adversary_learning_rate: Positive = 0.005
    """The learning rate of the adversary."""

    def least_bytes(self, n_users: int, n_items: int, n_events: int) -> float:
        # The 100 stands for the adversary's grid of scores, at each of which the first layer has an output.
        n_weights = sum(inputs * outputs for inputs, outputs in pairwise((100, *self.adversary_layers)))
        return super().least_bytes(n_users, n_items, n_events) + 16 * n_weights

    def build(self) -> "DPR":
        return DPR(self)


class DPRRSPSettings(DPRSettings):
    """DPR-RSP is BPR, trained further so that an adversary cannot tell an item's groups from any of its scores.

    DPR stands for debiased personalised ranking. RSP, ranking-based statistical parity, is its aim: the items of every
    group are equally likely to be recommended.
    """

    sees_negatives = True

    name: str = "dpr-rsp"
    """The name by which a scenario chooses this model."""
    alpha: NonNegative = 1.3
    """The weight of the adversary in the loss. Higher values trade more accuracy for less bias."""
    beta: NonNegative = 1.6
    """The weight of a penalty that keeps each user's scores near a standard normal distribution (the KL term)."""


class DPRREOSettings(DPRSettings):
    """DPR-REO is BPR, trained further so that an adversary cannot tell a consumed item's groups from its score.

    DPR stands for debiased personalised ranking. REO, ranking-based equal opportunity, is its aim: the items that a
    user likes are equally likely to be recommended, whatever their group.
    """

    sees_negatives = False

    name: str = "dpr-reo"
    """The name by which a scenario chooses this model."""
    alpha: NonNegative = 4.0
    """The weight of the adversary in the loss. Higher values trade more accuracy for less bias."""
    beta: NonNegative = 2.0
    """The weight of a penalty that keeps each user's scores near a standard normal distribution (the KL term)."""


class DPR(Debiased[DPRSettings]):
    """A model that trains in turns with an adversary, and learns to raise that adversary's loss."""

    def start_debiasing(self, training: Training) -> None:
        self.adversary = Adversary(training.groups.members, self.settings.adversary_layers, training.rng)
        self.adversary_steps = 1

    def update(self, training: Training, epochs: int) -> None:
        """Continue training in a way that keeps the model and the adversary from circling each other.

        An adversary that lags goes on pushing after a gap between groups has closed, and opens the opposite gap. It
        therefore takes several steps on each batch. The rates stay level: if they fell to 0, the model would freeze
        where it had overshot, and the next round would throw it back at the full rate. The noise that level rates
        leave is taken out by keeping the mean of the weights at the ends of these epochs.
        """
        self.adversary_steps = _LOOP_ADVERSARY_STEPS
        self.schedule_rates(_LOOP_RATE_SHARE, epochs_to_zero=math.inf)
        self.grow(training)
        user_sums = np.zeros_like(self.users.weights)
        item_sums = np.zeros_like(self.items.weights)
        for _ in self.run_epochs(training, epochs):
            user_sums += self.users.weights
            item_sums += self.items.weights
        self.users.weights[:] = user_sums / epochs
        self.items.weights[:] = item_sums / epochs

    def grow(self, training: Training) -> None:
        super().grow(training)
        self.adversary.members = training.groups.members.astype(np.float32)

    def gradients(self, scores: Floats, items: Ints) -> Floats:
        gradients = super().gradients(scores, items)
        seen = slice(None) if self.settings.sees_negatives else slice(1)
        n_negatives = len(scores) * self.settings.negatives
        for _ in range(self.adversary_steps - 1):  # `step` takes the last one
            self.adversary.backpropagate(scores[:, seen], items[:, seen])
            self.adversary.step(self.settings.adversary_learning_rate)
        adversary_gradients = self.adversary.backpropagate(scores[:, seen], items[:, seen])
        gradients[:, seen] -= self.settings.alpha * n_negatives * adversary_gradients
        return gradients

    def step(self, users: Ints, items: Ints, epoch_share: float) -> None:
        self.adversary.step(self.settings.adversary_learning_rate)
        super().step(users, items, epoch_share)
