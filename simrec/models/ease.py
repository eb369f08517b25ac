"""EASE, the linear model of Steck's "Embarrassingly Shallow Autoencoders for Sparse Data"."""

import numpy as np
from scipy import linalg, sparse

from simrec.core.arrays import Floats, Ints, kernel
from simrec.core.settings import Positive
from simrec.data import Events
from simrec.models.interface import Model, Training
from simrec.models.item_weights import ItemWeights, ItemWeightSettings
from simrec.models.neighbour_weights import neighbour_weights
from simrec.ranking import Query

_TILE = 64  # rows and columns; a tile and its mirror image stay in the cache


class EASESettings(ItemWeightSettings):
    """EASE predicts each item from all of the others by a ridge regression, which it solves in closed form.

    An item's score is the sum of its item-to-item weights over the user's items.
    """

    name: str = "ease"
    """The name by which a scenario chooses this model."""
    l2: Positive = 250.0
    """The ridge penalty on the item-to-item weights."""

    def least_bytes(self, n_users: int, n_items: int, n_events: int) -> float:
        # The items x items matrix is inverted in place, at best as float32.
        return 4 * self.n_solved(n_items) ** 2

    def build(self) -> "EASE":
        return EASE(self)


class EASE(Model):
    """A model that multiplies a user's row of consumed items by an items x items matrix of weights."""

    scores_depend_on_user_alone = True

    def __init__(self, settings: EASESettings) -> None:
        self.settings = settings

    def fit(self, training: Training) -> None:
        events = training.events
        solved = self.settings.solved_items(events)
        self._histories = events.pairs()
        estimated = None
        if len(solved) < events.n_items:
            users, items = self._histories.nonzero()
            pairs = Events(users, items, events.n_users, events.n_items)
            whole_history = np.ones(pairs.user_counts().max())
            estimated = neighbour_weights(pairs, solved, whole_history, looks_back=True, l2=self.settings.l2)
        self._weights = ItemWeights(solved, _item_weights(self._histories[:, solved], self.settings), estimated)

    def update(self, training: Training, epochs: int) -> None:
        """Fit again, but keep scoring users from their events that have left the training window."""
        earlier = self._histories
        self.fit(training)
        earlier.resize(self._histories.shape)
        self._histories += earlier

    def score(self, query: Query) -> Floats:
        return self._weights.scores(self._histories[query.users])


def _item_weights(pairs: sparse.csr_array, settings: EASESettings) -> Floats:
    """Return the items x items regression weights, with a zero diagonal, for a users x items matrix of booleans."""
    n_items = pairs.shape[1]
    pairs.sort_indices()
    by_item = pairs.T.tocsr()
    row_sums = by_item @ np.diff(pairs.indptr).astype(np.float64)
    gram = np.zeros((n_items, n_items), settings.float_type(row_sums.max()))
    _count_pairs(pairs.indptr, pairs.indices, by_item.indptr, by_item.indices, gram)
    factor = settings.cholesky_factor(gram)
    inverse, _ = linalg.get_lapack_funcs("potri", (factor,))(factor, lower=True, overwrite_c=True)
    weights = inverse.T
    _inverse_to_weights(weights, -1 / weights.diagonal())
    np.fill_diagonal(weights, 0)
    return weights.astype(np.float32, copy=False)


@kernel
def _count_pairs(user_starts: Ints, items: Ints, item_starts: Ints, users: Ints, gram: Floats) -> None:
    """Fill the upper triangle of `gram` with the number of users who have both items.

    The log is given twice in CSR form: as the sorted items of each user, and as the users of each item.
    """
    next_entry = user_starts[:-1].copy()  # where the present item is among each user's items
    counts = np.zeros(len(gram), np.int32)
    for item in range(len(gram)):
        for user in users[item_starts[item] : item_starts[item + 1]]:
            for entry in range(np.uint64(next_entry[user]), np.uint64(user_starts[user + 1])):
                counts[np.uint64(items[entry])] += 1
            next_entry[user] += 1
        for other in range(item, len(gram)):
            gram[item, other] = counts[other]
            counts[other] = 0


@kernel
def _inverse_to_weights(matrix: Floats, scales: Floats) -> None:
    """From the upper triangle of a symmetric P, write P[i, j] * scales[j] on both sides of the diagonal."""
    size = len(matrix)
    for top in range(0, size, _TILE):
        for left in range(top, size, _TILE):
            for row in range(top, min(top + _TILE, size)):
                for column in range(max(left, row + 1), min(left + _TILE, size)):
                    matrix[column, row] = matrix[row, column] * scales[row]
                    matrix[row, column] *= scales[column]
