"""Softmax and sigmoid, in fewer passes over memory than numpy takes."""

from typing import Any

import numpy as np
from numpy import float32 as f32

from simrec.core.arrays import Floats, kernel

_LEAST_EXPONENT = -80.0  # below it the result is 0, and never a subnormal number, which would be very slow
_HIGHEST_EXPONENT = 60.0  # so that a sum of many exponentials stays finite


@kernel
def softmax(logits: Floats, biases: Floats) -> Floats:
    """Overwrite each row of `logits` with the softmax of logits + biases.

    Args:
        logits: Rows x columns, in float32.
        biases: One for each column.

    Returns:
        For each row, the log of the sum of exp(logits + biases).
    """
    log_totals = np.empty(len(logits))
    n_columns = logits.shape[1]
    for row in range(len(logits)):
        # The row's maximum is found among integers, because a maximum of floats would not vectorise.
        highest = np.int32(-(2**31))
        for column in range(n_columns):
            bits = np.float32(logits[row, column] + biases[column]).view(np.int32)
            highest = max(highest, _ordered_bits(bits))
        peak = np.int32(_ordered_bits(highest)).view(np.float32)

        total = np.float32(0)
        for column in range(n_columns):
            logits[row, column] = _exp(np.float32(logits[row, column] + biases[column]) - peak)
            total += logits[row, column]
        scale = np.float32(1) / total if total > 0 else np.float32(0)
        for column in range(n_columns):
            logits[row, column] *= scale
        log_totals[row] = np.float64(peak) + np.log(np.float64(total))
    return log_totals


@kernel
def mean_exponentials(table: Floats, scale: float, weights: Floats) -> Floats:
    """Return each row's weighted mean of exp(scale * table), over its entries that are not minus infinity."""
    means = np.empty(len(table))
    for row in range(len(table)):
        total = np.float32(0)
        total_weight = np.float32(0)
        for column in range(table.shape[1]):
            counts = table[row, column] > -np.inf
            weight = weights[column] if counts else f32(0)
            total += weight * _exp(min(f32(scale) * table[row, column], f32(_HIGHEST_EXPONENT)) if counts else f32(0))
            total_weight += weight
        means[row] = total / total_weight if total_weight > 0 else 1.0
    return means


@kernel
def sigmoid(logits: Floats) -> Floats:
    """Return 1 / (1 + exp(-logits)) for a float32 array. It neither overflows nor turns subnormal; NaN stays NaN."""
    flat = logits.ravel()
    probabilities = np.empty(logits.size, np.float32)
    for index in range(len(flat)):
        logit = flat[index]
        probability = f32(1) / (f32(1) + _exp(min(-logit, f32(30))))
        probabilities[index] = probability if logit == logit else logit
    return probabilities.reshape(logits.shape)


@kernel
def _ordered_bits(bits: Any) -> Any:
    """Turn a float's bits into an integer that sorts as the float does. A second call turns it back."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@kernel
def _exp(x: Any) -> Any:
    """Return exp(x) in a form that vectorises, where the library's would be called for one number at a time.

    With x = whole * log(2) + rest, it is 2 ** whole times the Taylor series of exp(rest).
    """
    bounded = x if x > f32(_LEAST_EXPONENT) else f32(_LEAST_EXPONENT)
    whole = np.rint(bounded * f32(1 / np.log(2)))
    rest = bounded - whole * f32(np.log(2))
    series = f32(1 / 24) + rest * (f32(1 / 120) + rest * f32(1 / 720))
    series = f32(1) + rest * (f32(1) + rest * (f32(1 / 2) + rest * (f32(1 / 6) + rest * series)))
    power = np.int32((np.int32(whole) + 127) << 23).view(f32)  # written straight into a float's exponent bits
    return series * power if x > f32(_LEAST_EXPONENT) else f32(0)
