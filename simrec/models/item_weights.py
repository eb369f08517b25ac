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
_TOP_OF_LARGE_CATALOGUE = 10_000
_HIGHEST_FLOAT32_CONDITION = 1e5  # up to this condition number, rounding moved ML-1M's scores by under 1e-4


class ItemWeightSettings(ModelSettings):
    """The keys of every model that solves for a weight between each pair of items."""

    top_items: Count | None = None
    """The weights between this many of the most popular items are solved for, and at most 20,000 can be. Any other
    weight is estimated from how often the two items occur together. By default all items are solved for, or the top
    10,000 if there are over 20,000."""
    l2: Positive
    """The ridge penalty on the item-to-item weights."""

    def n_solved(self, n_items: int) -> int:
        """Return for how many items of such a catalogue the weights are solved, or else the most that can be."""
        by_default = n_items if n_items <= _MOST_ITEMS else _TOP_OF_LARGE_CATALOGUE
        return min(n_items, self.top_items or by_default, _MOST_ITEMS)

    def solved_items(self, events: Events) -> Ints:
        """Return the items whose weights are solved for, in rising order."""
        if min(events.n_items, self.top_items or 0) > _MOST_ITEMS:
            raise InputError(
                f"{self.name} inverts an items x items matrix, which can have at most {_MOST_ITEMS:,} items. "
                "Lower the model's top_items, or leave it out."
            )
        return np.sort(events.most_popular(self.n_solved(events.n_items)))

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
    """A weight from each item to each other."""

    solved_items: Ints
    solved: Floats
    """Row m, column n holds what `solved_items[m]` adds to the score of `solved_items[n]`."""
    estimated: sparse.csr_array | None
    """Items x items: all other weights, if there are any."""

    def scores(self, histories: sparse.csr_array) -> Floats:
        """Return rows x items scores, for a matrix of the same shape that says how much each item counts in a row."""
        if self.estimated is None:
            return sparse_product(histories, self.solved)
        scores = (histories @ self.estimated).toarray()
        scores[:, self.solved_items] += sparse_product(histories[:, self.solved_items], self.solved)
        return scores
