"""Models that treat all users alike."""

import numpy as np

from simrec.core.arrays import Floats
from simrec.core.settings import Duration, seconds_in
from simrec.data import Events, Period
from simrec.models.interface import Model, ModelSettings, Training
from simrec.ranking import Query

_REFRESHES_IN_A_WINDOW = 7
_MOST_CELLS_KEPT = 20_000_000


class Random(Model):
    """Independent uniform scores for each user and list."""

    personal = False

    def fit(self, training: Training) -> None:
        self._rng = training.rng
        self._n_items = training.events.n_items

    def score(self, query: Query) -> Floats:
        return self._rng.random((len(query.users), self._n_items), dtype=np.float32)


def popularity_scores(events: Events) -> Floats:
    """log(1 + count)."""
    return np.log1p(events.item_counts()).astype(np.float32)


class MostPop(Model):
    personal = False
    scores_depend_on_user_alone = True

    def fit(self, training: Training) -> None:
        self._scores = popularity_scores(training.events)

    def score(self, query: Query) -> Floats:
        return np.tile(self._scores, (len(query.users), 1))


class RecentMostPop(Model):
    """Counts the window before each list. A list in the past, as offline, was refreshed seven times in a window."""

    personal = False

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def fit(self, training: Training) -> None:
        events, counts = training.events, training.events.item_counts()
        assert events.times is not None
        order = np.argsort(events.times, kind="stable")
        self._times, self._items = events.times[order], events.items[order]
        self._now = np.nextafter(Period.of(self._times, dated=True).end, np.inf) if len(events) else 0.0
        self._tie_breaks = counts / (2 * counts.max() + 1)
        self._kept: dict[float, Floats] = {}

    def score(self, query: Query) -> Floats:
        moments = np.full(len(query), np.inf) if query.times is None else query.times
        step = self._seconds / _REFRESHES_IN_A_WINDOW
        ends, rows = np.unique(
            self._now - step * np.ceil(np.maximum(self._now - moments, 0) / step), return_inverse=True
        )
        return np.array([self._scores_before(end) for end in ends], np.float32).reshape(-1, len(self._tie_breaks))[rows]

    def _scores_before(self, end: float) -> Floats:
        if end not in self._kept:
            if len(self._kept) * len(self._tie_breaks) > _MOST_CELLS_KEPT:
                self._kept.clear()
            recent = self._items[slice(*np.searchsorted(self._times, [end - self._seconds, end]))]
            counts = np.bincount(recent, minlength=len(self._tie_breaks))
            self._kept[end] = np.log1p(counts + self._tie_breaks).astype(np.float32)
        return self._kept[end]


class RandomSettings(ModelSettings):
    is_random = True

    name: str = "random"

    def build(self) -> Random:
        return Random()


class MostPopSettings(ModelSettings):
    name: str = "mostpop"
    window: Duration | None = None

    def build(self) -> Model:
        return RecentMostPop(seconds_in(self.window)) if self.window else MostPop()
