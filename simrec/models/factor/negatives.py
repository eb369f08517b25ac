"""Sampling of negatives: items that a user has not consumed, which training contrasts with those that they have."""

from typing import Any

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.ranking import Candidates

_MOST_REJECTIONS = 32  # in a row, before the exact but slower method takes over
_PROPOSALS = 1024


class NegativeSampler:
    """A sampler that draws independently among each user's candidates, in proportion to the items' weights.

    It proposes items from the whole catalogue, and rejects those that are not candidates.
    """

    def __init__(self, candidates: Candidates, weights: Floats | Ints) -> None:
        """Prepare to draw from `candidates`, which has a row for each user, with one weight for each item."""
        self._hidden = candidates.hidden
        self._availability = candidates.availability
        self._weights = np.asarray(weights, dtype=np.float64)
        self._keep, self._alias = _alias_table(self._weights)

    def draw(self, users: Ints, n_each: int, rng: np.random.Generator, times: Floats | None = None) -> Ints:
        """Draw negatives.

        Args:
            users: The user of each row. Drawing is fastest when they are sorted.
            n_each: The number of negatives for each row.
            rng: The source of the seed.
            times: The time at which each row's negatives must be available. Needed if items have availability windows.

        Returns:
            A rows x n_each array of items, with NO_ITEM in the rows where no candidate has any weight.
        """
        hidden = self._hidden
        availability = self._availability
        windows = None
        if availability is not None:
            windows = (times, availability.starts, availability.opens, availability.closes)
        seed = rng.integers(2**64, dtype=np.uint64)
        return _draw(
            users, n_each, hidden.indptr, hidden.indices, self._weights, self._keep, self._alias, windows, seed
        )


@kernel
def _alias_table(weights: Floats) -> tuple[Ints, Ints]:
    """Return the tables of Walker's alias method, which picks a cell uniformly, and then keeps it or takes its alias.

    The first holds each cell's probability of being kept, times 2 ** 32. The second holds [cell, alias] for each cell.
    """
    keep = weights * len(weights) / max(weights.sum(), 1e-300)
    alias = np.full(len(weights), np.argmax(weights))
    under = [cell for cell in range(len(keep)) if keep[cell] < 1]
    over = [cell for cell in range(len(keep)) if keep[cell] >= 1]
    while under and over:
        short = under.pop()
        donor = over[-1]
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
    """Draw by rejection sampling. `starts` and `hidden` are the users x items matrix of hidden items in CSR form."""
    drawn = np.empty(len(users) * n_each, np.int32)
    hidden_from = np.full(len(weights), -1, np.int32)  # for each item, the latest user who may not draw it
    # Proposals are made many at a time, so that none waits for the test of the last.
    bits = np.empty(_PROPOSALS, np.uint64)
    proposals = np.empty(_PROPOSALS, np.uint32)
    n_used = _PROPOSALS
    row = 0
    slot = 0
    n_rejected = 0
    while row < len(users):
        # Neighbouring rows of one user share the marking of that user's hidden items.
        user = users[row]
        while row < len(users) and users[row] == user:
            row += 1
        for index in range(starts[user], starts[user + 1]):
            hidden_from[np.uint32(hidden[np.uint32(index)])] = user

        while slot < row * n_each:
            if n_used == _PROPOSALS:
                seed = _propose(keep, alias, seed, bits, proposals)
                n_used = 0
            item = proposals[np.uint32(n_used)]
            n_used += 1
            if n_rejected == _MOST_REJECTIONS:
                uniform = (bits[n_used - 1] >> np.uint64(11)) / 2**53
                drawn[slot] = _draw_exactly(weights, hidden_from, user, windows, slot // n_each, uniform)
                is_accepted = True
            else:
                drawn[np.uint64(slot)] = item
                is_accepted = (hidden_from[item] != user) & _is_available(windows, slot // n_each, item)
            # This is arithmetic because a branch would often be mispredicted.
            slot += is_accepted
            n_rejected = (n_rejected + 1) * (1 - is_accepted)
    return drawn.reshape(len(users), n_each)


@kernel
def _propose(keep: Ints, alias: Ints, seed: np.uint64, bits: Ints, proposals: Ints) -> np.uint64:
    """Fill `bits` with random numbers and `proposals` with the items that they pick, and return the next seed.

    The generator is SplitMix64, because it vectorises and calls to numpy's generator do not.
    """
    for index in range(len(bits)):
        seed += np.uint64(0x9E3779B97F4A7C15)
        mixed = (seed ^ (seed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits[index] = mixed ^ (mixed >> np.uint64(31))
    for index in range(len(bits)):
        cell = (bits[index] >> np.uint64(32)) * np.uint64(len(keep)) >> np.uint64(32)
        takes_alias = np.uint32(bits[index]) >= keep[cell]
        proposals[index] = alias[cell, np.uint32(takes_alias)]
    return seed


@kernel
def _is_available(windows: Any, row: int, item: int) -> bool:
    """Return whether the item is available at the row's time. Where `windows` is None, the test is compiled away."""
    if windows is None:
        return True
    times, starts, opens, closes = windows
    window = starts[item]
    while window + 1 < starts[item + 1] and closes[window] < times[row]:
        window += 1
    return opens[window] <= times[row] <= closes[window]


@kernel
def _draw_exactly(weights: Floats, hidden_from: Ints, user: int, windows: Any, row: int, uniform: float) -> int:
    """Return the candidate that a uniform number picks from the cumulative weights, or NO_ITEM if there is none."""
    total = 0.0
    for item in range(len(weights)):
        total += weights[item] if hidden_from[item] != user and _is_available(windows, row, item) else 0.0
    remaining = uniform * total
    chosen = NO_ITEM
    for item in range(len(weights)):
        if hidden_from[item] != user and weights[item] > 0 and remaining >= 0 and _is_available(windows, row, item):
            remaining -= weights[item]
            chosen = item
    return chosen
