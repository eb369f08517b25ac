"""What the models with an items x items matrix of weights have in common: the items covered, and the solving."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

from simrec.core.arrays import Floats, Ints
from simrec.core.errors import InputError
from simrec.core.settings import Count, Positive
from simrec.core.sparse_product import sparse_product
from simrec.data import Events
from simrec.models.interface import ModelSettings

_MOST_ITEMS = 20_000
_HIGHEST_FLOAT32_CONDITION = 1e5  # up to this condition number, rounding moved ML-1M's scores by under 1e-4


class ItemWeightSettings(ModelSettings):
    """The keys of every model that solves for a weight between each pair of items."""

    top_items: Count | None = None
    """Only this many of the most popular items get weights, and the others score 0. By default all items get weights.
    At most 20,000 can."""
    l2: Positive
    """The ridge penalty on the item-to-item weights."""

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

    def float_type(self, largest_row_sum: float) -> type[np.floating[Any]]:
        """Return float32, which is twice as fast, unless the regression is too ill-conditioned for it.

        Args:
            largest_row_sum: An upper bound on the sum of a row of the Gram matrix, and so on its eigenvalues.
        """
        return np.float32 if largest_row_sum <= _HIGHEST_FLOAT32_CONDITION * self.l2 else np.float64

    def cholesky_factor(self, gram: Floats) -> Floats:
        """Overwrite a Gram matrix, of which only the upper triangle is read, and return the factor of gram + l2 x I.

        The factor is the lower triangle of the result, which is in LAPACK's order.
        """
        gram[np.diag_indices(len(gram))] += self.l2
        try:
            return linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)[0]
        except linalg.LinAlgError:
            raise InputError(
                f"{self.name} has no unique solution with l2: {self.l2:g}. Raise the model's l2."
            ) from None


@dataclass(frozen=True)
class ItemWeights:
    """A weight from each of some items to each other."""

    items: Ints
    weights: Floats
    """Row m, column n holds what `items[m]` adds to the score of `items[n]`."""

    def scores(self, histories: sparse.csr_array) -> Floats:
        """Return rows x items scores, for a matrix of the same shape that says how much each item counts in a row."""
        if len(self.items) == histories.shape[1]:
            return sparse_product(histories, self.weights)
        scores = np.zeros(histories.shape, np.float32)
        scores[:, self.items] = sparse_product(histories[:, self.items], self.weights)
        return scores
