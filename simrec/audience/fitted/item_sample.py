"""A sample of a large catalogue, which stands in for all items while tastes are fitted.

An event's probability has a sum over all items below the line. The sample estimates that sum without bias, as each item
in it counts for 1 / the probability that it was drawn.
"""

from typing import NamedTuple

import numpy as np

from simrec.core.arrays import Floats, Ints

MOST_ITEMS_WITHOUT_SAMPLING = 5000
_DRAWN_ITEMS = 2000  # at most, on average


class ItemSample(NamedTuple):
    """Some items, in rising order, and the log of how many each stands for."""

    items: Ints
    log_weights: Floats


class ItemSampler:
    """This draws items in proportion to their popularity, so the hits are always in a sample."""

    def __init__(self, counts: Ints) -> None:
        """`counts` has each item's number of events."""
        self.takes_all = len(counts) <= MOST_ITEMS_WITHOUT_SAMPLING
        self._probabilities = np.minimum(_DRAWN_ITEMS * (counts + 1) / (counts + 1).sum(), 1).astype(np.float32)

    def draw(self, certain: Ints, rng: np.random.Generator) -> ItemSample:
        """Return a sample that holds the `certain` items, each of which stands only for itself."""
        n_items = len(self._probabilities)
        if self.takes_all:
            return ItemSample(np.arange(n_items), np.zeros(n_items, np.float32))
        probabilities = self._probabilities.copy()
        probabilities[certain] = 1
        items = np.flatnonzero(rng.random(n_items, np.float32) < probabilities)
        return ItemSample(items, -np.log(probabilities[items]))
