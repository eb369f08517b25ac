"""The best items of each user, block by block, with ties going to the lower item."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from simrec.base.arrays import NO_ITEM, Floats, Ints, blocks, kernel
from simrec.base.errors import InputError
from simrec.ranking.candidates import Candidates

_LONGEST_COUNTED = 256  # counting each entry's rank takes time in the square of the length
_PADDING = 64  # so that the compiled loop has no remainder
_HIGHEST = 0x7F7FFFFF  # the bits of the largest finite float32

Scorer = Callable[[Ints], Floats]
"""From users to a new users x items array of scores, which the caller may overwrite."""


class TimedScorer(ABC):
    """A Scorer that scores alike for all users, but by the moment of each list."""

    @abstractmethod
    def __call__(self, users: Ints) -> Floats:
        """Just after training."""

    @abstractmethod
    def at(self, moments: Floats) -> Floats:
        """A new moments x items array."""


class Ranked(NamedTuple):
    """Best first. Where candidates run out, items are NO_ITEM and scores minus infinity."""

    items: Ints
    scores: Floats


def rank_discounts(k: int) -> Floats:
    """1 / log2(rank + 1), for ranks 1 to k."""
    return 1 / np.log2(np.arange(2, k + 2))


def candidate_scores(scorer: Scorer, users: Ints, candidates: Candidates) -> Iterator[tuple[slice, Floats]]:
    """Runs of `users` with their scores, which are minus infinity for whatever is not a candidate."""
    for rows in blocks(len(users), candidates.n_items):
        if isinstance(scorer, TimedScorer) and candidates.moments is not None:
            scores = scorer.at(candidates.moments[rows])
        else:
            scores = np.ascontiguousarray(scorer(users[rows]), dtype=np.float32)
        if not _all_finite(scores):
            raise InputError("A model gave scores that are not numbers. Lower its learning_rate.")
        candidates.mask(scores, rows, -np.inf)
        yield rows, scores


def top_items(scorer: Scorer, users: Ints, candidates: Candidates, k: int) -> Ranked:
    """The k best candidates of each user. Row n of `candidates` belongs to `users[n]`."""
    ranked = Ranked(np.empty((len(users), k), np.int32), np.empty((len(users), k), np.float32))
    for rows, scores in candidate_scores(scorer, users, candidates):
        ranked.items[rows], ranked.scores[rows] = best_columns(scores, k)
    return ranked


def best_columns(scores: Floats, k: int) -> Ranked:
    """The k largest entries above minus infinity in each row of a float32 block."""
    if k <= _LONGEST_COUNTED:
        return Ranked(*_best_columns(scores, k))
    padded = np.pad(scores, ((0, 0), (0, max(k - scores.shape[1], 0))), constant_values=-np.inf)
    columns = np.argsort(-padded, axis=1, kind="stable")[:, :k]
    values = np.take_along_axis(padded, columns, axis=1)
    return Ranked(np.where(values > -np.inf, columns, NO_ITEM).astype(np.int32), values)


@kernel
def _all_finite(scores: Floats) -> bool:
    entries, faults = scores.ravel(), np.float32(0)
    for index in range(len(entries)):
        faults += entries[index] * np.float32(0)
    return bool(faults == 0)


@kernel
def _best_columns(scores: Floats, k: int) -> tuple[Ints, Floats]:
    """A row is folded into lanes. What k lanes' peaks reach, k entries reach, so only those lanes are searched."""
    n_columns = scores.shape[1]
    columns = np.full((len(scores), k), NO_ITEM, np.int32)
    values = np.full((len(scores), k), -np.inf, np.float32)
    n_lanes = min(n_columns, 64 * (1 + int(np.sqrt(k * n_columns) / 48)))
    peaks, lanes = np.empty(n_lanes, np.float32), np.empty(n_lanes + 1, np.uint32)
    found, found_values = np.empty(n_columns + 1, np.uint32), np.empty(n_columns + _PADDING, np.float32)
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
        _place(found, found_values, n_kept, columns[row], values[row])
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
def _place(found: Ints, found_values: Floats, n_found: int, columns: Ints, values: Floats) -> None:
    """An entry's slot is the number that beat it. Unlike a sort, counting has no branch to mispredict."""
    padded = (n_found + _PADDING - 1) // _PADDING * _PADDING
    for index in range(n_found, padded):
        found_values[index] = -np.inf
    for index in range(n_found):
        value, slot = found_values[index], np.int32(0)
        for rival in range(padded):
            slot = np.int32(slot + (found_values[rival] > value))
        while slot < len(columns) and columns[slot] != NO_ITEM:  # an equal one came first
            slot = np.int32(slot + 1)
        if slot < len(columns):
            columns[slot], values[slot] = found[index], value
