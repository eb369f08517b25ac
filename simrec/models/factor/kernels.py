"""The compiled steps of training: score pairs of rows, pass gradients back, and apply Adam.

A row has only a few vectors' worth of numbers. The compiler's own loops spend most of that on checks and remainders,
so the loops over a row are written out as vector instructions, in a form that any processor can take.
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

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8
_LOOK_AHEAD = 12  # rows; about the time of a fetch from main memory
_LANES = 16  # floats in a cache line, and in the widest vector
_FLOAT, _INDEX = ir.FloatType(), ir.IntType(64)


class _Piece:
    """Emits the instructions for some neighbouring columns of a row."""

    def __init__(self, builder: Any, column: Any, n_lanes: int) -> None:
        self._builder, self._column, self._kind = builder, column, ir.VectorType(_FLOAT, n_lanes)

    def load(self, row: Any) -> Any:
        return self._builder.load(self._address(row), align=4)

    def store(self, row: Any, values: Any) -> None:
        self._builder.store(values, self._address(row), align=4)

    def spread(self, number: Any) -> Any:
        number = _FLOAT(number) if isinstance(number, float) else number
        first = self._builder.insert_element(self._kind(ir.Undefined), number, _INDEX(0))
        return self._builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), self._kind.count)(None))

    def multiply_add(self, first: Any, second: Any, third: Any) -> Any:
        return self._call("fmuladd", self._kind, first, second, third)

    def root(self, values: Any) -> Any:
        return self._call("sqrt", self._kind, values)

    def total(self, values: Any) -> Any:
        return self._call("vector.reduce.fadd", _FLOAT, _FLOAT(-0.0), values)

    def widened(self, values: Any) -> Any:
        """To a whole vector, with zeros."""
        places = [min(lane, self._kind.count) for lane in range(_LANES)]
        return self._builder.shuffle_vector(values, self._kind(None), ir.VectorType(ir.IntType(32), _LANES)(places))

    def _address(self, row: Any) -> Any:
        return self._builder.bitcast(self._builder.gep(row, [self._column]), self._kind.as_pointer())

    def _call(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [each.type for each in arguments])
        function = cgutils.get_or_insert_function(self._builder.module, kind, f"llvm.{name}.v{self._kind.count}f32")
        return self._builder.call(function, arguments, fastmath=("reassoc",))


@contextmanager
def _short_loop(builder: Any, stop: Any, step: int = 1) -> Iterator[Any]:
    """It has only a few turns, so the compiler is told not to unroll it."""
    with cgutils.for_range_slice(builder, _INDEX(0), stop, _INDEX(step)) as (index, _):
        yield index
        last_block = builder.block
    module = builder.module
    hint = ir.MDValue(module, [], name=str(len(module.metadata)))
    hint.operands = hint, module.add_metadata(["llvm.loop.unroll.disable"])  # LLVM wants it to begin with itself
    last_block.terminator.set_metadata("llvm.loop", hint)


def _across(builder: Any, width: Any, emit: Callable[[_Piece], None]) -> None:
    """Whole vectors, and then one narrower vector for each bit of the remainder."""
    with _short_loop(builder, builder.and_(width, _INDEX(-_LANES)), _LANES) as column:
        emit(_Piece(builder, column, _LANES))
    for n_lanes in (8, 4, 2, 1):
        with builder.if_then(cgutils.is_not_null(builder, builder.and_(width, _INDEX(n_lanes)))):
            emit(_Piece(builder, builder.and_(width, _INDEX(-2 * n_lanes)), n_lanes))


def _row(context: Any, builder: Any, kind: Any, table: Any, row: Any) -> tuple[Any, Any]:
    """The address and the width of a row."""
    assert kind in (types.float32[:, ::1], types.int32[:, ::1]), f"Tables are float32 or int32, in C order: {kind}"
    array = context.make_array(kind)(context, builder, table)
    width = builder.extract_value(array.shape, 1)
    return builder.gep(array.data, [builder.mul(row, width)]), width


@contextmanager
def _each_item(builder: Any, listed: Any, n_slots: Any) -> Iterator[tuple[Any, Any]]:
    """The slot and the item, wherever a row of items has one."""
    with _short_loop(builder, n_slots) as slot:
        item = builder.sext(builder.load(builder.gep(listed, [slot])), _INDEX)
        with builder.if_then(builder.icmp_signed("!=", item, _INDEX(NO_ITEM)), likely=True):
            yield slot, item


@intrinsic  # type: ignore[untyped-decorator]
def _score(_: Any, user_rows: Any, item_rows: Any, user: Any, items: Any, scores: Any, event: Any) -> Any:
    """scores[event] = item_rows[items[event]] @ user_rows[user]"""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        own, width = _row(context, builder, user_rows, given[0], given[2])
        listed, results = (_row(context, builder, signature.args[n], given[n], given[5]) for n in (3, 4))
        whole = _Piece(builder, _INDEX(0), _LANES)
        with _each_item(builder, *listed) as (slot, item):
            other = _row(context, builder, item_rows, given[1], item)[0]
            sums = cgutils.alloca_once_value(builder, whole.spread(0.0))

            def add(checkpoint_key: _Piece) -> None:
                first, second = (
                    checkpoint_key.widened(checkpoint_key.load(own)),
                    checkpoint_key.widened(checkpoint_key.load(other)),
                )
                builder.store(whole.multiply_add(first, second, builder.load(sums)), sums)

            _across(builder, width, add)
            builder.store(whole.total(builder.load(sums)), builder.gep(results[0], [slot]))

    return types.void(user_rows, item_rows, types.intp, items, scores, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def _pass_back(
    _: Any,
    user_rows: Any,
    of_users: Any,
    item_rows: Any,
    of_items: Any,
    user: Any,
    items: Any,
    gradients: Any,
    event: Any,
) -> Any:
    """The backward pass of `_score`. Each piece of the user's row and gradient stays in registers for all items."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        (own, width), (own_gradient, _) = (_row(context, builder, user_rows, table, given[4]) for table in given[:2])
        listed, (its_slopes, _) = (_row(context, builder, signature.args[n], given[n], given[7]) for n in (5, 6))

        def add(checkpoint_key: _Piece) -> None:
            weights, sums = checkpoint_key.load(own), cgutils.alloca_once_value(builder, checkpoint_key.spread(0.0))
            with _each_item(builder, *listed) as (slot, item):
                slope = checkpoint_key.spread(builder.load(builder.gep(its_slopes, [slot])))
                other, gradient = (_row(context, builder, item_rows, table, item)[0] for table in given[2:4])
                builder.store(checkpoint_key.multiply_add(slope, checkpoint_key.load(other), builder.load(sums)), sums)
                checkpoint_key.store(
                    gradient, checkpoint_key.multiply_add(slope, weights, checkpoint_key.load(gradient))
                )
            checkpoint_key.store(own_gradient, builder.fadd(checkpoint_key.load(own_gradient), builder.load(sums)))

        _across(builder, width, add)

    return types.void(user_rows, of_users, item_rows, of_items, types.intp, items, gradients, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def _add_scaled(_: Any, target: Any, row: Any, source: Any, other: Any, scale: Any) -> Any:
    """target[row] += scale * source[other]"""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        (into, width), (of, _) = (_row(context, builder, target, *given[n : n + 2]) for n in (0, 2))
        _across(builder, width, lambda p: p.store(into, p.multiply_add(p.spread(given[4]), p.load(of), p.load(into))))

    return types.void(target, types.intp, source, types.intp, types.float32), emit


@intrinsic  # type: ignore[untyped-decorator]
def _adam_row(
    _: Any, weights: Any, gradient: Any, means: Any, squares: Any, row: Any, learned: Any, size: Any, penalty: Any
) -> Any:
    """Move the row's `learned` columns by one step of Adam, and clear its gradient."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        of_weights, of_gradient, of_means, of_squares = (
            _row(context, builder, weights, table, given[4])[0] for table in given[:4]
        )
        of_learned, width = _row(context, builder, learned, given[5], _INDEX(0))

        def step(checkpoint_key: _Piece) -> None:
            def averaged(moment: Any, beta: float, values: Any) -> Any:
                fresh = builder.fmul(checkpoint_key.spread(1 - beta), values)
                checkpoint_key.store(
                    moment,
                    average := checkpoint_key.multiply_add(
                        checkpoint_key.spread(beta), checkpoint_key.load(moment), fresh
                    ),
                )
                return average

            weight = checkpoint_key.load(of_weights)
            slope = checkpoint_key.multiply_add(
                checkpoint_key.spread(given[7]), weight, checkpoint_key.load(of_gradient)
            )
            mean, square = averaged(of_means, _BETA1, slope), averaged(of_squares, _BETA2, builder.fmul(slope, slope))
            direction = builder.fdiv(mean, builder.fadd(checkpoint_key.root(square), checkpoint_key.spread(_EPSILON)))
            sizes = builder.fmul(checkpoint_key.load(of_learned), checkpoint_key.spread(builder.fneg(given[6])))
            checkpoint_key.store(of_weights, checkpoint_key.multiply_add(sizes, direction, weight))
            checkpoint_key.store(of_gradient, checkpoint_key.spread(0.0))

        _across(builder, width, step)

    return types.void(weights, gradient, means, squares, types.intp, learned, types.float32, types.float32), emit


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, table: Any, row: Any) -> Any:
    """Start loading a row. A batch's rows lie scattered over tables that outgrow the cache."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        start, width = _row(context, builder, table, *given)
        flag, byte = ir.IntType(32), ir.IntType(8).as_pointer()
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch", fnty=ir.FunctionType(ir.VoidType(), [byte, *[flag] * 3])
        )
        to_read, keep_close, is_data = flag(0), flag(3), flag(1)
        with _short_loop(builder, width, _LANES) as column:
            builder.call(hint, [builder.bitcast(builder.gep(start, [column]), byte), to_read, keep_close, is_data])

    return types.void(table, types.intp), emit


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
    if len(rows) > len(weights):  # most are repeats, and marking them is quicker than the tests below
        marks = np.zeros(len(weights) + 1, np.bool_)
        for row in rows:
            marks[np.uint32(row + 1)] = True  # the shift drops NO_ITEM
        rows = np.flatnonzero(marks[1:]).astype(np.int32)
    touched, n_touched = np.empty(len(rows) + 1, np.int32), 0
    unpaid = np.empty(len(rows) + 1, np.float32)
    for row in rows:
        if row != NO_ITEM:
            touched[n_touched], unpaid[n_touched] = row, now - last_step[row]
            n_touched += last_step[row] != now
            last_step[row] = now
    sizes = np.empty(n_touched, np.float32)
    for index in range(n_touched):
        row = touched[index]
        # Cut off before they become subnormal numbers, which are very slow.
        first = beta_powers[row, 0] * np.float32(_BETA1) if beta_powers[row, 0] > 1e-9 else np.float32(0)
        second = beta_powers[row, 1] * np.float32(_BETA2) if beta_powers[row, 1] > 1e-9 else np.float32(0)
        beta_powers[row, 0], beta_powers[row, 1] = first, second
        sizes[index] = np.float32(learning_rate) * np.sqrt(np.float32(1) - second) / (np.float32(1) - first)
    for index in range(n_touched):
        ahead = touched[min(index + _LOOK_AHEAD, n_touched - 1)]
        _prefetch(weights, ahead)
        _prefetch(gradient, ahead)
        _prefetch(means, ahead)
        _prefetch(squares, ahead)
        _adam_row(weights, gradient, means, squares, touched[index], learned, sizes[index], l2 * unpaid[index])


@kernel
def pair_scores(user_rows: Floats, item_rows: Floats, users: Ints, items: Ints) -> Floats:
    """The dot product of each user with each item in its row of `items`; 0 for NO_ITEM."""
    scores = np.zeros(items.shape, np.float32)
    for row in range(len(users)):
        _prefetch(user_rows, users[min(row + _LOOK_AHEAD, len(users) - 1)])
        _score(user_rows, item_rows, users[row], items, scores, row)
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
    """The backward pass of `pair_scores`, given the loss's slope in each score."""
    for row in range(len(users)):
        user, ahead = users[row], users[min(row + _LOOK_AHEAD, len(users) - 1)]
        _prefetch(user_rows, ahead)
        _prefetch(user_gradient, ahead)
        _pass_back(user_rows, user_gradient, item_rows, item_gradient, user, items, gradients, row)


@kernel
def add_rows(table: Floats, rows: Ints, values: Floats, weight: float) -> None:
    """table[rows] += weight x values, where rows may repeat."""
    for index in range(len(rows)):
        _add_scaled(table, rows[index], values, index, weight)
