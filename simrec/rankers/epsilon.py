"""Random slots: each takes any remaining candidate with chance epsilon, and otherwise the best one."""

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.core.settings import Share
from simrec.rankers.interface import Ranker, RankerSettings
from simrec.rankers.propensities import epsilon_greedy, places_in
from simrec.ranking import Query, Scorer, candidate_scores, top_items


class EpsilonSettings(RankerSettings):
    lists = "drawn"

    name: str = "epsilon"
    epsilon: Share = 0.1

    def depth(self, k: int) -> int:
        return 3 * k

    def build(self) -> "Epsilon":
        return Epsilon(self)


class Epsilon(Ranker):
    def __init__(self, settings: EpsilonSettings) -> None:
        self.settings = settings

    def rank(self, scorer: Scorer, query: Query, k: int, rng: np.random.Generator) -> Ints:
        lists = top_items(scorer, query, k).items
        explores = rng.random(lists.shape) < self.settings.epsilon
        mixed = np.flatnonzero(explores.any(axis=1))
        shuffled = top_items(lambda rows: rng.random((len(rows), query.n_items), np.float32), query[mixed], k)
        lists[mixed] = _draw_from(np.stack([lists[mixed], shuffled.items], axis=1), explores[mixed].astype(np.int32))
        return lists

    def propensities(self, scorer: Scorer, query: Query, lists: Ints) -> Floats:
        k, is_candidate = lists.shape[1], lists != NO_ITEM
        for rows, scores in candidate_scores(scorer, query):
            is_candidate[rows] &= np.take_along_axis(scores, lists[rows], axis=1) > -np.inf
        places = places_in(top_items(scorer, query, k).items, lists)
        return (
            epsilon_greedy(np.where(places < 0, k, places), query.candidates.sizes(), self.settings.epsilon)
            * is_candidate
        )


@kernel
def _draw_from(queues: Ints, choices: Ints) -> Ints:
    """Each slot takes the first item of its chosen queue that the list does not yet hold."""
    lists = np.full((len(queues), queues.shape[2]), NO_ITEM, np.int32)
    for row in range(len(lists)):
        for slot in range(lists.shape[1]):
            for item in queues[row, choices[row, slot]]:
                if item not in lists[row, :slot]:
                    lists[row, slot] = item
                    break
    return lists
