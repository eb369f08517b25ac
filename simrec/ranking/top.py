"""The best items of each user, block by block, with ties going to the lower item."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from simrec.base.arrays import NO_ITEM, Floats, Ints, blocks, kernel
from simrec.base.errors import InputError
from simrec.ranking.candidates import Candidates

_SHORT_LIST = 20
_UNUSED = np.iinfo(np.int64).max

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
        if not np.isfinite(scores).all():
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
    if k <= _SHORT_LIST:
        return Ranked(*_by_insertion(scores, k))
    # numpy's vectorised partition and sort are several times faster than a heap.
    cut = max(scores.shape[1] - k, 0)
    least = np.partition(scores, cut, axis=1)[:, cut].copy()
    keys = _sort_keys(scores, least, k)
    keys.sort(axis=1)
    return Ranked(*_read_keys(keys, scores))


@kernel
def _by_insertion(scores: Floats, k: int) -> tuple[Ints, Floats]:
    columns = np.full((len(scores), k), NO_ITEM, np.int32)
    values = np.full((len(scores), k), -np.inf, np.float32)
    for row in range(len(scores)):
        entries, threshold = scores[row], np.float32(-np.inf)
        for column in range(len(entries)):
            if entries[column] > threshold:
                slot = k - 1
                while slot > 0 and values[row, slot - 1] < entries[column]:
                    columns[row, slot], values[row, slot] = columns[row, slot - 1], values[row, slot - 1]
                    slot -= 1
                columns[row, slot], values[row, slot] = column, entries[column]
                threshold = values[row, k - 1]
    return columns, values


@kernel
def _sort_keys(scores: Floats, least: Floats, k: int) -> Ints:
    """Pack (descending score, column) into one integer for each entry that makes the list."""
    keys = np.full((len(scores), k), _UNUSED, np.int64)
    columns = np.empty(scores.shape[1] + 1, np.int64)
    for row in range(len(scores)):
        values, threshold = scores[row], least[row]
        n_reached = 0
        for column in range(len(values)):
            columns[n_reached] = column
            n_reached += values[column] >= threshold
        room_for_ties = k if threshold > -np.inf else 0
        for index in range(n_reached):
            room_for_ties -= values[columns[index]] > threshold

        bits, slot = values.view(np.int32), 0
        for index in range(n_reached):
            column = columns[index]
            if values[column] == threshold:
                room_for_ties -= 1
                if room_for_ties < 0:
                    continue
            magnitude = np.int64(bits[column] & 0x7FFFFFFF)
            keys[row, slot] = ((magnitude if bits[column] < 0 else -magnitude) << 32) | column
            slot += 1
    return keys


@kernel
def _read_keys(keys: Ints, scores: Floats) -> tuple[Ints, Floats]:
    columns = np.full(keys.shape, NO_ITEM, np.int32)
    values = np.full(keys.shape, -np.inf, np.float32)
    for row in range(keys.shape[0]):
        for slot in range(keys.shape[1]):
            if keys[row, slot] != _UNUSED:
                columns[row, slot] = keys[row, slot] & 0xFFFFFFFF
                values[row, slot] = scores[row, columns[row, slot]]
    return columns, values
