"""The epsilon-greedy ranker, which fills some slots at random."""

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.core.settings import Share
from simrec.rankers.interface import Ranker, RankerSettings
from simrec.rankers.propensities import epsilon_greedy, places_in
from simrec.ranking import Query, Scorer, candidate_scores, top_items


class EpsilonSettings(RankerSettings):
    """The epsilon-greedy ranker gives each slot the best remaining candidate, or sometimes a uniformly random one."""

    lists = "drawn"

    name: str = "epsilon"
    """The name by which a scenario chooses this ranker."""
    epsilon: Share = 0.1
    """The probability that a slot is filled at random. Each slot is decided on its own."""

    def depth(self, k: int) -> int:
        return 3 * k

    def build(self) -> "Epsilon":
        return Epsilon(self)


class Epsilon(Ranker):
    """A ranker that merges the list of the best candidates with a list of random ones."""

    def __init__(self, settings: EpsilonSettings) -> None:
        self.settings = settings

    def rank(self, scorer: Scorer, query: Query, k: int, rng: np.random.Generator) -> Ints:
        def random_scores(block: Query) -> Floats:
            return rng.random((len(block), query.n_items), np.float32)

        lists = top_items(scorer, query, k).items
        is_random = rng.random(lists.shape) < self.settings.epsilon
        mixed_rows = np.flatnonzero(is_random.any(axis=1))
        random_lists = top_items(random_scores, query[mixed_rows], k).items
        queues = np.stack([lists[mixed_rows], random_lists], axis=1)
        lists[mixed_rows] = _merge(queues, is_random[mixed_rows].astype(np.int32))
        return lists

    def propensities(self, scorer: Scorer, query: Query, lists: Ints) -> Floats:
        k = lists.shape[1]
        is_candidate = lists != NO_ITEM
        for rows, scores in candidate_scores(scorer, query):
            is_candidate[rows] &= np.take_along_axis(scores, lists[rows], axis=1) > -np.inf
        places = places_in(top_items(scorer, query, k).items, lists)
        n_better = np.where(places < 0, k, places)
        return epsilon_greedy(n_better, query.candidates.sizes(), self.settings.epsilon) * is_candidate


@kernel
def _merge(queues: Ints, choices: Ints) -> Ints:
    """Return lists in which each slot has the first item of its chosen queue that the list does not yet hold.

    `queues` is rows x 2 x k, and `choices` is rows x k, with the number of each slot's queue.
    """
    lists = np.full((len(queues), queues.shape[2]), NO_ITEM, np.int32)
    for row in range(len(lists)):
        for slot in range(lists.shape[1]):
            for item in queues[row, choices[row, slot]]:
                if item not in lists[row, :slot]:
                    lists[row, slot] = item
                    break
    return lists
