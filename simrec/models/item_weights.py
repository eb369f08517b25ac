"""What the models with an items x items matrix of weights have in common: which items that matrix covers."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from simrec.core.arrays import Floats, Ints
from simrec.core.errors import InputError
from simrec.core.settings import Count
from simrec.data import Events
from simrec.models.interface import ModelSettings

_MOST_ITEMS = 20_000


class ItemWeightSettings(ModelSettings):
    """The keys of every model that solves for a weight between each pair of items."""

    top_items: Count | None = None
    """Only this many of the most popular items get weights, and the others score 0. By default all items get weights.
    At most 20,000 can."""

    def n_weighted(self, n_items: int) -> int:
        """Return how many items of such a catalogue get weights, or else the most that can."""
        return min(n_items, self.top_items or n_items, _MOST_ITEMS)

    def weighted_items(self, events: Events) -> Ints:
        """Return the items that get weights, in rising order."""
        n_items = min(events.n_items, self.top_items or events.n_items)
        if n_items > _MOST_ITEMS:
            raise InputError(
                f"{self.name} inverts an items x items matrix, and takes at most {_MOST_ITEMS:,} items; the log has "
                f"{events.n_items:,}. Set the model's top_items or data.top_items, or choose another model."
            )
        return np.sort(np.argsort(-events.item_counts(), kind="stable")[:n_items])


@dataclass(frozen=True)
class ItemWeights:
    """A weight from each of some items to each other."""

    items: Ints
    weights: Floats
    """Row m, column n holds what `items[m]` adds to the score of `items[n]`."""

    def scores(self, histories: sparse.csr_array) -> Floats:
        """Return rows x items scores, for a matrix of the same shape that says how much each item counts in a row."""
        if len(self.items) == histories.shape[1]:
            return histories @ self.weights
        scores = np.zeros(histories.shape, np.float32)
        scores[:, self.items] = histories[:, self.items] @ self.weights
        return scores
