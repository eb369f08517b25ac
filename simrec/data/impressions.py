"""The lists that visits were shown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simrec.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Impressions:
    """A row for each visit."""

    users: Ints
    rounds: Ints
    lists: Ints
    """Visits x k item indices; -1 is an empty slot."""
    chances: Floats
    """Visits x k: the probability that the policy would show that item in that slot, or NaN where it is not known."""
    taken: Bools
    """Visits x k."""

    @classmethod
    def joined(cls, parts: Sequence[Impressions], k: int) -> Impressions:
        none = cls(np.zeros(0, "i4"), np.zeros(0, "i4"), *(np.zeros((0, k), kind) for kind in ("i4", "f4", "?")))
        return cls(*(np.concatenate([vars(part)[name] for part in (none, *parts)]) for name in vars(none)))

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, visits: Bools) -> Impressions:
        return Impressions(*(column[visits] for column in vars(self).values()))
