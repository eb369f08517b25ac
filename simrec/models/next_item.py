"""A sequential model that is solved in closed form.

Park et al. describe a related one in "Temporal Linear Item-Item Model for Sequential Recommendation".
"""

import numpy as np
from scipy import linalg, sparse

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.core.settings import Count, Positive, Share
from simrec.data import Events
from simrec.models.interface import Model, Training
from simrec.models.item_weights import ItemWeights, ItemWeightSettings
from simrec.models.neighbour_weights import neighbour_weights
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
        # Two items x items matrices are held, at best as float32.
        return 8 * self.n_solved(n_items) ** 2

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
        sequences = events.in_sequences()
        solved = self.settings.solved_items(events)
        places = np.full(events.n_items, NO_ITEM, np.int32)
        places[solved] = np.arange(len(solved))
        gram, targets = self._normal_equations(sequences, places, len(solved))
        factor = self.settings.cholesky_factor(gram)
        # Transposed, the targets are in the order that LAPACK overwrites without a copy.
        weights = linalg.cho_solve((factor, True), targets.T, overwrite_b=True, check_finite=False)
        del gram, factor  # to make room for the copy below
        estimated = None
        if len(solved) < events.n_items:
            # A history counts for the sum of the decays in all, so each of its items stands for a part of it.
            length = self._decays.sum()
            shares = neighbour_weights(sequences, solved, self._decays, looks_back=False, l2=self.settings.l2 / length)
            estimated = shares / np.float32(length)
        self._weights = ItemWeights(solved, np.ascontiguousarray(weights, np.float32), estimated)
        self._n_items = events.n_items

    def score(self, query: Query) -> Floats:
        latest = query.recent_events(len(self._decays)).items
        # Within a round, a user may consume an item that arrived after the training.
        rows, ages = np.nonzero((latest != NO_ITEM) & (latest < self._n_items))
        entries = (self._decays[ages].astype(np.float32), (rows, latest[rows, ages]))
        return self._weights.scores(sparse.csr_array(entries, shape=(len(query), self._n_items)))

    def _normal_equations(self, sequences: Events, places: Ints, size: int) -> tuple[Floats, Floats]:
        """Return X'X and Y'X. Each event is a row, which holds the decayed earlier items in X and its own item in Y.

        Args:
            sequences: The events, user by user and oldest first.
            places: Each item's row in the results, or `NO_ITEM` if it is not solved for.
            size: The number of items that are solved for.
        """
        items = places[sequences.items]
        n_earlier = sequences.positions()
        n_later = sequences.user_counts()[sequences.users] - n_earlier - 1
        by_item = np.argsort(items, kind="stable")
        starts = np.searchsorted(items[by_item], np.arange(size + 1))
        float_type = self.settings.float_type(np.diff(starts).max() * self._decays.sum() ** 2)
        gram = np.empty((size, size), float_type)
        targets = np.empty((size, size), float_type)
        _fill_equations(items, n_earlier, n_later, by_item, starts, self._decays, gram, targets)
        return gram, targets


@kernel
def _fill_equations(
    items: Ints,
    n_earlier: Ints,
    n_later: Ints,
    by_item: Ints,
    starts: Ints,
    decays: Floats,
    gram: Floats,
    targets: Floats,
) -> None:
    """Fill X'X and Y'X, one item's row at a time.

    Two events that are `lag` apart meet in X once for each later event whose history holds both. As the decays are
    powers, those meetings add up to decays[lag] x a sum of squared decays, so no row of X needs to be made.

    Args:
        items: The item of each event, user by user and oldest first, or `NO_ITEM`.
        n_earlier: For each event, how many of its user's events come before it.
        n_later: For each event, how many of its user's events come after it.
        by_item: The events' indices, sorted by item.
        starts: Where each item's events begin in `by_item`, and where the last item's end.
        decays: How much the latest item counts, the one before it, and so on.
        gram: The items x items array for X'X.
        targets: The items x items array for Y'X.
    """
    history = len(decays)
    sums_of_squares = np.zeros(history + 1)
    for age in range(history):  # np.cumsum would take seconds to compile
        sums_of_squares[age + 1] = sums_of_squares[age] + decays[age] * decays[age]
    for item in range(len(gram)):
        # Sums are made in float64. NO_ITEM is -1, so the spare last entry takes what is not wanted.
        gram_row = np.zeros(len(gram) + 1)
        target_row = np.zeros(len(gram) + 1)
        for event in by_item[starts[item] : starts[item + 1]]:
            for age in range(min(n_earlier[event], history)):
                target_row[items[event - 1 - age]] += decays[age]
            for other in range(event - min(n_earlier[event], history - 1), event + min(n_later[event] + 1, history)):
                lag = abs(other - event)
                n_meetings = min(n_later[event] - max(other - event, 0), history - lag)
                gram_row[items[other]] += decays[lag] * sums_of_squares[n_meetings]
        for column in range(len(gram)):
            gram[item, column] = gram_row[column]
            targets[item, column] = target_row[column]
