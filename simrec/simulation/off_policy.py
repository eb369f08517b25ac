"""Off-policy estimates: what another policy's lists would have yielded, judged from the lists that were shown.

IPS, or inverse propensity scoring, weighs each taken slot by how much likelier the other policy is to show the same.
SNIPS is its self-normalised form.
"""

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.data import Impressions
from simrec.metrics import ratio
from simrec.scenario import LEAST_SUPPORT

# An estimate needs an effective sample of slots in which, at the log's own rate, this many items would be taken.
_LEAST_TAKES = 10


class Estimator:
    """An estimator sums over a round's visits, and gives the estimates for one other policy.

    Each slot is weighed on its own, which is unbiased if clicks are independent.
    """

    def __init__(self, n_visits: int, k: int) -> None:
        self._n_visits = n_visits
        # These three have an entry for each rank.
        self._weighted_takes = np.zeros(k)
        self._weights = np.zeros(k)
        self._n_filled = np.zeros(k)
        self._squared_weights = 0.0
        self._n_shown = 0
        self._n_taken = 0
        self._n_supported = 0
        self._n_truly_taken = 0

    def add_shown(self, shown: Impressions, propensities: Floats) -> None:
        """Add lists that were shown, with the other policy's probability of showing the same item in each slot."""
        weights = np.divide(propensities, shown.chances, out=np.zeros(propensities.shape), where=shown.chances > 0)
        self._weighted_takes += (weights * shown.taken).sum(axis=0)
        self._weights += weights.sum(axis=0)
        self._squared_weights += float(np.square(weights).sum())
        self._n_shown += int((shown.lists != NO_ITEM).sum())
        self._n_taken += int(shown.taken.sum())

    def add_wanted(self, lists: Ints, logged_propensities: Floats, n_taken: int) -> None:
        """Add the other policy's own lists, their probabilities under the serving one, and how many items are taken.

        A slot has no support if it would not be shown once in the round, even if all visits were this one.
        """
        self._n_filled += (lists != NO_ITEM).sum(axis=0)
        self._n_supported += int((logged_propensities * self._n_visits >= 1).sum())
        self._n_truly_taken += n_taken

    def result(self) -> dict[str, float]:
        """Return the support, both estimates and the truth, in items taken from the list per visit.

        Without support, or with too little data, the estimates are NaN.
        """
        support = ratio(self._n_supported, self._n_filled.sum())
        effective_slots = ratio(self._weights.sum() ** 2, self._squared_weights)
        has_enough_data = effective_slots * ratio(self._n_taken, self._n_shown) >= _LEAST_TAKES
        ips = snips = np.nan
        if support >= LEAST_SUPPORT and has_enough_data and self._weights[self._n_filled > 0].all():
            ips = self._weighted_takes.sum() / self._n_visits
            take_rates = self._weighted_takes / np.maximum(self._weights, 1e-300)
            snips = float(take_rates @ self._n_filled) / self._n_visits
        return {"support": support, "ips": ips, "snips": snips, "truth": ratio(self._n_truly_taken, self._n_visits)}
