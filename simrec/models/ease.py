"""Steck's EASE: each item is a ridge regression on all of the others, solved in closed form."""

import numpy as np
from scipy import linalg, sparse

from simrec.core.arrays import Floats, blocks
from simrec.core.errors import InputError
from simrec.core.settings import Positive
from simrec.models.interface import Model, ModelSettings, Training
from simrec.ranking import Query

_MOST_ITEMS = 20_000


class EASESettings(ModelSettings):
    name: str = "ease"
    l2: Positive = 250.0

    def least_bytes(self, n_users: int, n_items: int, n_events: int) -> float:
        return 12 * min(n_items, _MOST_ITEMS) ** 2

    def build(self) -> "EASE":
        return EASE(self)


class EASE(Model):
    scores_depend_on_user_alone = True

    def __init__(self, settings: EASESettings) -> None:
        self.settings = settings

    def fit(self, training: Training) -> None:
        if (n_items := training.events.n_items) > _MOST_ITEMS:
            raise InputError(
                f"ease inverts an items x items matrix, and takes at most {_MOST_ITEMS:,} items; the log has "
                f"{n_items:,}. Set data.top_items, or choose another model."
            )
        self._histories = training.events.pairs()
        self._weights = _item_weights(self._histories, self.settings.l2)

    def update(self, training: Training, epochs: int) -> None:
        """A user whose events have left the training window is still scored from them."""
        earlier = self._histories
        self.fit(training)
        earlier.resize(self._histories.shape)
        self._histories += earlier

    def score(self, query: Query) -> Floats:
        return self._histories[query.users].astype(np.float32) @ self._weights


def _item_weights(pairs: sparse.csr_array, l2: float) -> Floats:
    by_user, n_items = pairs.astype(np.float64), pairs.shape[1]
    by_item = by_user.T.tocsr()
    gram = np.empty((n_items, n_items))
    for rows in blocks(n_items, n_items):
        gram[rows] = (by_item[rows] @ by_user).toarray()
    gram[np.diag_indices(n_items)] += l2
    weights = linalg.inv(gram.T, overwrite_a=True, check_finite=False)  # symmetric; transposed, it needs no copy
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    return np.ascontiguousarray(weights, dtype=np.float32)
