"""Tables of vectors that grow, and that Adam trains row by row."""

from collections.abc import Sequence

import numpy as np

from simrec.core.arrays import Floats, Ints, extended
from simrec.models.factor.kernels import adam

START_DEVIATION = 0.01
ONLY_ROW = np.zeros(1, np.int32)


class Embeddings:
    """Rows with their own Adam state. A step costs time only for the rows that it touches."""

    def __init__(self, width: int, fixed_columns: Sequence[int] = ()) -> None:
        """`fixed_columns` start at 1 and are not learned, so the other table's columns there act as biases."""
        self._learned = np.isin(np.arange(width), fixed_columns, invert=True).astype(np.float32)[None]
        self.weights, self.gradient, self._means, self._squares = (np.zeros((0, width), np.float32) for _ in range(4))
        self._beta_powers = np.ones((0, 2), np.float32)
        self._last_step = np.zeros(0, np.float64)
        self._epochs_done = 0.0

    def grow(self, n_rows: int, rng: np.random.Generator, deviation: float = START_DEVIATION) -> None:
        """Add fresh rows until there are `n_rows`.

        They start near the mean row. Started near 0, a newcomer's direction is noise, which DPR scales up.
        """
        n_new, width = n_rows - len(self.weights), self.weights.shape[1]
        fresh = deviation * rng.standard_normal((n_new, width), dtype=np.float32)
        fresh += np.ones(len(self.weights), np.float32) @ self.weights / max(len(self.weights), 1)
        self.weights = extended(self.weights, np.where(self._learned, fresh, 1))
        zeros = np.zeros_like(fresh)
        self.gradient, self._means, self._squares = (
            extended(table, zeros) for table in (self.gradient, self._means, self._squares)
        )
        self._beta_powers = extended(self._beta_powers, np.ones((n_new, 2), np.float32))
        self._last_step = extended(self._last_step, np.full(n_new, self._epochs_done))

    def unpaid_epochs(self, rows: Ints) -> Floats:
        """How long ago the last step of each row was."""
        return self._epochs_done - self._last_step[rows]

    def step(self, rows: Ints, learning_rate: float, l2: float, epoch_share: float) -> None:
        """Apply and clear the gradient of `rows`, which may repeat.

        The penalty l2 / 2 x |row|^2 falls due once an epoch. A row pays the part that is due since its last step.
        """
        self._epochs_done += epoch_share
        state = (self.weights, self.gradient, self._means, self._squares, self._beta_powers, self._last_step)
        adam(rows.ravel(), *state, self._learned, self._epochs_done, learning_rate, l2)
