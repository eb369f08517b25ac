"""The Gumbel ranker, which draws lists at random and favours high scores.

Adding Gumbel noise to score / temperature and taking the top k is the same as drawing k items without replacement, with
weights exp(score / temperature). Such lists follow the Plackett-Luce distribution.
"""

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints, blocks, entries_at
from simrec.core.errors import InputError
from simrec.core.settings import Count, OpenShare, OrAuto, Positive
from simrec.rankers.interface import Ranker, RankerSettings, Tuning
from simrec.rankers.propensities import places_in, plackett_luce
from simrec.rankers.temperature import gumbel_noise, solve_temperature, tempered
from simrec.ranking import Holdout, Query, Ranked, Scorer, best_columns, hits, top_items

_MOST_POOLS = 20_000  # held at once
UNTUNED_TEMPERATURE = 1.0
"""What `auto` gives where it has too few validation users. It leaves the model's scores as they are."""


class GumbelSettings(RankerSettings):
    """The Gumbel ranker draws each list at random from a pool of the user's best candidates.

    Items are drawn without replacement, with probabilities in proportion to exp(score / temperature).
    """

    lists = "drawn"

    name: str = "gumbel"
    """The name by which a scenario chooses this ranker."""
    pool: Count = 100
    """The number of best candidates from which a list is drawn. It must be at least the length of a list."""
    temperature: OrAuto[Positive] = "auto"
    """How random the lists are: higher is more random. After each training, `auto` chooses the highest temperature that
    stays within `accuracy_budget`."""
    accuracy_budget: OpenShare = 0.2
    """The share of the hit rate on validation events that `temperature: auto` gives up, compared with `topk`."""

    @property
    def needs_validation(self) -> bool:
        return self.temperature == "auto"

    @property
    def longest_list(self) -> float:
        return self.pool

    def depth(self, k: int) -> int:
        return self.pool

    def build(self) -> "Gumbel":
        return Gumbel(self)


class Gumbel(Ranker):
    """A ranker that adds Gumbel noise to the scores of each row's pool, and lists the top k."""

    def __init__(self, settings: GumbelSettings) -> None:
        self.settings = settings
        self.temperature = np.nan if settings.temperature == "auto" else settings.temperature

    def tune(self, scorer: Scorer, validation: Holdout | None, rng: np.random.Generator) -> Tuning:
        bound = None
        if self.settings.needs_validation:
            if validation is None:
                raise InputError(
                    "temperature: auto needs validation events, but no sampled user has one to spare. "
                    "Give the ranker a temperature, or widen simulation.training.window."
                )
            if not validation.can_tune:
                self.temperature = UNTUNED_TEMPERATURE
                return {"temperature": self.temperature, "bound_reached": None, "untuned_temperature": True}
            pool = self._pool(scorer, validation.query, validation.k)
            wanted = hits(pool.items, validation.wanted)
            budget = self.settings.accuracy_budget
            self.temperature, bound = solve_temperature(pool.scores, wanted, validation.k, budget, rng)
        return {"temperature": self.temperature, "bound_reached": bound}

    def rank(self, scorer: Scorer, query: Query, k: int, rng: np.random.Generator) -> Ints:
        lists = np.empty((len(query), k), np.int32)
        for start in range(0, len(query), _MOST_POOLS):
            rows = slice(start, start + _MOST_POOLS)
            lists[rows] = draw_from_pool(self._pool(scorer, query[rows], k), k, self.temperature, rng)
        return lists

    def propensities(self, scorer: Scorer, query: Query, lists: Ints) -> Floats:
        propensities = np.empty(lists.shape)
        for start in range(0, len(query), _MOST_POOLS):
            rows = slice(start, start + _MOST_POOLS)
            pool = self._pool(scorer, query[rows], lists.shape[1])
            logits = tempered(pool.scores, self.temperature)
            propensities[rows] = plackett_luce(logits, places_in(pool.items, lists[rows]))
        return propensities

    def _pool(self, scorer: Scorer, query: Query, k: int) -> Ranked:
        """Return the best candidates of each row, from which its list is drawn."""
        return top_items(scorer, query, min(self.settings.pool, max(query.n_items, k)))


def draw_from_pool(pool: Ranked, k: int, temperature: float, rng: np.random.Generator) -> Ints:
    """Return a rows x k array of items drawn from each row's pool, which ends in NO_ITEM where the pool runs out."""
    lists = np.empty((len(pool.items), k), np.int32)
    for rows in blocks(*pool.items.shape):
        places = gumbel_top_k(pool.scores[rows], k, temperature, rng)
        lists[rows] = np.where(places == NO_ITEM, NO_ITEM, entries_at(pool.items[rows], places))
    return lists


def gumbel_top_k(scores: Floats, k: int, temperature: float, rng: np.random.Generator) -> Ints:
    """Return k columns for each row of scores, drawn without replacement. Minus infinity is never drawn."""
    return best_columns(tempered(scores, temperature) + gumbel_noise(scores.shape, rng), k).items
