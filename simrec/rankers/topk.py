"""The deterministic ranker."""

import numpy as np

from simrec.core.arrays import Ints
from simrec.rankers.interface import Ranker, RankerSettings
from simrec.ranking import Query, Scorer, top_items


class TopK(Ranker):
    def rank(self, scorer: Scorer, query: Query, k: int, rng: np.random.Generator) -> Ints:
        return top_items(scorer, query, k).items


class TopKSettings(RankerSettings):
    name: str = "topk"

    def build(self) -> TopK:
        return TopK()
