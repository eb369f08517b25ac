"""Tables of vectors that grow, and that Adam trains row by row."""

from collections.abc import Sequence

import numpy as np

from simrec.core.arrays import Floats, Ints, extended
from simrec.models.factor.kernels import adam

START_DEVIATION = 0.01
"""The standard deviation of a new row's random entries."""
ONLY_ROW = np.zeros(1, np.int32)
"""The `rows` to step in a table that has only one."""


class Embeddings:
    """A table of vectors in which each row has its own Adam state, so that a step costs time only for its rows.

    Attributes:
        weights: The rows x width table, as float32.
        gradient: The gradient of the loss in `weights`. Callers add to it, and `step` applies and clears it.
    """

    def __init__(self, width: int, fixed_columns: Sequence[int] = ()) -> None:
        """Make a table with no rows.

        Args:
            width: The number of columns.
            fixed_columns: Columns that start at 1 and are not learned. In a dot product with another table, they turn
                that table's columns into biases.
        """
        is_learned = np.isin(np.arange(width), fixed_columns, invert=True)
        self._learned = is_learned.astype(np.float32)[None]
        self.weights = np.zeros((0, width), np.float32)
        self.gradient = np.zeros((0, width), np.float32)
        self._means = np.zeros((0, width), np.float32)
        self._squares = np.zeros((0, width), np.float32)
        self._beta_powers = np.ones((0, 2), np.float32)
        self._last_step = np.zeros(0, np.float64)
        self._epochs_done = 0.0

    def grow(self, n_rows: int, rng: np.random.Generator, deviation: float = START_DEVIATION) -> None:
        """Add random rows until there are `n_rows`.

        They start near the mean row. If it started near 0, a new user's direction would be noise, which DPR scales up.
        """
        n_old, width = self.weights.shape
        n_new = n_rows - n_old
        fresh = deviation * rng.standard_normal((n_new, width), dtype=np.float32)
        fresh += np.ones(n_old, np.float32) @ self.weights / max(n_old, 1)
        self.weights = extended(self.weights, np.where(self._learned, fresh, 1))
        zeros = np.zeros_like(fresh)
        self.gradient = extended(self.gradient, zeros)
        self._means = extended(self._means, zeros)
        self._squares = extended(self._squares, zeros)
        self._beta_powers = extended(self._beta_powers, np.ones((n_new, 2), np.float32))
        self._last_step = extended(self._last_step, np.full(n_new, self._epochs_done))

    def epochs_since_step(self, rows: Ints) -> Floats:
        """Return how many epochs ago each of these rows took its last step."""
        return self._epochs_done - self._last_step[rows]

    def step(self, rows: Ints, learning_rate: float, l2: float, epoch_share: float) -> None:
        """Take one step of Adam in some rows, and clear their gradient.

        Args:
            rows: The rows to move, in an array of any shape. Repeats and NO_ITEM are ignored.
            learning_rate: Adam's learning rate.
            l2: The penalty l2 / 2 x |row|^2 counts once an epoch. It is applied lazily: a row that moves gets as much
                of it as has built up since its last step.
            epoch_share: The share of an epoch that this step stands for.
        """
        self._epochs_done += epoch_share
        adam(
            rows.ravel(),
            self.weights,
            self.gradient,
            self._means,
            self._squares,
            self._beta_powers,
            self._last_step,
            self._learned,
            self._epochs_done,
            learning_rate,
            l2,
        )
