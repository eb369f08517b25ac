"""EASE, the linear model of Steck's "Embarrassingly Shallow Autoencoders for Sparse Data"."""

import numpy as np
from scipy import linalg, sparse

from simrec.core.arrays import Floats, blocks
from simrec.core.settings import Positive
from simrec.models.interface import Model, Training
from simrec.models.item_weights import ItemWeights, ItemWeightSettings
from simrec.ranking import Query


class EASESettings(ItemWeightSettings):
    """EASE predicts each item from all of the others by a ridge regression, which it solves in closed form.

    An item's score is the sum of its item-to-item weights over the user's items.
    """

    name: str = "ease"
    """The name by which a scenario chooses this model."""
    l2: Positive = 250.0
    """The ridge penalty on the item-to-item weights."""

    def least_bytes(self, n_users: int, n_items: int, n_events: int) -> float:
        # The items x items matrix is held as float64 and as float32.
        return 12 * self.n_weighted(n_items) ** 2

    def build(self) -> "EASE":
        return EASE(self)


class EASE(Model):
    """A model that multiplies a user's row of consumed items by an items x items matrix of weights."""

    scores_depend_on_user_alone = True

    def __init__(self, settings: EASESettings) -> None:
        self.settings = settings

    def fit(self, training: Training) -> None:
        weighted = self.settings.weighted_items(training.events)
        self._histories = training.events.pairs()
        self._weights = ItemWeights(weighted, _item_weights(self._histories[:, weighted], self.settings.l2))

    def update(self, training: Training, epochs: int) -> None:
        """Fit again, but keep scoring users from their events that have left the training window."""
        earlier = self._histories
        self.fit(training)
        earlier.resize(self._histories.shape)
        self._histories += earlier

    def score(self, query: Query) -> Floats:
        return self._weights.scores(self._histories[query.users].astype(np.float32))


def _item_weights(pairs: sparse.csr_array, l2: float) -> Floats:
    """Return the items x items regression weights, with a zero diagonal, for a users x items matrix of booleans."""
    n_items = pairs.shape[1]
    by_user = pairs.astype(np.float64)
    by_item = by_user.T.tocsr()
    gram = np.empty((n_items, n_items))
    for rows in blocks(n_items, n_items):
        gram[rows] = (by_item[rows] @ by_user).toarray()
    gram[np.diag_indices(n_items)] += l2
    weights = linalg.inv(gram.T, overwrite_a=True, check_finite=False)  # symmetric; transposed, it needs no copy
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    return np.ascontiguousarray(weights, dtype=np.float32)
