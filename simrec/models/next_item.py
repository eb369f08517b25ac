"""A sequential model that is solved in closed form.

Park et al. describe a related one in "Temporal Linear Item-Item Model for Sequential Recommendation".
"""

import numpy as np
from scipy import linalg, sparse

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.core.settings import Count, Positive, Share
from simrec.models.interface import Model, Training
from simrec.models.item_weights import ItemWeights, ItemWeightSettings
from simrec.ranking import Query


class NextItemSettings(ItemWeightSettings):
    """The next-item model predicts what a user takes next from their latest items, by a ridge regression.

    The latest item counts fully, and each earlier one counts less. A list follows what the user has just consumed, even
    within a round, so a newcomer gets the fallback only until their first event.
    """

    name: str = "next-item"
    """The name by which a scenario chooses this model."""
    history: Count = 20
    """This many of the user's latest items count."""
    decay: Share = 0.8
    """Each item counts this many times as much as the one after it."""
    l2: Positive = 300.0
    """The ridge penalty on the item-to-item weights."""

    def least_bytes(self, n_users: int, n_items: int, n_events: int) -> float:
        # Two items x items matrices are held as float64.
        return 16 * self.n_weighted(n_items) ** 2

    def build(self) -> "NextItem":
        return NextItem(self)


class NextItem(Model):
    """A model that multiplies the decayed sum of a user's latest items by an items x items matrix of weights."""

    serves_newcomers = True

    def __init__(self, settings: NextItemSettings) -> None:
        self.settings = settings
        self._decays = settings.decay ** np.arange(settings.history)

    def fit(self, training: Training) -> None:
        events = training.events
        weighted = self.settings.weighted_items(events)
        places = np.full(events.n_items, NO_ITEM, np.int32)
        places[weighted] = np.arange(len(weighted))
        sequences = events.in_sequences()
        gram, targets = _normal_equations(places[sequences.items], sequences.positions(), self._decays, len(weighted))
        gram[np.diag_indices(len(weighted))] += self.settings.l2
        # Transposed, both are in the order that LAPACK overwrites without a copy.
        weights = linalg.solve(gram.T, targets.T, assume_a="pos", overwrite_a=True, overwrite_b=True)
        self._weights = ItemWeights(weighted, np.ascontiguousarray(weights, np.float32))
        self._n_items = events.n_items

    def score(self, query: Query) -> Floats:
        latest = query.recent_events(len(self._decays)).items
        # Within a round, a user may consume an item that arrived after the training.
        rows, ages = np.nonzero((latest != NO_ITEM) & (latest < self._n_items))
        entries = (self._decays[ages].astype(np.float32), (rows, latest[rows, ages]))
        return self._weights.scores(sparse.csr_array(entries, shape=(len(query), self._n_items)))


@kernel
def _normal_equations(items: Ints, n_earlier: Ints, decays: Floats, n_items: int) -> tuple[Floats, Floats]:
    """Return X'X and Y'X. Each event is a row, which holds the decayed earlier items in X and its own item in Y.

    Args:
        items: The item of each event, user by user and oldest first. It is `NO_ITEM` if the item gets no weights.
        n_earlier: For each event, how many of its user's events come before it.
        decays: How much the latest item counts, the one before it, and so on.
        n_items: The number of items that get weights.
    """
    gram = np.zeros((n_items, n_items))
    targets = np.zeros((n_items, n_items))
    for event, item in enumerate(items):
        n_known = min(n_earlier[event], len(decays))
        for age in range(n_known):
            earlier = items[event - 1 - age]
            if earlier == NO_ITEM:
                continue
            if item != NO_ITEM:
                targets[item, earlier] += decays[age]
            for other_age in range(n_known):
                other = items[event - 1 - other_age]
                if other != NO_ITEM:
                    gram[earlier, other] += decays[age] * decays[other_age]
    return gram, targets
