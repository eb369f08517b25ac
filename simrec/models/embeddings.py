"""Tables of vectors, with the compiled steps that train them: score, pass gradients back, Adam."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from simrec.base.arrays import NO_ITEM, Floats, Ints, kernel

START_DEVIATION = 0.01
_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8
_LOOK_AHEAD = 4  # rows; about the time that a fetch from main memory takes
_FLOATS_PER_CACHE_LINE = 16


class Embeddings:
    """Rows with their own Adam state. A step costs time only for the rows that it touches."""

    def __init__(self, width: int, fixed_columns: Sequence[int] = ()) -> None:
        """`fixed_columns` start at 1 and are not learned, so the other table's columns there act as biases."""
        self._learned = np.isin(np.arange(width), fixed_columns, invert=True).astype(np.float32)
        self.weights = np.zeros((0, width), np.float32)
        self.gradient = np.zeros((0, width), np.float32)
        self._moments = np.zeros((0, 2, width), np.float32)
        self._beta_powers = np.ones((0, 2), np.float32)
        self._last_step = np.zeros(0, np.float64)
        self._epochs_done = 0.0

    def grow(self, n_rows: int, rng: np.random.Generator, deviation: float = START_DEVIATION) -> None:
        """Add fresh rows until there are `n_rows`.

        They start near the mean row. Started near 0, a newcomer's direction is noise, which DPR scales up.
        """
        n_new, width = n_rows - len(self.weights), self.weights.shape[1]
        fresh = deviation * rng.standard_normal((n_new, width), dtype=np.float32)
        fresh += self.weights.sum(axis=0) / max(len(self.weights), 1)
        self.weights = np.concatenate([self.weights, np.where(self._learned, fresh, 1)])
        self.gradient = np.zeros_like(self.weights)
        self._moments = np.concatenate([self._moments, np.zeros((n_new, 2, width), np.float32)])
        self._beta_powers = np.concatenate([self._beta_powers, np.ones((n_new, 2), np.float32)])
        self._last_step = np.concatenate([self._last_step, np.full(n_new, self._epochs_done)])

    def unpaid_epochs(self, rows: Ints) -> Floats:
        """How long ago the last step of each row was."""
        return self._epochs_done - self._last_step[rows]

    def step(self, rows: Ints, learning_rate: float, l2: float, epoch_share: float) -> None:
        """Apply and clear the gradient of `rows`, which may repeat.

        The penalty l2 / 2 x |row|^2 falls due once an epoch. A row pays the part that is due since its last step.
        """
        self._epochs_done += epoch_share
        state = (self.weights, self.gradient, self._moments, self._beta_powers, self._last_step)
        _adam(rows.ravel(), *state, self._learned, self._epochs_done, learning_rate, l2)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, table: Any, offset: Any) -> Any:
    """Ask the processor to start loading `table.flat[offset]`. It is only a hint, and changes no result."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        to_read, keep_close, is_data = flag(0), flag(3), flag(1)
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", fnty=kind),
            [address, to_read, keep_close, is_data],
        )

    return types.void(table, types.intp), emit


@kernel
def _prefetch_row(table: Floats, row: int) -> None:
    """A batch's users lie scattered over tables that outgrow the cache; waiting for them is most of an epoch."""
    width = table.strides[0] // table.itemsize
    for offset in range(row * width, (row + 1) * width, _FLOATS_PER_CACHE_LINE):
        _prefetch(table, offset)


@kernel
def _adam(
    rows: Ints,
    weights: Floats,
    gradient: Floats,
    moments: Floats,
    beta_powers: Floats,
    last_step: Floats,
    learned: Floats,
    now: float,
    learning_rate: float,
    l2: float,
) -> None:
    beta1, beta2, one = np.float32(_BETA1), np.float32(_BETA2), np.float32(1)
    touched = np.empty(len(rows), np.int32)
    penalties = np.empty(len(rows), np.float32)
    n_touched = 0
    for row in rows:
        if row != NO_ITEM and last_step[row] != now:
            touched[n_touched], penalties[n_touched] = row, l2 * (now - last_step[row])
            last_step[row] = now
            n_touched += 1
    for index in range(n_touched):
        row, penalty, ahead = (
            touched[index],
            penalties[index],
            touched[min(index + _LOOK_AHEAD, n_touched - 1)],
        )
        _prefetch_row(weights, ahead)
        _prefetch_row(gradient, ahead)
        _prefetch_row(moments, ahead)
        for moment, beta in enumerate((beta1, beta2)):
            # Cut off before they become subnormal numbers, which are very slow.
            beta_powers[row, moment] = beta_powers[row, moment] * beta if beta_powers[row, moment] > 1e-9 else 0
        size = np.float32(learning_rate * np.sqrt(1 - beta_powers[row, 1]) / (1 - beta_powers[row, 0]))
        for column in range(weights.shape[1]):
            slope = gradient[row, column] + penalty * weights[row, column]
            mean = beta1 * moments[row, 0, column] + (one - beta1) * slope
            square = beta2 * moments[row, 1, column] + (one - beta2) * slope * slope
            moments[row, 0, column], moments[row, 1, column] = mean, square
            weights[row, column] -= learned[column] * size * mean / (np.sqrt(square) + np.float32(_EPSILON))
            gradient[row, column] = 0


@kernel
def pair_scores(user_rows: Floats, item_rows: Floats, users: Ints, items: Ints) -> Floats:
    """The dot product of each user with each item in its row of `items`; 0 for NO_ITEM."""
    scores = np.zeros(items.shape, np.float32)
    for row, user in enumerate(users):
        _prefetch_row(user_rows, users[min(row + _LOOK_AHEAD, len(users) - 1)])
        for slot in range(items.shape[1]):
            item = items[row, slot]
            if item != NO_ITEM:
                total = np.float32(0)
                for column in range(user_rows.shape[1]):
                    total += user_rows[user, column] * item_rows[item, column]
                scores[row, slot] = total
    return scores


@kernel
def add_pair_gradients(
    user_rows: Floats,
    item_rows: Floats,
    users: Ints,
    items: Ints,
    slopes: Floats,
    user_gradient: Floats,
    item_gradient: Floats,
) -> None:
    """The backward pass of `pair_scores`, given the loss's slope in each score."""
    for row, user in enumerate(users):
        ahead = users[min(row + _LOOK_AHEAD, len(users) - 1)]
        _prefetch_row(user_rows, ahead)
        _prefetch_row(user_gradient, ahead)
        for slot in range(items.shape[1]):
            item, slope = items[row, slot], slopes[row, slot]
            if item != NO_ITEM:
                for column in range(user_rows.shape[1]):
                    user_gradient[user, column] += slope * item_rows[item, column]
                for column in range(user_rows.shape[1]):
                    item_gradient[item, column] += slope * user_rows[user, column]


@kernel
def add_rows(table: Floats, rows: Ints, values: Floats, weight: float) -> None:
    """table[rows] += weight x values, where rows may repeat."""
    for index, row in enumerate(rows):
        for column in range(table.shape[1]):
            table[row, column] += np.float32(weight) * values[index, column]
