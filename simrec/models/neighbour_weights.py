"""Rough item-to-item weights for the long tail of a catalogue that is too large to solve for.

The weight from one item to another is the share that the other has of the events near the first. The ridge penalty
shrinks it, as it would in the regression. This leaves out only how the items of one history overlap in what they say.
"""

import numpy as np
from scipy import sparse

from simrec.core.arrays import Bools, Floats, Ints, kernel
from simrec.data import Events

_MOST_NEIGHBOURS = 100


def neighbour_weights(
    sequences: Events, solved: Ints, nearness: Floats, looks_back: bool, l2: float
) -> sparse.csr_array:
    """Return items x items: each item's largest weights to other items. Two solved items have none between them.

    Args:
        sequences: The events, user by user and oldest first.
        solved: The items that have exact weights between them.
        nearness: How much a user's next event counts as near, the one after it, and so on.
        looks_back: Whether earlier events count as later ones do.
        l2: The ridge penalty.
    """
    is_solved = np.isin(np.arange(sequences.n_items), solved)
    by_item, starts = sequences.index_by_item()
    neighbours, weights = _largest(
        sequences.users, sequences.items, by_item, starts, is_solved, nearness, looks_back, l2
    )
    rows, places = np.nonzero(weights)
    return sparse.csr_array((weights[rows, places], (rows, neighbours[rows, places])), shape=(sequences.n_items,) * 2)


@kernel
def _largest(
    users: Ints,
    items: Ints,
    by_item: Ints,
    starts: Ints,
    is_solved: Bools,
    nearness: Floats,
    looks_back: bool,
    l2: float,
) -> tuple[Ints, Floats]:
    """Return two arrays with a row for each item: its neighbours, and their weights, which are 0 in unused places."""
    neighbours = np.zeros((len(is_solved), _MOST_NEIGHBOURS), np.int32)
    weights = np.zeros(neighbours.shape, np.float32)
    counts = np.zeros(len(is_solved))
    found = np.empty(len(is_solved) + 1, np.int32)
    for item in range(len(is_solved)):
        n_found = 0
        total = 0.0
        for event in by_item[starts[item] : starts[item + 1]]:
            for direction in range(1, -2 if looks_back else 0, -2):
                for distance, weight in enumerate(nearness):
                    near = event + direction * (distance + 1)
                    if not 0 <= near < len(users) or users[near] != users[event] or weight == 0:
                        break
                    total += weight
                    other = items[near]
                    if not (is_solved[item] and is_solved[other]):
                        found[n_found] = other
                        n_found += counts[other] == 0
                        counts[other] += weight
        others = found[:n_found]
        for place, other in enumerate(others[np.argsort(-counts[others], kind="mergesort")[:_MOST_NEIGHBOURS]]):
            neighbours[item, place] = other
            weights[item, place] = counts[other] / (total + l2)
        counts[others] = 0
    return neighbours, weights
