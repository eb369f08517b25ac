"""Simpler rivals of DPR, whose measure of bias is the mean squared gap between two groups' mean scores."""

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.core.settings import NonNegative
from simrec.models.factor.kernels import add_rows
from simrec.models.fair.debiased import Debiased, DebiasedSettings
from simrec.models.interface import Training


class RegularisedSettings(DebiasedSettings):
    """The keys of both regularised models."""

    alpha: NonNegative
    """The weight of the measure of bias in the loss."""


class RegRSPSettings(RegularisedSettings):
    """Reg-RSP is BPR, trained further with a penalty on the gaps between the item groups' mean scores.

    It aims at ranking-based statistical parity (RSP): the items of every group are equally likely to be recommended.
    """

    name: str = "reg-rsp"
    """The name by which a scenario chooses this model."""
    alpha: NonNegative = 20.0
    """The weight of the penalty on the gaps between the groups' mean scores."""
    beta: NonNegative = 0.1
    """The weight of a penalty that keeps each user's scores near a standard normal distribution (the KL term)."""

    def build(self) -> "RegRSP":
        return RegRSP(self)


class RegREOSettings(RegularisedSettings):
    """Reg-REO is BPR, trained further with a penalty on gaps between the item groups' mean scores of consumed items.

    It aims at ranking-based equal opportunity (REO): the items that a user likes are equally likely to be recommended,
    whatever their group.
    """

    name: str = "reg-reo"
    """The name by which a scenario chooses this model."""
    alpha: NonNegative = 0.5
    """The weight of the penalty on the gaps between the groups' mean scores."""
    beta: NonNegative = 2.0
    """The weight of a penalty that keeps each user's scores near a standard normal distribution (the KL term)."""

    def build(self) -> "RegREO":
        return RegREO(self)


class _Regularised(Debiased[RegularisedSettings]):
    """A debiased model that keeps the groups' `members` as an items x groups array of 0 and 1."""

    def grow(self, training: Training) -> None:
        super().grow(training)
        self.members = training.groups.members.astype(np.float32)


class RegRSP(_Regularised):
    """A model that penalises the gaps between groups over all pairs of a user and an item.

    A group's mean score is then the mean user's score for the group's mean item, so no pair needs to be scored.
    """

    def grow(self, training: Training) -> None:
        super().grow(training)
        self._user_counts = training.events.user_counts().astype(np.float32)

    def add_gradients(self, users: Ints, items: Ints) -> None:
        super().add_gradients(users, items)
        shares = 1 / self._user_counts[users]  # a batch draws events, but each user is to count once
        shares /= shares.sum()
        mean_user = shares @ self.users.weights[users]
        weight = self.settings.alpha * len(users) * self.settings.negatives
        gradients = weight * _gap_gradients(self.items.weights @ mean_user, self.members)
        add_rows(self.users.gradient, users, np.outer(shares, gradients @ self.items.weights), 1.0)
        self.items.gradient += np.outer(gradients, mean_user)


class RegREO(_Regularised):
    """A model that penalises the gaps between groups over the consumed items of each batch."""

    def gradients(self, scores: Floats, items: Ints) -> Floats:
        gradients = super().gradients(scores, items)
        weight = self.settings.alpha * len(scores) * self.settings.negatives
        gradients[:, 0] += weight * _gap_gradients(scores[:, 0], self.members[items[:, 0]])
        return gradients


def _gap_gradients(scores: Floats, members: Floats) -> Floats:
    """Return the gradient, in each score, of the mean squared gap between two groups' mean scores.

    `members` is scores x groups. Groups that have no score are left out.
    """
    sizes = members.sum(axis=0)
    if np.count_nonzero(sizes) < 2:
        return np.zeros_like(scores)
    shares = members[:, sizes > 0] / sizes[sizes > 0]
    means = scores @ shares
    return shares @ (means - means.mean()) * (4 / (len(means) - 1))
