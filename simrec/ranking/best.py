"""The largest entries of each row, with ties going to the lower column."""

from typing import Any, NamedTuple

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel

_LONGEST_COUNTED = 256  # counting each entry's rank takes time in the square of the length
_PADDING = 32  # so that the compiled loop has no remainder
_HIGHEST = 0x7F7FFFFF  # the bits of the largest finite float32


class Ranked(NamedTuple):
    """The best candidates of some rows, best first. Both arrays are rows x k."""

    items: Ints
    """Item indices. A row ends in NO_ITEM where its candidates run out."""
    scores: Floats
    """The score of each item, or minus infinity for NO_ITEM."""

    @classmethod
    def empty(cls, n_rows: int, k: int) -> "Ranked":
        """Return rankings without any item."""
        return cls(np.full((n_rows, k), NO_ITEM, np.int32), np.full((n_rows, k), -np.inf, np.float32))


def best_columns(scores: Floats, k: int) -> Ranked:
    """Return the columns and values of the k largest entries above minus infinity in each row of a float32 array."""
    if k <= _LONGEST_COUNTED:
        return Ranked(*_best_columns(scores, k))
    padded = np.pad(scores, ((0, 0), (0, max(k - scores.shape[1], 0))), constant_values=-np.inf)
    columns = np.argsort(-padded, axis=1, kind="stable")[:, :k]
    values = np.take_along_axis(padded, columns, axis=1)
    return Ranked(np.where(values > -np.inf, columns, NO_ITEM).astype(np.int32), values)


@kernel
def _best_columns(scores: Floats, k: int) -> tuple[Ints, Floats]:
    """Find each row's k largest entries without sorting the row.

    Column c belongs to lane c % n_lanes, and a lane's peak is its largest entry. If k peaks reach some floor, so do the
    k largest entries, and only the lanes of those peaks need to be searched.

    The filters below write every element and advance a count only for those that pass, because a branch would often be
    mispredicted. Unsigned indices spare numba its check for negative ones.
    """
    n_columns = scores.shape[1]
    columns = np.full((len(scores), k), NO_ITEM, np.int32)
    values = np.full((len(scores), k), -np.inf, np.float32)
    n_lanes = min(n_columns, 64 * (1 + int(np.sqrt(k * n_columns) / 48)))
    peaks = np.empty(n_lanes, np.float32)
    lanes = np.empty(n_lanes + 1, np.uint32)
    found = np.empty(n_columns + 1, np.uint32)
    found_values = np.empty(n_columns + _PADDING, np.float32)
    ranks = np.empty(n_columns + _PADDING, np.int32)
    for row in range(len(scores)):
        entries = scores[row]
        _find_peaks(entries, peaks)
        floor = _floor_reached_by(peaks, k)

        # List the lanes whose peak reaches the floor.
        n_searched = 0
        for lane in range(n_lanes):
            lanes[n_searched] = lane
            n_searched += peaks[lane] >= floor

        # List the columns in those lanes that reach it, in ascending order.
        n_found = 0
        for start in range(0, n_columns, n_lanes):
            while n_searched and start + lanes[n_searched - 1] >= n_columns:
                n_searched -= 1
            for index in range(n_searched):
                column = np.uint32(start + lanes[index])
                found[np.uint32(n_found)] = column
                n_found += entries[column] >= floor

        # Of the entries that equal the floor, only the first k can matter.
        n_kept = 0
        n_ties = 0
        for index in range(n_found):
            value = entries[found[index]]
            found[n_kept] = found[index]
            found_values[n_kept] = value
            n_ties += value == floor
            n_kept += (value > floor) | (n_ties <= k)

        # Put each entry in the slot of its rank.
        _count_ranks(found_values, n_kept, ranks)
        for index in range(n_kept):
            slot = np.uint32(ranks[index])
            while slot < k and columns[row, slot] != NO_ITEM:  # an equal one came first
                slot = np.uint32(slot + 1)
            if slot < k:
                columns[row, slot] = found[index]
                values[row, slot] = found_values[index]
    return columns, values


@kernel
def _find_peaks(entries: Floats, peaks: Floats) -> None:
    """Fill `peaks` with the largest entry of each lane."""
    for lane in range(len(peaks)):
        peaks[lane] = entries[lane]
    for start in range(len(peaks), len(entries), len(peaks)):
        for lane in range(min(len(peaks), len(entries) - start)):
            entry = entries[np.uint64(start + lane)]
            peaks[lane] = entry if entry > peaks[lane] else peaks[lane]


@kernel
def _floor_reached_by(peaks: Floats, k: int) -> Any:
    """Return a finite float32 that k or a few more of the peaks reach, or that all finite peaks reach if they are few.

    It is found by bisection over the floats' bits.
    """
    bits = peaks.view(np.int32)
    low = np.int32(_HIGHEST)
    high = np.int32(-_HIGHEST)
    for lane in range(len(bits)):
        key = _ordered(bits[lane])
        low = min(low, key)
        high = max(high, key)
    below = max(int(low), -_HIGHEST)
    above = int(high) + 1
    while above - below > 1:
        middle = np.int32((below + above) >> 1)
        count = np.int32(0)
        for lane in range(len(bits)):
            count = np.int32(count + (_ordered(bits[lane]) >= middle))
        if count < k:
            above = int(middle)
            continue
        below = int(middle)
        if count <= k + k // 16 + 2:
            break
    below = below if len(peaks) >= k else -_HIGHEST
    magnitude = np.int32(abs(below)).view(np.float32)
    return -magnitude if below < 0 else magnitude


@kernel
def _ordered(bits: Any) -> Any:
    """Turn a float's bits into an integer, such that the integers are in the same order as the floats."""
    return np.int32(-(bits & 0x7FFFFFFF)) if bits < 0 else bits


@kernel
def _count_ranks(values: Floats, n_values: int, ranks: Ints) -> None:
    """Fill `ranks` with the number of larger values. Unlike a sort, counting has no branch to mispredict."""
    padded = (n_values + _PADDING - 1) // _PADDING * _PADDING
    for index in range(padded):
        ranks[index] = 0
    for rival in range(0, n_values, 2):
        first = values[rival]
        second = values[rival + 1] if rival + 1 < n_values else np.float32(-np.inf)
        for index in range(padded):
            ranks[index] += np.int32(first > values[index]) + np.int32(second > values[index])
