"""A named random stream for each decision."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np

DEFAULT_SEED = 1


@dataclass(frozen=True)
class Streams:
    """The random generators of one replicate.

    They are never keyed by arm, worker or order of execution, so all arms get the same random numbers.
    """

    seed: int
    replicate: int = 0

    def get(self, purpose: str, round_number: int = 0) -> np.random.Generator:
        """Return a new generator, whose numbers depend only on the seed, replicate, purpose and round."""
        key = (self.replicate, crc32(purpose.encode()), round_number)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
