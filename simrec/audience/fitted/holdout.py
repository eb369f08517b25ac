"""The events on which a model of tastes is tuned, and which its first fit therefore leaves out."""

import numpy as np

from simrec.core.arrays import Bools

_HELD_OUT_SHARE = 0.1


def draw_held_out(n_events: int, rng: np.random.Generator) -> Bools:
    """Return a mask that selects a random tenth of the events, and at least one."""
    return rng.permutation(n_events) < max(1, _HELD_OUT_SHARE * n_events)
