"""Prices that steer exposure. A price is subtracted from the score of every item of a **unit**, such as a provider."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, blocks, kernel
from simrec.ranking import best_columns, hits

_LARGE_GAP = 0.2  # of a target
_SMALL_GAP = 0.01  # of the slots
_FEW_UNITS = 30  # among more, some always stray by chance
_FASTER = 1.1  # a price's step grows by this while its exposure stays on one side of the target
_SLOWER = 0.6  # and shrinks by this when it crosses
_LONGEST_STEP = 3.5  # times the first
_COOLING = 0.94  # that limit shrinks by this in each step, as rare items would otherwise flood the lists by turns
_BISECTIONS = 8
_SAMPLED_ROWS = 500
_MOST_OF_ROOM = 0.98  # the last few lists would take any price
_REFILLS = 3


@dataclass(frozen=True)
class Market:
    """Some rows of scores whose lists should give each unit a share of the slots."""

    scores: Floats
    """Rows x items, with minus infinity for the items that are not candidates."""
    k: int
    members: sparse.csr_array
    """Items x units, which is 1 where the item belongs to the unit."""
    targets: Floats
    """Each unit's wanted share of the slots."""

    def lists(self, item_prices: Floats) -> Ints:
        """Return each row's k best items after these prices."""
        prices = item_prices.astype(np.float32)
        lists = np.empty((len(self.scores), self.k), np.int32)
        for rows in blocks(*self.scores.shape):
            lists[rows] = best_columns(self.scores[rows] - prices, self.k).items
        return lists

    def shares(self, item_prices: Floats) -> Floats:
        """Return each unit's share of the slots at these prices."""
        lists = self.lists(item_prices)
        listed = lists[lists != NO_ITEM]
        return np.bincount(listed, minlength=len(item_prices)) @ self.members / max(len(listed), 1)

    def gap(self, shares: Floats) -> float:
        """Return the sum, over the units, of how far these shares are from the targets."""
        return float(np.abs(shares - self.targets).sum())

    def misses(self, shares: Floats) -> bool:
        """Return whether these shares are far from the targets. Of a few units, each must be near its own."""
        gaps = np.abs(shares - self.targets)
        if len(gaps) <= _FEW_UNITS:
            return bool((gaps > np.maximum(_LARGE_GAP * self.targets, _SMALL_GAP)).any())
        return bool(gaps.sum() > _LARGE_GAP * self.targets.sum())

    def solve(self, prices: Floats, n_steps: int, first_step: float) -> Floats:
        """Return each unit's price, after some steps from `prices` toward those that meet the targets.

        Args:
            prices: Where to start.
            n_steps: How often to make the lists.
            first_step: The size of the first steps, as a multiple of the usual gap between listed and unlisted scores.
        """
        targets = self.reachable_targets()
        first = first_step * self._usual_gap()
        steps = np.full(len(prices), first)
        half_a_slot = 0.5 / (len(self.scores) * self.k)
        last_errors = np.zeros(len(prices))
        best_gap, best = np.inf, prices
        for number in range(n_steps):
            shares = self.shares(self.members @ prices)
            gap = np.abs(shares - targets).sum()
            if gap < best_gap:
                best_gap, best = gap, prices
            errors = np.log((shares + half_a_slot) / (targets + half_a_slot)).clip(-1, 1)
            errors *= np.abs(shares - targets) > half_a_slot
            steps *= np.select([errors * last_errors > 0, errors * last_errors < 0], [_FASTER, _SLOWER], 1)
            steps = np.minimum(steps, _LONGEST_STEP * first * _COOLING**number)
            prices = prices + steps * errors
            last_errors = np.where(errors != 0, errors, last_errors)
        return best

    def affordable_strength(self, item_prices: Floats, wanted: sparse.csr_array, budget: float) -> float:
        """Return the multiple of these prices, at most 1, that gives up no more than a budget of the hit rate."""

        def n_hits(strength: float) -> int:
            return int(hits(self.lists(strength * item_prices), wanted).any(axis=1).sum())

        least_hits = (1 - budget) * n_hits(0.0)
        if n_hits(1.0) >= least_hits:
            return 1.0
        low, high = 0.0, 1.0
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (middle, high) if n_hits(middle) >= least_hits else (low, middle)
        return low

    def reachable_targets(self) -> Floats:
        """Return the targets without what no price can give, as an item fills at most one slot of a list.

        Where the targets cover all slots, the other units share what that leaves over.
        """
        rows = self.scores[:: 1 + len(self.scores) // _SAMPLED_ROWS]
        rooms = _MOST_OF_ROOM * (rows > -np.inf).mean(axis=0) / self.k @ self.members
        targets = np.minimum(self.targets, rooms)
        if self.targets.sum() > _MOST_OF_ROOM:
            for _ in range(_REFILLS):
                is_free = targets < rooms
                left_over = self.targets.sum() - targets.sum()
                targets = np.minimum(targets * (1 + is_free * left_over / max(targets[is_free].sum(), 1e-30)), rooms)
        return targets

    def _usual_gap(self) -> float:
        """Return how far the middle of a list usually lies above the item that is three lists down."""
        best = best_columns(self.scores[:: 1 + len(self.scores) // _SAMPLED_ROWS], 3 * self.k).scores
        best = np.where(np.isfinite(best), best, np.nan)
        gaps = best[:, self.k // 2] - np.fmin.reduce(best, axis=1)
        return float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else 1.0


def standardised(scores: Floats) -> Floats:
    """Return float32 scores, each row divided by the standard deviation of its candidates' scores.

    A price then weighs alike on every user. EASE's scores, for one, grow with the length of a user's history.
    """
    return scores / _deviations(scores)[:, None]


@kernel
def _deviations(scores: Floats) -> Floats:
    """Return each row's standard deviation without its entries of minus infinity, or 1 if the others are all equal."""
    deviations = np.ones(len(scores), np.float32)
    for number, row in enumerate(scores):
        first = 0
        while first < len(row) - 1 and row[first] == -np.inf:
            first += 1
        origin = row[first]  # so that a large mean does not swamp the variance
        count = total = squares = 0.0
        for score in row:
            is_candidate = score > -np.inf
            gap = np.float64(score - origin) if is_candidate else 0.0
            count += is_candidate
            total += gap
            squares += gap * gap
        if squares > 0:
            deviations[number] = np.sqrt(squares / count - (total / count) ** 2)
    return deviations


def can_be_listed(scores: Floats) -> Bools:
    """Return which items are a candidate of any row."""
    return scores.max(axis=0, initial=-np.inf) > -np.inf
