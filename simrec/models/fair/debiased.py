"""What DPR and the regularised baselines share: a BPR start, trained on with each user's scores normalised."""

from typing import Generic, TypeVar

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.core.settings import Count, NonNegative, Positive
from simrec.models.factor.bpr import BPR, BPRSettings
from simrec.models.factor.kernels import add_rows
from simrec.models.interface import Training

# Below this the KL term weight_blocks no harder. A newcomer's scores start with little variance, and an unbounded pull
# would swamp Adam's memory of their events.
_LEAST_VARIANCE = 0.5


class DebiasedSettings(BPRSettings):
    debiases = True

    # The BPR start runs its course. On a skewed log early stopping can keep one that ranks by popularity
    # alone, and debiasing never recovers the users' tastes from that.
    patience: Count | None = None
    epochs: Count = 30
    learning_rate: Positive = 0.02

    alpha: NonNegative
    beta: NonNegative
    debias_learning_rate: Positive = 0.005
    debias_epochs: Count = 20


_Settings = TypeVar("_Settings", bound=DebiasedSettings)


class Debiased(BPR, Generic[_Settings]):
    """Each (user, item, negative) costs its BPR loss + alpha x a measure of bias + beta x the user's KL term."""

    settings: _Settings

    def start_debiasing(self, training: Training) -> None:
        """Set up whatever learns to measure the bias."""

    def fit(self, training: Training) -> None:
        start = BPR(self.settings)
        start.fit(training)
        self.users, self.items, self.epoch_kept = start.users, start.items, start.epoch_kept
        self.start_debiasing(training)
        self.update(training, self.settings.debias_epochs)

    def update(self, training: Training, epochs: int) -> None:
        self._share_left, self._epochs = 1.0, epochs
        super().update(training, epochs)

    def add_gradients(self, users: Ints, items: Ints) -> None:
        super().add_gradients(users, items)
        for_users, for_items = kl_gradients(self.users.weights.take(users, axis=0), self.items.weights)
        weight = self.settings.beta * self.settings.negatives
        add_rows(self.users.gradient, users, for_users, weight)
        self.items.gradient += weight * for_items

    def step(self, users: Ints, items: Ints, epoch_share: float) -> None:
        """The rates fall to 0 over each stretch of training: at a steady rate the two players circle each other."""
        settings, every_item = self.settings, np.arange(len(self.items.weights), dtype=np.int32)  # KL reaches all
        self.users.step(users, self._share_left * settings.learning_rate, settings.l2, epoch_share)
        self.items.step(every_item, self._share_left * settings.debias_learning_rate, settings.l2, epoch_share)
        self._share_left -= epoch_share / self._epochs


def kl_gradients(user_rows: Floats, item_rows: Floats) -> tuple[Floats, Floats]:
    """Of the sum over `user_rows` of KL(N(mean, variance of the user's scores) || N(0, 1)).

    Both moments follow from the mean and covariance of the item rows, so no score is computed.
    """
    centre = item_rows.mean(axis=0)
    centred = item_rows - centre
    for_users = user_rows @ (centred.T @ centred / len(item_rows))
    variances = np.maximum(np.einsum("ud,ud->u", for_users, user_rows), _LEAST_VARIANCE)
    spread_slopes = (1 - 1 / variances)[:, None]
    for_users *= spread_slopes
    for_users += user_rows @ np.outer(centre, centre)
    for_items = (user_rows @ centre) @ user_rows + centred @ (user_rows.T @ (spread_slopes * user_rows))
    return for_users, for_items / len(item_rows)
