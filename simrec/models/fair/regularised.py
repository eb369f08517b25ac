"""The DPR paper's simpler rivals: the measure of bias is the mean squared gap between two groups' mean scores."""

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.core.settings import NonNegative
from simrec.models.factor.kernels import add_rows
from simrec.models.fair.debiased import Debiased, DebiasedSettings
from simrec.models.interface import Training


class RegRSPSettings(DebiasedSettings):
    name: str = "reg-rsp"
    alpha: NonNegative = 20.0
    beta: NonNegative = 0.1

    def build(self) -> "RegRSP":
        return RegRSP(self)


class RegREOSettings(DebiasedSettings):
    name: str = "reg-reo"
    alpha: NonNegative = 0.5
    beta: NonNegative = 2.0

    def build(self) -> "RegREO":
        return RegREO(self)


class _Regularised(Debiased[DebiasedSettings]):
    def grow(self, training: Training) -> None:
        super().grow(training)
        self.members = training.groups.members.astype(np.float32)


class RegRSP(_Regularised):
    """Over all pairs. A group's mean score is then the mean user's score for the group's mean item."""

    def grow(self, training: Training) -> None:
        super().grow(training)
        self._user_counts = training.events.user_counts().astype(np.float32)

    def add_gradients(self, users: Ints, items: Ints) -> None:
        super().add_gradients(users, items)
        shares = 1 / self._user_counts[users]  # a batch draws events, but each user is to count once
        shares /= shares.sum()
        mean_user = shares @ self.users.weights[users]
        weight = self.settings.alpha * len(users) * self.settings.negatives
        gradients = weight * gap_slopes(self.items.weights @ mean_user, self.members)
        add_rows(self.users.gradient, users, np.outer(shares, gradients @ self.items.weights), 1.0)
        self.items.gradient += np.outer(gradients, mean_user)


class RegREO(_Regularised):
    """Over the consumed pairs of each batch."""

    def gradients(self, scores: Floats, items: Ints) -> Floats:
        gradients = super().gradients(scores, items)
        weight = self.settings.alpha * len(scores) * self.settings.negatives
        gradients[:, 0] += weight * gap_slopes(scores[:, 0], self.members[items[:, 0]])
        return gradients


def gap_slopes(scores: Floats, members: Floats) -> Floats:
    """Of the mean, over pairs of groups with a score, of the squared gap between their mean scores."""
    sizes = members.sum(axis=0)
    if np.count_nonzero(sizes) < 2:
        return np.zeros_like(scores)
    shares = members[:, sizes > 0] / sizes[sizes > 0]
    means = scores @ shares
    return shares @ (means - means.mean()) * (4 / (len(means) - 1))
