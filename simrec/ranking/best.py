"""The largest entries of each row, with ties going to the lower column."""

from typing import Any, NamedTuple

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel

_LONGEST_COUNTED = 256  # counting each entry's rank takes time in the square of the length
_PADDING = 32  # so that the compiled loop has no remainder
_HIGHEST = 0x7F7FFFFF  # the bits of the largest finite float32


class Ranked(NamedTuple):
    """Best first. Where candidates run out, items are NO_ITEM and scores minus infinity."""

    items: Ints
    scores: Floats


def best_columns(scores: Floats, k: int) -> Ranked:
    """The k largest entries above minus infinity in each row of a float32 block."""
    if k <= _LONGEST_COUNTED:
        return Ranked(*_best_columns(scores, k))
    padded = np.pad(scores, ((0, 0), (0, max(k - scores.shape[1], 0))), constant_values=-np.inf)
    columns = np.argsort(-padded, axis=1, kind="stable")[:, :k]
    values = np.take_along_axis(padded, columns, axis=1)
    return Ranked(np.where(values > -np.inf, columns, NO_ITEM).astype(np.int32), values)


@kernel
def _best_columns(scores: Floats, k: int) -> tuple[Ints, Floats]:
    """A row is folded into lanes. What k lanes' peaks reach, k entries reach, so only those lanes are searched."""
    n_columns = scores.shape[1]
    columns = np.full((len(scores), k), NO_ITEM, np.int32)
    values = np.full((len(scores), k), -np.inf, np.float32)
    n_lanes = min(n_columns, 64 * (1 + int(np.sqrt(k * n_columns) / 48)))
    peaks, lanes = np.empty(n_lanes, np.float32), np.empty(n_lanes + 1, np.uint32)
    found, found_values = np.empty(n_columns + 1, np.uint32), np.empty(n_columns + _PADDING, np.float32)
    ranks = np.empty(n_columns + _PADDING, np.int32)
    for row in range(len(scores)):
        entries = scores[row]
        _fold(entries, peaks)
        floor, n_searched = _reached_by(peaks, k), 0
        for lane in range(n_lanes):
            lanes[n_searched] = lane
            n_searched += peaks[lane] >= floor
        n_found = 0
        for start in range(0, n_columns, n_lanes):
            while n_searched and start + lanes[n_searched - 1] >= n_columns:
                n_searched -= 1
            for index in range(n_searched):
                column = np.uint32(start + lanes[index])
                found[np.uint32(n_found)] = column
                n_found += entries[column] >= floor
        n_kept, n_ties = 0, 0
        for index in range(n_found):
            value = entries[found[index]]
            found[n_kept], found_values[n_kept] = found[index], value
            n_ties += value == floor
            n_kept += (value > floor) | (n_ties <= k)
        _count_ranks(found_values, n_kept, ranks)
        for index in range(n_kept):
            slot = np.uint32(ranks[index])
            while slot < k and columns[row, slot] != NO_ITEM:  # an equal one came first
                slot = np.uint32(slot + 1)
            if slot < k:
                columns[row, slot], values[row, slot] = found[index], found_values[index]
    return columns, values


@kernel
def _fold(entries: Floats, peaks: Floats) -> None:
    for lane in range(len(peaks)):
        peaks[lane] = entries[lane]
    for start in range(len(peaks), len(entries), len(peaks)):
        for lane in range(min(len(peaks), len(entries) - start)):
            entry = entries[np.uint64(start + lane)]
            peaks[lane] = entry if entry > peaks[lane] else peaks[lane]


@kernel
def _reached_by(peaks: Floats, k: int) -> Any:
    """A finite floor that k or a few more of the peaks reach, or all that are finite."""
    bits = peaks.view(np.int32)
    low, high = np.int32(_HIGHEST), np.int32(-_HIGHEST)
    for lane in range(len(bits)):
        key = _ordered(bits[lane])
        low, high = min(low, key), max(high, key)
    below, above = max(int(low), -_HIGHEST), int(high) + 1
    while above - below > 1:
        middle, count = np.int32((below + above) >> 1), np.int32(0)
        for lane in range(len(bits)):
            count = np.int32(count + (_ordered(bits[lane]) >= middle))
        if count < k:
            above = int(middle)
            continue
        below = int(middle)
        if count <= k + k // 4:
            break
    below = below if len(peaks) >= k else -_HIGHEST
    magnitude = np.int32(abs(below)).view(np.float32)
    return -magnitude if below < 0 else magnitude


@kernel
def _ordered(bits: Any) -> Any:
    """A float's bits as a whole number of the same order."""
    return np.int32(-(bits & 0x7FFFFFFF)) if bits < 0 else bits


@kernel
def _count_ranks(values: Floats, n_values: int, ranks: Ints) -> None:
    """How many are larger than each. Unlike a sort, counting has no branch to mispredict."""
    padded = (n_values + _PADDING - 1) // _PADDING * _PADDING
    for index in range(padded):
        ranks[index] = 0
    for rival in range(0, n_values, 2):
        first, second = values[rival], values[rival + 1] if rival + 1 < n_values else np.float32(-np.inf)
        for index in range(padded):
            ranks[index] += np.int32(first > values[index]) + np.int32(second > values[index])
