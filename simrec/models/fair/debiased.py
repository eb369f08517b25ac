"""What DPR and the regularised models share. They start as BPR, and then train on with two more terms in the loss.

One term measures the bias between item groups. The other, the KL term, keeps each user's scores near a standard normal
distribution: it is the Kullback-Leibler divergence from a normal distribution with the scores' mean and variance.
"""

from typing import Generic, TypeVar

import numpy as np

from simrec.core.arrays import Floats, Ints, kernel
from simrec.core.settings import Count, NonNegative, Positive
from simrec.models.factor.bpr import BPR, BPRSettings
from simrec.models.factor.kernels import add_rows
from simrec.models.interface import Training

# Below this variance the KL term's gradient grows no further. A new user's scores start with little variance, and an
# unbounded gradient would swamp their events in Adam's running averages.
_LEAST_VARIANCE = 0.5


class DebiasedSettings(BPRSettings):
    """The keys of the models that start as BPR, and are then trained further to treat the item groups alike."""

    debiases = True

    patience: Count | None = None
    """The BPR start stops after this many epochs without a better hit rate on validation events. With `null` it never
    stops early. On a skewed log, early stopping can keep a start that ranks by popularity alone, and debiasing never
    recovers the users' tastes from that."""
    epochs: Count = 30
    """The most passes over the log that the BPR start makes."""
    learning_rate: Positive = 0.02
    """The learning rate of the Adam optimiser: for all vectors in the BPR start, and for the users' afterwards."""

    beta: NonNegative
    """The weight of a penalty that keeps each user's scores near a standard normal distribution (the KL term)."""
    debias_learning_rate: Positive = 0.005
    """The learning rate of the item vectors in the epochs after the BPR start."""
    debias_epochs: Count = 20
    """The number of epochs after the BPR start, in the first fit."""


_Settings = TypeVar("_Settings", bound=DebiasedSettings)


class Debiased(BPR, Generic[_Settings]):
    """A model whose loss for each negative is BPR's + alpha x a measure of bias + beta x the user's KL term."""

    settings: _Settings

    def start_debiasing(self, training: Training) -> None:
        """Set up whatever learns to measure the bias."""

    def fit(self, training: Training) -> None:
        self.fit_start(training)
        self.debias(training)

    def fit_start(self, training: Training) -> None:
        """Train as plain BPR, which is the first phase of a fit."""
        start = BPR(self.settings)
        start.fit(training)
        self.users = start.users
        self.items = start.items
        self.epoch_kept = start.epoch_kept

    def debias(self, training: Training) -> None:
        """Train on with the whole loss, which is the second phase of a fit."""
        self.start_debiasing(training)
        self._train_at_falling_rates(training, self.settings.debias_epochs)

    def update(self, training: Training, epochs: int) -> None:
        self._train_at_falling_rates(training, epochs)

    def schedule_rates(self, share: float, epochs_to_zero: float) -> None:
        """Set the learning rates to this share of the settings', from which they fall linearly to 0."""
        self._rate_share = share
        self._epochs_per_full_fall = epochs_to_zero / share

    def _train_at_falling_rates(self, training: Training, epochs: int) -> None:
        """Train with learning rates that end at 0, so that the last batches leave no noise in the model."""
        self.schedule_rates(1.0, epochs)
        super().update(training, epochs)

    def add_gradients(self, users: Ints, items: Ints) -> None:
        super().add_gradients(users, items)
        for_users, for_items = kl_gradients(self.users.weights.take(users, axis=0), self.items.weights)
        weight = self.settings.beta * self.settings.negatives
        add_rows(self.users.gradient, users, for_users, weight)
        self.items.gradient += weight * for_items

    def step(self, users: Ints, items: Ints, epoch_share: float) -> None:
        """Apply the gradients at the scheduled rates. `epoch_share` is this batch's share of an epoch's events."""
        settings = self.settings
        every_item = np.arange(len(self.items.weights), dtype=np.int32)  # the KL term has a gradient in all of them
        self.users.step(users, self._rate_share * settings.learning_rate, settings.l2, epoch_share)
        self.items.step(every_item, self._rate_share * settings.debias_learning_rate, settings.l2, epoch_share)
        self._rate_share -= epoch_share / self._epochs_per_full_fall


def kl_gradients(user_rows: Floats, item_rows: Floats) -> tuple[Floats, Floats]:
    """Return the gradients, in the user rows and in the item rows, of the sum of these users' KL terms.

    A user's term is KL(N(mean, variance of their scores) || N(0, 1)). The mean and variance follow from the mean and
    covariance of the item rows, so no score is computed.
    """
    centre = item_rows.mean(axis=0)
    centred = item_rows - centre
    covariance = centred.T @ centred / len(item_rows)
    for_users = user_rows @ covariance
    scaled_rows, through_means = _through_moments(user_rows, for_users, centre)
    through_variances = centred @ (user_rows.T @ scaled_rows)
    return for_users, (through_means + through_variances) / len(item_rows)


@kernel
def _through_moments(user_rows: Floats, for_users: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """Turn `for_users` from the users' rows times the covariance into their gradients, in place.

    Returns:
        Each user's row times 1 - 1 / variance, and the sum of the rows times their mean scores.
    """
    scaled_rows = np.empty_like(user_rows)
    through_means = np.zeros_like(centre)
    for user in range(len(user_rows)):
        mean = np.float32(0)
        variance = np.float32(0)
        for column in range(len(centre)):
            mean += user_rows[user, column] * centre[column]
            variance += user_rows[user, column] * for_users[user, column]
        factor = np.float32(1 - 1 / max(float(variance), _LEAST_VARIANCE))
        for column in range(len(centre)):
            for_users[user, column] = factor * for_users[user, column] + mean * centre[column]
        for column in range(len(centre)):
            scaled_rows[user, column] = factor * user_rows[user, column]
        for column in range(len(centre)):
            through_means[column] += mean * user_rows[user, column]
    return scaled_rows, through_means
