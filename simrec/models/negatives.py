"""Drawing items that a user has not consumed."""

import numpy as np

from simrec.base.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.ranking import Candidates

_TRIES = 32  # rejected draws before the exact, slower way takes over


class NegativeSampler:
    """Independent draws among each user's candidates, in proportion to the items' weights."""

    def __init__(self, candidates: Candidates, weights: Floats | Ints) -> None:
        self._hidden = candidates.hidden
        self._weights = np.asarray(weights, dtype=np.float64)
        self._keep, self._alias = _alias_table(self._weights)

    def draw(self, users: Ints, n_each: int, rng: np.random.Generator) -> Ints:
        """len(users) x n_each items; NO_ITEM where no candidate has weight. Fastest with users in order."""
        hidden = self._hidden
        return _draw(users, n_each, hidden.indptr, hidden.indices, self._weights, self._keep, self._alias, rng)


@kernel
def _alias_table(weights: Floats) -> tuple[Floats, Ints]:
    """Walker's method: pick a cell evenly, then keep it or take its alias."""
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
    return keep, alias


@kernel
def _draw(
    users: Ints,
    n_each: int,
    starts: Ints,
    hidden: Ints,
    weights: Floats,
    keep: Floats,
    alias: Ints,
    rng: np.random.Generator,
) -> Ints:
    drawn = np.empty((len(users), n_each), np.int32)
    hidden_from = np.full(len(weights), -1, np.int32)
    for row, user in enumerate(users):
        if row == 0 or user != users[row - 1]:
            for index in range(starts[user], starts[user + 1]):
                hidden_from[hidden[index]] = user
        for slot in range(n_each):
            for _ in range(_TRIES):
                position = rng.random() * len(weights)
                cell = int(position)
                # Arithmetic, because a branch here would be mispredicted half of the time.
                item = cell + (position - cell >= keep[cell]) * (alias[cell] - cell)
                if hidden_from[item] != user:
                    break
            else:
                item = _draw_exactly(weights, hidden_from, user, rng.random())
            drawn[row, slot] = item
    return drawn


@kernel
def _draw_exactly(weights: Floats, hidden_from: Ints, user: int, uniform: float) -> int:
    total = 0.0
    for item in range(len(weights)):
        total += weights[item] if hidden_from[item] != user else 0.0
    remaining, chosen = uniform * total, NO_ITEM
    for item in range(len(weights)):
        if hidden_from[item] != user and weights[item] > 0 and remaining >= 0:
            remaining -= weights[item]
            chosen = item
    return chosen
