"""Softmax and sigmoid, in fewer passes over memory than numpy takes."""

from typing import Any

import numpy as np
from numpy import float32 as f32

from simrec.core.arrays import Floats, kernel

_LEAST_EXPONENT = -80.0  # below it a share is 0, and never a subnormal number, which would be very slow


@kernel
def softmax(logits: Floats, biases: Floats) -> Floats:
    """Overwrite float32 `logits` with the softmax of logits + biases. Returns the log of each row's total."""
    log_totals, n_columns = np.empty(len(logits)), logits.shape[1]
    for row in range(len(logits)):
        highest = np.int32(-(2**31))
        for column in range(n_columns):
            highest = max(highest, _flipped(np.float32(logits[row, column] + biases[column]).view(np.int32)))
        peak, total = np.int32(_flipped(highest)).view(np.float32), np.float32(0)
        for column in range(n_columns):
            logits[row, column] = _exp(np.float32(logits[row, column] + biases[column]) - peak)
            total += logits[row, column]
        scale = np.float32(1) / total if total > 0 else np.float32(0)
        for column in range(n_columns):
            logits[row, column] *= scale
        log_totals[row] = np.float64(peak) + np.log(np.float64(total))
    return log_totals


@kernel
def sigmoid(logits: Floats) -> Floats:
    """Of a float32 array. Clipped so that it neither overflows nor turns subnormal; NaN stays NaN."""
    given, chances = logits.ravel(), np.empty(logits.size, np.float32)
    for index in range(len(given)):
        logit = given[index]
        chance = f32(1) / (f32(1) + _exp(min(-logit, f32(30))))
        chances[index] = chance if logit == logit else logit
    return chances.reshape(logits.shape)


@kernel
def _flipped(bits: Any) -> Any:
    """From a float's bits to a whole number of the same order, and back. A maximum of floats would not vectorise."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@kernel
def _exp(x: Any) -> Any:
    """As 2 ** whole x a series in the rest. The library's would be called for one number at a time."""
    bounded = x if x > f32(_LEAST_EXPONENT) else f32(_LEAST_EXPONENT)
    whole = np.rint(bounded * f32(1 / np.log(2)))
    rest = bounded - whole * f32(np.log(2))
    series = f32(1 / 24) + rest * (f32(1 / 120) + rest * f32(1 / 720))
    series = f32(1) + rest * (f32(1) + rest * (f32(1 / 2) + rest * (f32(1 / 6) + rest * series)))
    power = np.int32((np.int32(whole) + 127) << 23).view(f32)
    return series * power if x > f32(_LEAST_EXPONENT) else f32(0)
