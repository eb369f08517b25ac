"""What the offline study and the loop ask of a ranker."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.core.settings import Settings
from simrec.data import Events
from simrec.ranking import Holdout, Query, Scorer

Tuning = dict[str, float | str | None]
"""What was chosen on validation events, by name."""


class Ranker(ABC):
    def observe(self, events: Events) -> None:  # noqa: B027 (most rankers have no use for them)
        """See the events that the model was trained on."""

    def tune(self, scorer: Scorer, validation: Holdout | None, rng: np.random.Generator) -> Tuning:
        """Adapt to a newly trained model."""
        return {}

    @abstractmethod
    def rank(self, scorer: Scorer, query: Query, k: int, rng: np.random.Generator) -> Ints:
        """A list of k distinct candidates for each user, ending in NO_ITEM where they run out."""

    def propensities(self, scorer: Scorer, query: Query, lists: Ints) -> Floats:
        """For a ranker that draws its lists: the probability that it puts each item of `lists` in that slot."""
        raise NotImplementedError


class RankerSettings(Settings):
    lists: ClassVar[Literal["fixed", "drawn", "unknown"]] = "fixed"
    """Whether equal scores always give equal lists. Drawn ones have `Ranker.propensities`."""

    name: str

    @property
    def needs_validation(self) -> bool:
        return False

    @property
    def longest_list(self) -> float:
        return np.inf

    def depth(self, k: int) -> int:
        """How long a list to ask for when quotas may pass items over. Its first k must be a list of k."""
        return k

    @abstractmethod
    def build(self) -> Ranker:
        """A ranker that has not been tuned."""
