"""IPS and SNIPS: what another policy's lists would have yielded, judged from the lists that were shown."""

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.data import Impressions
from simrec.metrics import LEAST_SUPPORT, ratio

_LEAST_TAKES = 10  # that the effective sample of slots would yield, at the log's own rate


class Estimator:
    """Sums over a round's visits. Each slot is weighed on its own, which is unbiased where clicks are independent."""

    def __init__(self, n_visits: int, k: int) -> None:
        self._n_visits = n_visits
        self._weighted_takes, self._weights, self._filled = np.zeros(k), np.zeros(k), np.zeros(k)
        self._squared_weights, self._n_shown, self._n_taken = 0.0, 0, 0
        self._n_supported, self._true_takes = 0, 0

    def add_shown(self, shown: Impressions, chances: Floats) -> None:
        """`chances` are the other policy's, of showing the same."""
        weights = np.divide(chances, shown.chances, out=np.zeros(chances.shape), where=shown.chances > 0)
        self._weighted_takes += (weights * shown.taken).sum(axis=0)
        self._weights += weights.sum(axis=0)
        self._squared_weights += float(np.square(weights).sum())
        self._n_shown += int((shown.lists != NO_ITEM).sum())
        self._n_taken += int(shown.taken.sum())

    def add_wanted(self, lists: Ints, logged_chances: Floats, n_taken: int) -> None:
        """The other policy's own lists, their chances under the logging one, and what truly is taken from them.

        What would not be shown once in a round, even if all visits were this one, has no support.
        """
        self._filled += (lists != NO_ITEM).sum(axis=0)
        self._n_supported += int((logged_chances * self._n_visits >= 1).sum())
        self._true_takes += n_taken

    def result(self) -> dict[str, float]:
        """In items from the list on a visit. Without support, or with too little data, there is no estimate."""
        support, ips, snips = ratio(self._n_supported, self._filled.sum()), np.nan, np.nan
        effective_slots = ratio(self._weights.sum() ** 2, self._squared_weights)
        is_enough = effective_slots * ratio(self._n_taken, self._n_shown) >= _LEAST_TAKES
        if support >= LEAST_SUPPORT and is_enough and self._weights[self._filled > 0].all():
            ips = self._weighted_takes.sum() / self._n_visits
            snips = float(self._weighted_takes / np.maximum(self._weights, 1e-300) @ self._filled) / self._n_visits
        return {"support": support, "ips": ips, "snips": snips, "truth": ratio(self._true_takes, self._n_visits)}
