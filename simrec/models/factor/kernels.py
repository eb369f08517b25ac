"""The compiled steps of training that all factor models use.

Those that take most of an epoch come from intrinsics.py, where they are written as vector instructions.
"""

import numpy as np

from simrec.core.arrays import Floats, Ints, kernel
from simrec.models.factor.intrinsics import adam, add_pair_gradients, pair_scores

__all__ = ["adam", "add_pair_gradients", "add_rows", "pair_scores", "shuffle_into_batches"]


@kernel
def add_rows(table: Floats, rows: Ints, values: Floats, weight: float) -> None:
    """Add weight x values[n] to table[rows[n]] for each n. Rows may repeat."""
    scale = np.float32(weight)
    for index in range(len(rows)):
        row = np.uint64(rows[index])  # unsigned, so that numba does not check for a negative index
        for column in range(table.shape[1]):
            table[row, column] += scale * values[index, column]


@kernel
def shuffle_into_batches(
    users: Ints, positives: Ints, negatives: Ints, uniforms: Floats, batch_size: int
) -> tuple[Ints, Ints]:
    """Put each event in a random batch. Within a batch events keep their order, so sorted users are read in order.

    Args:
        users: The user of each event.
        positives: The consumed item of each event.
        negatives: An events x negatives array of items.
        uniforms: A uniform random number for each event.
        batch_size: The number of events in every batch but the last.

    Returns:
        The users, and an events x (1 + negatives) array of items, with the batches laid end to end.
    """
    batched_users = np.empty_like(users)
    batched_items = np.empty((len(users), 1 + negatives.shape[1]), np.int32)
    next_free = np.arange(0, len(users), batch_size)
    batches = np.empty(len(users), np.uint32)
    for start in next_free:
        batches[start : start + batch_size] = start // batch_size
    for event in range(len(users)):  # Fisher and Yates's shuffle; numpy's is several times slower
        other = np.uint64(uniforms[event] * (event + 1))
        batches[event], batches[other] = batches[other], batches[event]
    for event, batch in enumerate(batches):
        place = np.uint64(next_free[batch])
        next_free[batch] += 1
        batched_users[place] = users[event]
        batched_items[place, 0] = positives[event]
        for slot in range(negatives.shape[1]):
            batched_items[place, 1 + slot] = negatives[event, slot]
    return batched_users, batched_items
