"""Debiased personalised ranking: the measure of bias is how well an adversary tells groups apart by their scores."""

import copy
import math
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.core.settings import Count, NonNegative, OpenShare, OrAuto, Positive
from simrec.models.fair.adversary import Adversary
from simrec.models.fair.auto_alpha import Bias, fairest_within_budget, quality_of
from simrec.models.fair.debiased import Debiased, DebiasedSettings
from simrec.models.interface import Training

LOOP_RATE_SHARE = 0.5  # the mean of a rate that falls to 0, so that a round moves a new user or item as far
LOOP_ADVERSARY_STEPS = 6  # on each batch


class DPRSettings(DebiasedSettings):
    """The keys of both kinds of debiased personalised ranking (DPR)."""

    sees_negatives: ClassVar[bool]
    """Whether the adversary sees the scores of the negatives too, and not only those of the consumed items."""
    bias: ClassVar[Bias]
    """The metric that `alpha: auto` lowers."""
    auto_alphas: ClassVar[tuple[float, ...]]
    """The values that `alpha: auto` tries after 0. They are closest where F1 tends to start falling."""

    alpha: OrAuto[NonNegative]
    """The weight of the adversary in the loss."""
    accuracy_budget: OpenShare = 0.05
    """The share of F1 on validation events that `alpha: auto` may give up, compared with `alpha: 0`."""
    adversary_layers: tuple[Count, ...] = (50, 50, 50, 50)
    """A list with the width of each hidden layer of the adversary, the network that guesses an item's groups from its
    score."""
    adversary_learning_rate: Positive = 0.005
    """The learning rate of the adversary."""

    @property
    def untuned_alpha(self) -> float:
        """The number that was given for `alpha`, or for `auto` the default, which serves if nothing can be tuned."""
        return float(type(self).model_fields["alpha"].default if self.alpha == "auto" else self.alpha)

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
    bias = "rsp"
    auto_alphas = (0.01, 0.03, 0.1, 0.2, 0.3, 0.45, 0.65, 0.9, 1.3, 1.8, 2.6, 5.0)

    name: str = "dpr-rsp"
    """The name by which a scenario chooses this model."""
    alpha: OrAuto[NonNegative] = 1.3
    """The weight of the adversary in the loss. Higher values trade more accuracy for less bias. In each fit from
    scratch, `auto` chooses the value with the lowest RSP on validation events that stays within `accuracy_budget`."""
    beta: NonNegative = 1.6
    """The weight of a penalty that keeps each user's scores near a standard normal distribution (the KL term)."""


class DPRREOSettings(DPRSettings):
    """DPR-REO is BPR, trained further so that an adversary cannot tell a consumed item's groups from its score.

    DPR stands for debiased personalised ranking. REO, ranking-based equal opportunity, is its aim: the items that a
    user likes are equally likely to be recommended, whatever their group.
    """

    sees_negatives = False
    bias = "reo"
    auto_alphas = (0.03, 0.1, 0.25, 0.5, 1.0, 1.4, 2.0, 2.8, 4.0, 5.6, 8.0, 16.0)

    name: str = "dpr-reo"
    """The name by which a scenario chooses this model."""
    alpha: OrAuto[NonNegative] = 4.0
    """The weight of the adversary in the loss. Higher values trade more accuracy for less bias. In each fit from
    scratch, `auto` chooses the value with the lowest REO on validation events that stays within `accuracy_budget`."""
    beta: NonNegative = 2.0
    """The weight of a penalty that keeps each user's scores near a standard normal distribution (the KL term)."""


class DPR(Debiased[DPRSettings]):
    """A model that trains in turns with an adversary, and learns to raise that adversary's loss.

    Attributes:
        alpha: The weight of the adversary. A fit chooses it under `alpha: auto`, and continued training keeps it.
        is_alpha_untuned: Whether `alpha: auto` had too little to go on in the last fit, and so took the default.
    """

    @property
    def needs_validation(self) -> bool:
        return self.stops_early or self.settings.alpha == "auto"

    @property
    def tuned(self) -> dict[str, Any]:
        return super().tuned | {"alpha": self.alpha, "untuned_alpha": self.is_alpha_untuned}

    def fit(self, training: Training) -> None:
        self.fit_start(training)
        is_auto = self.settings.alpha == "auto"
        tuned = self._tuned_copy(training) if is_auto else None
        if tuned:
            vars(self).update(vars(tuned))
        else:
            self.alpha = self.settings.untuned_alpha
            self.debias(training)
        self.is_alpha_untuned = is_auto and not tuned

    def _tuned_copy(self, training: Training) -> Self | None:
        """Return the fairest debiased copy of this BPR start, or None if the validation events cannot tell."""
        settings = self.settings
        validation = training.validation
        if validation is None or not validation.can_tune:
            return None
        return fairest_within_budget(
            train=partial(self._debiased_copy, training),
            judge=lambda model: quality_of(
                model.scorer(validation.query.n_items), validation, training.groups.members, settings.bias
            ),
            alphas=settings.auto_alphas,
            budget=settings.accuracy_budget,
        )

    def _debiased_copy(self, training: Training, alpha: float) -> Self:
        """Debias a copy of this BPR start. All copies get the same random numbers, so only alpha sets them apart."""
        model = copy.deepcopy(self)
        model.alpha = alpha
        model.debias(replace(training, rng=copy.deepcopy(training.rng)))
        return model

    def start_debiasing(self, training: Training) -> None:
        self.adversary = Adversary(training.groups.members, self.settings.adversary_layers, training.rng)
        self.adversary_steps = 1

    def update(self, training: Training, epochs: int) -> None:
        """Continue training in a way that keeps the model and the adversary from circling each other.

        An adversary that lags goes on pushing after a gap between groups has closed, and opens the opposite gap. It
        therefore takes several steps on each batch. What circling remains cancels in the mean of the weights at the
        ends of these epochs, which is kept. The rates stay level for that: if they fell to 0, the model would freeze
        where it had overshot, and the next round would throw it back at the full rate.
        """
        self.adversary_steps = LOOP_ADVERSARY_STEPS
        self.schedule_rates(LOOP_RATE_SHARE, epochs_to_zero=math.inf)
        self.grow(training)
        if not epochs:
            return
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
        first_steps = [self.settings.adversary_learning_rate] * (self.adversary_steps - 1)  # `step` takes the last one
        adversary_gradients = self.adversary.backpropagate(scores[:, seen], items[:, seen], first_steps)
        gradients[:, seen] -= self.alpha * n_negatives * adversary_gradients
        return gradients

    def step(self, users: Ints, items: Ints, epoch_share: float) -> None:
        self.adversary.step(self.settings.adversary_learning_rate)
        super().step(users, items, epoch_share)
