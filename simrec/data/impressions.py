"""The record of which recommendation lists were shown, and what was taken from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simrec.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Impressions:
    """The lists that were shown, with a row for each visit. A list has k slots."""

    users: Ints
    """The user who made each visit."""
    rounds: Ints
    """The round in which each visit took place."""
    lists: Ints
    """The item in each slot, of shape (visits, k). An empty slot has -1."""
    chances: Floats
    """The propensities, of shape (visits, k): the probability that the policy would show that item in that slot, or NaN
    where it is not known.
    """
    taken: Bools
    """Whether the item in each slot was consumed, of shape (visits, k)."""

    @classmethod
    def joined(cls, parts: Sequence[Impressions], k: int) -> Impressions:
        """Return the visits of all parts, in order. There may be no parts, so the lists' length `k` is given."""
        empty = cls(
            np.zeros(0, np.int32),
            np.zeros(0, np.int32),
            np.zeros((0, k), np.int32),
            np.zeros((0, k), np.float32),
            np.zeros((0, k), bool),
        )
        columns = {name: np.concatenate([getattr(part, name) for part in (empty, *parts)]) for name in vars(empty)}
        return cls(**columns)

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, visits: Bools) -> Impressions:
        return Impressions(*(column[visits] for column in vars(self).values()))
