"""A named random stream for each decision."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np

DEFAULT_SEED = 1


@dataclass(frozen=True)
class Streams:
    """Streams are never keyed by arm, worker or order of execution, so arms share their luck."""

    seed: int
    replicate: int = 0

    def get(self, purpose: str, round_number: int = 0) -> np.random.Generator:
        key = (self.replicate, crc32(purpose.encode()), round_number)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
