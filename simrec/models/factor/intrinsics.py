"""The training kernels whose inner loops are hand-written LLVM IR. This file exists only for speed.

A row has only a few vectors' worth of numbers, and numba's own loops spend much of their time on overlap checks and
remainders. Here the loops over a row are written out as vector instructions, in a form that any processor can take.

A kernel belongs here only if it makes an epoch at least 15% faster than plain numba does. To measure that, run
analysis/kernel_intrinsics.py. It also holds a plain version of each kernel, which is the easier one to read.
`pair_scores` gains less. It stays because a plain one adds up in another order, which changes every trained model.

The kernels come first. Below them are the intrinsics that they call: functions that run at compile time, get the types
of their arguments, and return a signature and a function that emits the instructions. All tables are float32 or int32,
in C order, and no index is checked.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel

BETA1 = 0.9
BETA2 = 0.999
EPSILON = 1e-8
_LOOK_AHEAD = 12  # rows; they take about as long as a fetch from main memory
_LANES = 16  # floats in a cache line, and in the widest vector
_FLOAT = ir.FloatType()
_INT32 = ir.IntType(32)
_INDEX = ir.IntType(64)


@kernel
def pair_scores(user_rows: Floats, item_rows: Floats, users: Ints, items: Ints) -> Floats:
    """Return the dot product of each event's user with each item in the event's row of `items`, or 0 for NO_ITEM."""
    scores = np.zeros(items.shape, np.float32)
    for event in range(len(users)):
        _prefetch(user_rows, users[min(event + _LOOK_AHEAD, len(users) - 1)])
        _score_event(user_rows, item_rows, users[event], items, scores, event)
    return scores


@kernel
def add_pair_gradients(
    user_rows: Floats,
    item_rows: Floats,
    users: Ints,
    items: Ints,
    gradients: Floats,
    user_gradient: Floats,
    item_gradient: Floats,
) -> None:
    """Run the backward pass of `pair_scores`: add to both tables' gradients, given the gradient in each score."""
    for event in range(len(users)):
        user = users[event]
        ahead = users[min(event + _LOOK_AHEAD, len(users) - 1)]
        _prefetch(user_rows, ahead)
        _prefetch(user_gradient, ahead)
        _pass_event_back(user_rows, user_gradient, item_rows, item_gradient, user, items, gradients, event)


@kernel
def adam(
    rows: Ints,
    weights: Floats,
    gradient: Floats,
    means: Floats,
    squares: Floats,
    beta_powers: Floats,
    last_step: Floats,
    learned: Floats,
    now: float,
    learning_rate: float,
    l2: float,
) -> None:
    """Take one step of Adam in some rows of a table, and clear their gradient.

    Args:
        rows: The rows to move. Repeats and NO_ITEM are ignored.
        weights: The rows x width table.
        gradient: The gradient of the loss in `weights`, without the penalty.
        means: The running average of the gradient.
        squares: The running average of the squared gradient.
        beta_powers: For each row, BETA1 and BETA2 to the power of its number of steps.
        last_step: For each row, the value of `now` at its last step.
        learned: A 1 x width array, with 1 for the columns that move and 0 for the others.
        now: The number of epochs so far, including this step's share of one.
        learning_rate: Adam's learning rate.
        l2: The L2 penalty for a whole epoch.
    """
    touched, elapsed = start_step(rows, last_step, now)
    sizes = step_sizes(touched, beta_powers, learning_rate)
    for index in range(len(touched)):
        ahead = touched[min(index + _LOOK_AHEAD, len(touched) - 1)]
        _prefetch(weights, ahead)
        _prefetch(gradient, ahead)
        _prefetch(means, ahead)
        _prefetch(squares, ahead)
        _adam_row(weights, gradient, means, squares, touched[index], learned, sizes[index], l2 * elapsed[index])


@kernel
def start_step(rows: Ints, last_step: Floats, now: float) -> tuple[Ints, Floats]:
    """Return each of `rows` once, with the epochs since its last step, and set its `last_step` to `now`."""
    if len(rows) > len(last_step):  # most are repeats, and marking them is quicker than the tests below
        marks = np.zeros(len(last_step) + 1, np.bool_)
        for row in rows:
            marks[np.uint32(row + 1)] = True  # the shift drops NO_ITEM
        rows = np.flatnonzero(marks[1:]).astype(np.int32)
    touched = np.empty(len(rows) + 1, np.int32)
    elapsed = np.empty(len(rows) + 1, np.float32)
    n_touched = 0
    for row in rows:
        if row != NO_ITEM:
            touched[n_touched] = row
            elapsed[n_touched] = now - last_step[row]
            n_touched += last_step[row] != now  # a repeat is overwritten by the next row
            last_step[row] = now
    return touched[:n_touched], elapsed[:n_touched]


@kernel
def step_sizes(rows: Ints, beta_powers: Floats, learning_rate: float) -> Floats:
    """Advance the `beta_powers` of these distinct rows, and return their learning rates with Adam's bias correction."""
    sizes = np.empty(len(rows), np.float32)
    for index in range(len(rows)):
        row = rows[index]
        # The powers are cut off before they become subnormal numbers, which are very slow.
        first = beta_powers[row, 0] * np.float32(BETA1) if beta_powers[row, 0] > 1e-9 else np.float32(0)
        second = beta_powers[row, 1] * np.float32(BETA2) if beta_powers[row, 1] > 1e-9 else np.float32(0)
        beta_powers[row, 0] = first
        beta_powers[row, 1] = second
        sizes[index] = np.float32(learning_rate) * np.sqrt(np.float32(1) - second) / (np.float32(1) - first)
    return sizes


class _Vector:
    """An emitter of the instructions that act on some neighbouring columns of a row at once."""

    def __init__(self, builder: Any, first_column: Any, n_lanes: int) -> None:
        self._builder = builder
        self._first_column = first_column
        self._type = ir.VectorType(_FLOAT, n_lanes)

    def load(self, row: Any) -> Any:
        return self._builder.load(self._address(row), align=4)

    def store(self, row: Any, values: Any) -> None:
        self._builder.store(values, self._address(row), align=4)

    def broadcast(self, number: Any) -> Any:
        """Return a vector with this number in every lane."""
        number = _FLOAT(number) if isinstance(number, float) else number
        in_first_lane = self._builder.insert_element(self._type(ir.Undefined), number, _INDEX(0))
        all_zero = ir.VectorType(_INT32, self._type.count)(None)
        return self._builder.shuffle_vector(in_first_lane, in_first_lane, all_zero)

    def multiply_add(self, first: Any, second: Any, third: Any) -> Any:
        """Return first x second + third."""
        return self._call("fmuladd", self._type, first, second, third)

    def sqrt(self, values: Any) -> Any:
        return self._call("sqrt", self._type, values)

    def sum(self, values: Any) -> Any:
        return self._call("vector.reduce.fadd", _FLOAT, _FLOAT(-0.0), values)

    def padded(self, values: Any) -> Any:
        """Return the values followed by zeros, as a vector of the widest kind."""
        lanes = [min(lane, self._type.count) for lane in range(_LANES)]
        return self._builder.shuffle_vector(values, self._type(None), ir.VectorType(_INT32, _LANES)(lanes))

    def _address(self, row: Any) -> Any:
        return self._builder.bitcast(self._builder.gep(row, [self._first_column]), self._type.as_pointer())

    def _call(self, name: str, result_type: Any, *arguments: Any) -> Any:
        function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
        full_name = f"llvm.{name}.v{self._type.count}f32"
        function = cgutils.get_or_insert_function(self._builder.module, function_type, full_name)
        return self._builder.call(function, arguments, fastmath=("reassoc",))


class _Table:
    """An emitter of the addresses of a two-dimensional array's rows."""

    def __init__(self, context: Any, builder: Any, array_type: Any, value: Any) -> None:
        allowed = (types.float32[:, ::1], types.int32[:, ::1])
        assert array_type in allowed, f"Tables are float32 or int32, in C order: {array_type}"
        array = context.make_array(array_type)(context, builder, value)
        self._builder = builder
        self._data = array.data
        self.width = builder.extract_value(array.shape, 1)

    def row(self, index: Any) -> Any:
        return self._builder.gep(self._data, [self._builder.mul(index, self.width)])


def _arguments(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """Return an intrinsic's arguments, with each array as a `_Table`."""
    return [
        _Table(context, builder, value_type, value) if isinstance(value_type, types.Array) else value
        for value_type, value in zip(signature.args, values, strict=True)
    ]


@contextmanager
def _short_loop(builder: Any, stop: Any, step: int = 1) -> Iterator[Any]:
    """Emit a loop from 0 to `stop`, and yield its index. It has only a few turns, so it is not to be unrolled."""
    with cgutils.for_range_slice(builder, _INDEX(0), stop, _INDEX(step)) as (index, _):
        yield index
        last_block = builder.block
    module = builder.module
    hint = ir.MDValue(module, [], name=str(len(module.metadata)))
    hint.operands = (hint, module.add_metadata(["llvm.loop.unroll.disable"]))  # LLVM wants it to begin with itself
    last_block.terminator.set_metadata("llvm.loop", hint)


def _for_each_vector(builder: Any, width: Any, emit: Callable[[_Vector], None]) -> None:
    """Emit code for a whole row: a loop over the widest vectors, and a narrower one for each bit of the remainder."""
    with _short_loop(builder, builder.and_(width, _INDEX(-_LANES)), _LANES) as column:
        emit(_Vector(builder, column, _LANES))
    for n_lanes in (8, 4, 2, 1):
        has_bit = cgutils.is_not_null(builder, builder.and_(width, _INDEX(n_lanes)))
        with builder.if_then(has_bit):
            first_column = builder.and_(width, _INDEX(-2 * n_lanes))
            emit(_Vector(builder, first_column, n_lanes))


@contextmanager
def _each_item(builder: Any, items: _Table, event: Any) -> Iterator[tuple[Any, Any]]:
    """Emit a loop over an event's row of items that skips NO_ITEM, and yield the slot and the item."""
    row = items.row(event)
    with _short_loop(builder, items.width) as slot:
        item = builder.sext(builder.load(builder.gep(row, [slot])), _INDEX)
        with builder.if_then(builder.icmp_signed("!=", item, _INDEX(NO_ITEM)), likely=True):
            yield slot, item


@intrinsic  # type: ignore[untyped-decorator]
def _score_event(_: Any, user_rows: Any, item_rows: Any, user: Any, items: Any, scores: Any, event: Any) -> Any:
    """Set scores[event] to item_rows[items[event]] @ user_rows[user]."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        user_rows, item_rows, user, items, scores, event = _arguments(context, builder, signature, values)
        user_row = user_rows.row(user)
        score_row = scores.row(event)
        widest = _Vector(builder, _INDEX(0), _LANES)
        with _each_item(builder, items, event) as (slot, item):
            item_row = item_rows.row(item)
            sums = cgutils.alloca_once_value(builder, widest.broadcast(0.0))

            def add_products(vector: _Vector) -> None:
                user_values = vector.padded(vector.load(user_row))
                item_values = vector.padded(vector.load(item_row))
                builder.store(widest.multiply_add(user_values, item_values, builder.load(sums)), sums)

            _for_each_vector(builder, user_rows.width, add_products)
            builder.store(widest.sum(builder.load(sums)), builder.gep(score_row, [slot]))

    return types.void(user_rows, item_rows, types.intp, items, scores, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def _pass_event_back(
    _: Any,
    user_rows: Any,
    user_gradient: Any,
    item_rows: Any,
    item_gradient: Any,
    user: Any,
    items: Any,
    gradients: Any,
    event: Any,
) -> Any:
    """Run the backward pass of `_score_event`. Each vector of the user's row stays in a register for all items."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arguments = _arguments(context, builder, signature, values)
        user_rows, user_gradient, item_rows, item_gradient, user, items, gradients, event = arguments
        user_row = user_rows.row(user)
        user_target = user_gradient.row(user)
        score_gradients = gradients.row(event)

        def add_gradients(vector: _Vector) -> None:
            user_values = vector.load(user_row)
            sums = cgutils.alloca_once_value(builder, vector.broadcast(0.0))
            with _each_item(builder, items, event) as (slot, item):
                scale = vector.broadcast(builder.load(builder.gep(score_gradients, [slot])))
                item_target = item_gradient.row(item)
                item_values = vector.load(item_rows.row(item))
                builder.store(vector.multiply_add(scale, item_values, builder.load(sums)), sums)
                vector.store(item_target, vector.multiply_add(scale, user_values, vector.load(item_target)))
            vector.store(user_target, builder.fadd(vector.load(user_target), builder.load(sums)))

        _for_each_vector(builder, user_rows.width, add_gradients)

    signature = types.void(user_rows, user_gradient, item_rows, item_gradient, types.intp, items, gradients, types.intp)
    return signature, emit


@intrinsic  # type: ignore[untyped-decorator]
def _adam_row(
    _: Any, weights: Any, gradient: Any, means: Any, squares: Any, row: Any, learned: Any, size: Any, penalty: Any
) -> Any:
    """Move one row's `learned` columns by one step of Adam, and clear its gradient."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arguments = _arguments(context, builder, signature, values)
        weights, gradient, means, squares, row, learned, size, penalty = arguments
        weight_row = weights.row(row)
        gradient_row = gradient.row(row)
        mean_row = means.row(row)
        square_row = squares.row(row)
        learned_row = learned.row(_INDEX(0))

        def update_average(vector: _Vector, average_row: Any, beta: float, latest: Any) -> Any:
            fresh = builder.fmul(vector.broadcast(1 - beta), latest)
            average = vector.multiply_add(vector.broadcast(beta), vector.load(average_row), fresh)
            vector.store(average_row, average)
            return average

        def step(vector: _Vector) -> None:
            weight = vector.load(weight_row)
            penalised = vector.multiply_add(vector.broadcast(penalty), weight, vector.load(gradient_row))
            mean = update_average(vector, mean_row, BETA1, penalised)
            square = update_average(vector, square_row, BETA2, builder.fmul(penalised, penalised))
            direction = builder.fdiv(mean, builder.fadd(vector.sqrt(square), vector.broadcast(EPSILON)))
            sizes = builder.fmul(vector.load(learned_row), vector.broadcast(builder.fneg(size)))
            vector.store(weight_row, vector.multiply_add(sizes, direction, weight))
            vector.store(gradient_row, vector.broadcast(0.0))

        _for_each_vector(builder, learned.width, step)

    return types.void(weights, gradient, means, squares, types.intp, learned, types.float32, types.float32), emit


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, table: Any, row: Any) -> Any:
    """Start loading a row into the cache. A batch's rows lie scattered over tables that outgrow the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        table, row = _arguments(context, builder, signature, values)
        start = table.row(row)
        byte_pointer = ir.IntType(8).as_pointer()
        function_type = ir.FunctionType(ir.VoidType(), [byte_pointer, _INT32, _INT32, _INT32])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", fnty=function_type)
        to_read = _INT32(0)
        keep_close = _INT32(3)
        is_data = _INT32(1)
        with _short_loop(builder, table.width, _LANES) as column:
            address = builder.bitcast(builder.gep(start, [column]), byte_pointer)
            builder.call(prefetch, [address, to_read, keep_close, is_data])

    return types.void(table, types.intp), emit
