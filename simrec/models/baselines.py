"""The baseline models, which treat all users alike: random scores, and popularity."""

import numpy as np

from simrec.core.arrays import Floats
from simrec.core.settings import Duration, seconds_in
from simrec.data import Events, Period
from simrec.models.interface import Model, ModelSettings, Training
from simrec.ranking import Query

_REFRESHES_IN_A_WINDOW = 7
_MOST_CACHED_SCORES = 20_000_000
_HALF_LIVES_KEPT = 100  # an older event would count for less than float32 can hold


class Random(Model):
    """A model that draws independent uniform scores for each list."""

    personal = False

    def fit(self, training: Training) -> None:
        self._rng = training.rng
        self._n_items = training.events.n_items

    def score(self, query: Query) -> Floats:
        return self._rng.random((len(query.users), self._n_items), dtype=np.float32)


def popularity_scores(events: Events) -> Floats:
    """Return log(1 + its number of events) for each item."""
    return np.log1p(events.item_counts()).astype(np.float32)


class MostPop(Model):
    """A model that scores an item by its popularity in all training events."""

    personal = False
    scores_depend_on_user_alone = True

    def fit(self, training: Training) -> None:
        self._scores = popularity_scores(training.events)

    def score(self, query: Query) -> Floats:
        return np.tile(self._scores, (len(query.users), 1))


class RecentMostPop(Model):
    """A model that scores an item by its popularity in the time before each list.

    For lists in the past, as in the offline study, that time moves in steps of a seventh of the window or half-life.
    """

    personal = False
    scores_depend_on_user_alone = True

    def __init__(self, window_seconds: float = np.inf, half_life_seconds: float = np.inf) -> None:
        self._window_seconds = min(window_seconds, _HALF_LIVES_KEPT * half_life_seconds)
        self._half_life_seconds = half_life_seconds

    def fit(self, training: Training) -> None:
        events = training.events
        assert events.times is not None
        order = np.argsort(events.times, kind="stable")
        self._times = events.times[order]
        self._items = events.items[order]
        self._now = np.nextafter(Period.of(self._times, dated=True).end, np.inf) if len(events) else 0.0
        counts = events.item_counts()
        self._tie_breaks = counts / (2 * counts.max() + 1)  # below 1, so that they never outweigh a recent event
        if np.isfinite(self._half_life_seconds):
            self._tie_breaks *= 2.0**-_HALF_LIVES_KEPT
        self._scores_by_end: dict[float, Floats] = {}

    def score(self, query: Query) -> Floats:
        times = np.full(len(query), np.inf) if query.times is None else query.times
        step = min(self._window_seconds, self._half_life_seconds) / _REFRESHES_IN_A_WINDOW
        steps_back = np.ceil(np.maximum(self._now - times, 0) / step)
        ends, end_of_row = np.unique(self._now - step * steps_back, return_inverse=True)
        scores = np.array([self._scores_before(end) for end in ends], np.float32)
        return scores.reshape(-1, len(self._tie_breaks))[end_of_row]

    def _scores_before(self, end: float) -> Floats:
        """Return each item's score for the window that ends at this time."""
        if end not in self._scores_by_end:
            n_items = len(self._tie_breaks)
            if len(self._scores_by_end) * n_items > _MOST_CACHED_SCORES:
                self._scores_by_end.clear()
            start, stop = np.searchsorted(self._times, [end - self._window_seconds, end])
            weights = np.exp2((self._times[start:stop] - end) / self._half_life_seconds)
            counts = np.bincount(self._items[start:stop], weights, n_items)
            self._scores_by_end[end] = np.log1p(counts + self._tie_breaks).astype(np.float32)
        return self._scores_by_end[end]


class RandomSettings(ModelSettings):
    """Random recommends any candidate with equal probability. Its scores are drawn anew for each list."""

    is_random = True

    name: str = "random"
    """The name by which a scenario chooses this model."""

    def build(self) -> Random:
        return Random()


class MostPopSettings(ModelSettings):
    """MostPop recommends the most popular items to everyone. An item's score is log(1 + its number of events)."""

    name: str = "mostpop"
    """The name by which a scenario chooses this model."""
    window: Duration | None = None
    """Only events in this much time before each list are counted, such as `12h`, `7d` or `2w`. Ties go by the count of
    all time. The log must have dates. Without a window, all events are counted."""
    half_life: Duration | None = None
    """An event of this age, such as `4d`, counts half as much as one of the present moment. The log must have dates.
    Without a half-life, age makes no difference."""

    def build(self) -> Model:
        if not self.window and not self.half_life:
            return MostPop()
        return RecentMostPop(*(seconds_in(each) if each else np.inf for each in (self.window, self.half_life)))
