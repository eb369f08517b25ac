"""The top-k ranker, which is the default."""

import numpy as np

from simrec.core.arrays import Ints
from simrec.rankers.interface import Ranker, RankerSettings
from simrec.ranking import Query, Scorer, top_items


class TopK(Ranker):
    """A ranker that lists the candidates with the highest scores."""

    def rank(self, scorer: Scorer, query: Query, k: int, rng: np.random.Generator) -> Ints:
        return top_items(scorer, query, k).items


class TopKSettings(RankerSettings):
    """Top-k lists the k candidates with the highest scores, best first. Ties go to the item with the lower index."""

    name: str = "topk"
    """The name by which a scenario chooses this ranker."""

    def build(self) -> TopK:
        return TopK()
