"""Drawing items that a user has not consumed."""

from typing import Any

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.ranking import Candidates

_TRIES = 32  # rejected draws before the exact, slower way takes over
_PROPOSALS = 1024


class NegativeSampler:
    """Independent draws among each user's candidates, in proportion to the items' weights."""

    def __init__(self, candidates: Candidates, weights: Floats | Ints) -> None:
        self._hidden, self._offer = candidates.hidden, candidates.availability
        self._weights = np.asarray(weights, dtype=np.float64)
        self._keep, self._alias = _alias_table(self._weights)

    def draw(self, users: Ints, n_each: int, rng: np.random.Generator, times: Floats | None = None) -> Ints:
        """len(users) x n_each items on offer at `times`; NO_ITEM where none has weight. Fastest with users in order."""
        hidden, availability = self._hidden, self._offer
        windows = (
            None if availability is None else (times, availability.starts, availability.opens, availability.closes)
        )
        tables, seed = (self._weights, self._keep, self._alias), rng.integers(2**64, dtype=np.uint64)
        return _draw(users, n_each, hidden.indptr, hidden.indices, *tables, windows, seed)


@kernel
def _alias_table(weights: Floats) -> tuple[Ints, Ints]:
    """Walker's method: pick a cell evenly, then keep it, with a chance out of 2 ** 32, or take its alias."""
    keep = weights * len(weights) / max(weights.sum(), 1e-300)
    alias = np.full(len(weights), np.argmax(weights))
    under = [cell for cell in range(len(keep)) if keep[cell] < 1]
    over = [cell for cell in range(len(keep)) if keep[cell] >= 1]
    while under and over:
        short, donor = under.pop(), over[-1]
        alias[short] = donor
        keep[donor] -= 1 - keep[short]
        if keep[donor] < 1:
            under.append(over.pop())
    cell_and_alias = np.column_stack((np.arange(len(alias)), alias)).astype(np.uint32)
    return (np.minimum(keep, 1) * 2**32).astype(np.uint64), cell_and_alias


@kernel
def _draw(
    users: Ints,
    n_each: int,
    starts: Ints,
    hidden: Ints,
    weights: Floats,
    keep: Ints,
    alias: Ints,
    windows: Any,
    seed: np.uint64,
) -> Ints:
    drawn = np.empty(len(users) * n_each, np.int32)
    hidden_from = np.full(len(weights), -1, np.int32)
    # Proposals are made many at a time, so that none waits for the test of the last.
    bits, proposals, n_used = np.empty(_PROPOSALS, np.uint64), np.empty(_PROPOSALS, np.uint32), _PROPOSALS
    row, slot, tries = 0, 0, 0
    while row < len(users):
        user = users[row]
        while row < len(users) and users[row] == user:
            row += 1
        for index in range(starts[user], starts[user + 1]):
            hidden_from[np.uint32(hidden[np.uint32(index)])] = user
        while slot < row * n_each:
            if n_used == _PROPOSALS:
                seed, n_used = _propose(keep, alias, seed, bits, proposals), 0
            item, n_used = proposals[np.uint32(n_used)], n_used + 1
            if tries == _TRIES:
                uniform = (bits[n_used - 1] >> np.uint64(11)) / 2**53
                drawn[slot] = _draw_exactly(weights, hidden_from, user, windows, slot // n_each, uniform)
                is_open = True
            else:
                drawn[np.uint64(slot)] = item
                is_open = (hidden_from[item] != user) & _on_offer(windows, slot // n_each, item)
            slot, tries = slot + is_open, (tries + 1) * (1 - is_open)  # a branch would often be mispredicted
    return drawn.reshape(len(users), n_each)


@kernel
def _propose(keep: Ints, alias: Ints, seed: np.uint64, bits: Ints, proposals: Ints) -> np.uint64:
    """Returns the next seed. The bits are SplitMix64's, which vectorises as calls to numpy's generator do not."""
    for index in range(len(bits)):
        seed += np.uint64(0x9E3779B97F4A7C15)
        mixed = (seed ^ (seed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits[index] = mixed ^ (mixed >> np.uint64(31))
    for index in range(len(bits)):
        cell = (bits[index] >> np.uint64(32)) * np.uint64(len(keep)) >> np.uint64(32)
        proposals[index] = alias[cell, np.uint32(np.uint32(bits[index]) >= keep[cell])]
    return seed


@kernel
def _on_offer(windows: Any, row: int, item: int) -> bool:
    """Where `windows` is None, the test is compiled away."""
    if windows is None:
        return True
    times, starts, opens, closes = windows
    window = starts[item]
    while window + 1 < starts[item + 1] and closes[window] < times[row]:
        window += 1
    return opens[window] <= times[row] <= closes[window]


@kernel
def _draw_exactly(weights: Floats, hidden_from: Ints, user: int, windows: Any, row: int, uniform: float) -> int:
    total = 0.0
    for item in range(len(weights)):
        total += weights[item] if hidden_from[item] != user and _on_offer(windows, row, item) else 0.0
    remaining, chosen = uniform * total, NO_ITEM
    for item in range(len(weights)):
        if hidden_from[item] != user and weights[item] > 0 and remaining >= 0 and _on_offer(windows, row, item):
            remaining -= weights[item]
            chosen = item
    return chosen
