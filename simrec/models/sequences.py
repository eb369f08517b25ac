"""Cutting the users' histories into batches of short sequences, from which a sequential model learns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simrec.core.arrays import Bools, Ints
from simrec.data import Events


class SequenceBatch(NamedTuple):
    """Some sequences of one user each. Both arrays are sequences x length, and a short row repeats its last event."""

    targets: Ints
    """The index of each event that is to be predicted. The event before it in the log is the same user's."""
    is_real: Bools
    """Whether an entry is more than padding."""


def sequence_batches(events: Events, length: int, batch_size: int, rng: np.random.Generator) -> Iterator[SequenceBatch]:
    """Yield an epoch's batches in random order. Every event but a user's first is a target in exactly one of them.

    Args:
        events: The log, as `Events.in_sequences` sorts it.
        length: The most targets in a sequence.
        batch_size: The number of sequences in a batch.
        rng: The source of the cuts and of the order.
    """
    starts, lengths = _cut(events, length, rng)
    # Sequences of like length share a batch, so that little of it is padding.
    order = np.lexsort((rng.random(len(starts)), -lengths))
    for first in rng.permutation(np.arange(0, len(order), batch_size)):
        chosen = order[first : first + batch_size]
        columns = np.arange(lengths[chosen].max())
        last_columns = lengths[chosen, None] - 1
        yield SequenceBatch(starts[chosen, None] + np.minimum(columns, last_columns), columns <= last_columns)


def _cut(events: Events, length: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Return the first target and the length of each sequence. A long history is cut at other places in each epoch."""
    positions = events.positions()
    is_long = events.user_counts() > length + 1
    shifts = np.where(is_long, rng.integers(length, size=events.n_users), 0)
    is_target = positions > 0
    is_start = is_target & ((positions == 1) | ((positions + shifts[events.users]) % length == 1 % length))
    sequence_of_target = np.cumsum(is_start)[is_target] - 1
    return np.flatnonzero(is_start), np.bincount(sequence_of_target)
