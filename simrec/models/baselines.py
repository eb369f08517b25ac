"""Models that treat all users alike."""

import numpy as np

from simrec.base.arrays import Floats, Ints
from simrec.data import Events
from simrec.models.interface import Model, ModelSettings, Training


class Random(Model):
    """Independent uniform scores for each user and list."""

    personal = False

    def fit(self, training: Training) -> None:
        self._rng = training.rng
        self._n_items = training.events.n_items

    def score(self, users: Ints) -> Floats:
        return self._rng.random((len(users), self._n_items), dtype=np.float32)


def popularity_scores(events: Events) -> Floats:
    """log(1 + count)."""
    return np.log1p(events.item_counts()).astype(np.float32)


class MostPop(Model):
    personal = False

    def fit(self, training: Training) -> None:
        self._scores = popularity_scores(training.events)

    def score(self, users: Ints) -> Floats:
        return np.tile(self._scores, (len(users), 1))


class RandomSettings(ModelSettings):
    name: str = "random"

    def build(self) -> Random:
        return Random()


class MostPopSettings(ModelSettings):
    name: str = "mostpop"

    def build(self) -> MostPop:
        return MostPop()
