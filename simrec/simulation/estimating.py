"""IPS and SNIPS: what another policy's lists would have yielded, judged from the lists that were shown."""

from dataclasses import dataclass

import numpy as np

from simrec.base.arrays import NO_ITEM, Floats, Ints
from simrec.data import Impressions

LEAST_SUPPORT = 0.95


@dataclass
class Estimate:
    """Sums over a round's visits. Each slot is weighed on its own, which is unbiased where clicks are independent."""

    n_visits: int
    """In the whole round."""
    weighted_takes: Floats
    weights: Floats
    filled: Floats
    supported: int = 0
    true_takes: int = 0

    @classmethod
    def of(cls, n_visits: int, k: int) -> "Estimate":
        return cls(n_visits, np.zeros(k), np.zeros(k), np.zeros(k))

    def add_shown(self, shown: Impressions, chances: Floats) -> None:
        """`chances` are the other policy's, of showing the same."""
        weights = np.divide(chances, shown.chances, out=np.zeros(chances.shape), where=shown.chances > 0)
        self.weighted_takes += (weights * shown.taken).sum(axis=0)
        self.weights += weights.sum(axis=0)

    def add_wanted(self, lists: Ints, logged_chances: Floats, n_taken: int) -> None:
        """The other policy's own lists, their chances under the logging one, and what truly is taken from them.

        What would not be shown once in a round, even if all visits were this one, has no support.
        """
        self.filled += (lists != NO_ITEM).sum(axis=0)
        self.supported += int((logged_chances * self.n_visits >= 1).sum())
        self.true_takes += n_taken

    def result(self) -> dict[str, float]:
        """In items from the list on a visit. Without support there is no estimate."""
        if not self.filled.any():
            return dict.fromkeys(("support", "ips", "snips", "truth"), np.nan)
        support = self.supported / self.filled.sum()
        ips = self.weighted_takes.sum() / self.n_visits
        snips = float(self.weighted_takes / np.maximum(self.weights, 1e-300) @ self.filled) / self.n_visits
        is_known = support >= LEAST_SUPPORT and self.weights[self.filled > 0].all()
        ips, snips = (ips, snips) if is_known else (np.nan, np.nan)
        return {"support": support, "ips": ips, "snips": snips, "truth": self.true_takes / self.n_visits}
