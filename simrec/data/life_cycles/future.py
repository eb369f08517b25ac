"""Drawing how a log's life cycles go on.

Each item follows the changes of a **donor**: an item that once had about the same share, trends and age. When the
donor's record ends, it takes another. Premieres arrive at the log's own rate, and each repeats a logged premiere.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.data.availability import Availability
from simrec.data.life_cycles.fitting import LifeCycles
from simrec.data.life_cycles.periods import Periods

_NEAREST_DONORS = 20
_TREND_KEPT = 0.85  # the share of an item's lasting trend that carries over to the next period
_SLOPE_WEIGHT = 2.0  # of the trend within the latest period, against the other traits
_PULL_TO_DONOR = 0.25  # the share of the gap to its donor's level that an item closes in a period


@dataclass(frozen=True)
class Upcoming:
    """The items of the item table that become available only after the log's end. Each array has a row for each."""

    ids: tuple[str, ...]
    opens: Floats
    closes: Floats
    groups: Bools | None
    """Items x groups, where the scenario declares groups."""
    providers: Ints | None
    """An index into the names of the log's providers, or -1, where the scenario names their column."""
    logged_groups: Bools | None
    """The same as `groups`, for the log's own items."""
    share_groups: Bools | None = None
    """Items x the groups whose shares are measured."""

    def alike(self, index: int, logged: Ints) -> Ints:
        """Return those of some logged items that are in the same groups as an upcoming one, or all if none is."""
        if self.groups is None or self.logged_groups is None:
            return logged
        is_alike = (self.logged_groups[logged] == self.groups[index]).all(axis=1)
        return logged[is_alike] if is_alike.any() else logged


@dataclass(frozen=True)
class Premieres:
    """The items that premiere after the log's end, in the order in which they do. Each array has an entry for each."""

    originals: Ints
    """The logged premiere whose life cycle it repeats."""
    opens: Floats
    closes: Floats
    upcoming: Ints
    """Its index in `Upcoming`, or `NO_ITEM` if it is invented."""


@dataclass(frozen=True)
class Future:
    """One draw of the periods after a log. The logged items keep their indices, and the premieres follow them."""

    periods: Periods
    """Those of the log, from whose end the future goes on."""
    levels: Floats
    """Future periods x items: the share that the item has while it is available. Before its premiere that is 0."""
    premieres: Premieres

    def levels_between(self, start: float, stop: float) -> Floats:
        """Return each item's mean level between two times."""
        edges = self.periods.end + self.periods.seconds * np.arange(len(self.levels) + 1.0)
        overlaps = np.diff(edges.clip(start, stop))
        return overlaps @ self.levels / overlaps.sum()

    def mean_levels_at(self, times: Floats) -> Floats:
        """Return each item's mean level over these times."""
        numbers = (self.periods.numbers(times) - self.periods.count).clip(0, len(self.levels) - 1).astype(int)
        return np.bincount(numbers, minlength=len(self.levels)) @ self.levels / len(times)


def draw_future(
    life_cycles: LifeCycles,
    until: float,
    availability: Availability | None,
    upcoming: Upcoming | None,
    rng: np.random.Generator,
) -> Future:
    """Draw the life cycles from the log's end on. A longer future begins as a shorter one of the same generator does.

    Args:
        life_cycles: Those of the log.
        until: The time that the future must reach.
        availability: When the logged items are available.
        upcoming: Premieres that are known in advance.
        rng: The source of all choices.
    """
    periods = life_cycles.periods
    n_periods = max(1, math.ceil((until - periods.end) / periods.seconds))
    premiere_rng, donor_rng = rng.spawn(2)
    by_period = [
        _draw_premieres(life_cycles, number, availability, upcoming, premiere_rng) for number in range(n_periods)
    ]
    premieres = Premieres(*map(np.concatenate, zip(*(vars(each).values() for each in by_period), strict=True)))

    items = _Followers(life_cycles)
    n_logged = len(life_cycles.premieres)
    levels = np.zeros((n_periods, n_logged + len(premieres.originals)), np.float32)
    most_at_once = np.bincount(life_cycles.premieres[life_cycles.logged_premieres].astype(int), minlength=1).max()
    for number, arriving in enumerate(by_period):
        items.step(donor_rng)
        # An item table may list more premieres than the prepared log kept. Together they then draw no more people.
        n_known = (arriving.upcoming != NO_ITEM).sum()
        items.add(arriving.originals, scale=min(1, most_at_once / n_known) if n_known else 1)

        middle = periods.end + (number + 0.5) * periods.seconds
        exists = items.ages >= 0
        is_open = np.concatenate(
            [availability.at(middle) if availability else np.ones(n_logged, bool), premieres.closes >= middle]
        )
        items.normalise(exists & is_open[: len(exists)])
        levels[number, : len(exists)] = np.exp(items.log_levels) * exists
    return Future(periods, levels, premieres)


def _draw_premieres(
    life_cycles: LifeCycles,
    number: int,
    availability: Availability | None,
    upcoming: Upcoming | None,
    rng: np.random.Generator,
) -> Premieres:
    """Draw the premieres of one future period: those that are known, and invented ones up to the log's rate."""
    periods = life_cycles.periods
    logged = life_cycles.logged_premieres
    known: Ints = np.zeros(0, int)
    if upcoming and len(logged):
        known = np.flatnonzero(periods.numbers(upcoming.opens) == periods.count + number)
    n_invented = rng.poisson(max(life_cycles.premiere_rate - len(known), 0))
    originals = rng.choice(logged, n_invented + len(known))
    opens = np.full(len(originals), periods.end + number * periods.seconds)
    closes = opens + _lifetimes(availability, originals)
    for place, index in enumerate(known, start=n_invented):
        assert upcoming
        opens[place] = upcoming.opens[index]
        closes[place] = upcoming.closes[index]
        originals[place] = rng.choice(upcoming.alike(index, logged))
    order = np.argsort(opens, kind="stable")
    indices = np.concatenate([np.full(n_invented, NO_ITEM), known])
    return Premieres(originals[order], opens[order], closes[order], indices[order])


def _lifetimes(availability: Availability | None, items: Ints) -> Floats:
    """Return the time from the opening of each item's first window to the closing of its last."""
    if availability is None:
        return np.full(len(items), np.inf)
    return availability.closes[availability.starts[items + 1] - 1] - availability.opens[availability.starts[items]]


class _Followers:
    """The items of the future, each of which follows a donor through the log's periods.

    Attributes:
        log_levels: The log of each item's level in the present period.
        ages: The periods since each item's premiere. That is infinite if it is not known, and negative before it.
    """

    def __init__(self, life_cycles: LifeCycles) -> None:
        n_periods, n_items = life_cycles.levels.shape
        self._premieres = life_cycles.premieres
        self._logged = np.log(life_cycles.levels)
        self._oldest = 2 * n_periods
        is_available = life_cycles.availability > 0
        # A record goes on from a period if the item is available in both that period and the next.
        self._goes_on = is_available & np.roll(is_available, -1, axis=0)
        self._goes_on[-1] = False
        logged_trends = np.diff(self._logged, axis=0, prepend=self._logged[:1]) * np.roll(self._goes_on, 1, axis=0)
        lags = np.subtract.outer(np.arange(n_periods), np.arange(n_periods))
        lasting_trends = np.tril(_TREND_KEPT**lags) @ logged_trends
        logged_ages = np.arange(n_periods)[:, None] - self._premieres
        self._slopes = life_cycles.slopes

        self._pool = np.argwhere(self._goes_on)
        records = (self._logged, logged_trends, lasting_trends, self._slopes, logged_ages)
        self._tree = KDTree(self._traits(*(each[self._goes_on] for each in records)))
        self.log_levels = self._logged[-1]
        self.ages = logged_ages[-1]
        self._trends = logged_trends[-1]
        self._lasting_trends = lasting_trends[-1]
        # Each row is a period and an item. At first, every item is at the end of its own record.
        self._donors = np.column_stack([np.full(n_items, n_periods - 1), np.arange(n_items)])

    def step(self, rng: np.random.Generator) -> None:
        """Go on by one period."""
        self.ages = self.ages + 1
        if not len(self._pool):
            return
        needy = np.flatnonzero(~self._goes_on[*self._donors.T])
        n_nearest = min(_NEAREST_DONORS, len(self._pool))
        slopes = self._slopes[*self._donors.T]
        traits = self._traits(self.log_levels, self._trends, self._lasting_trends, slopes, self.ages - 1)
        _, nearest = self._tree.query(traits[needy], k=range(1, n_nearest + 1))
        self._donors[needy] = self._pool[nearest[np.arange(len(needy)), rng.integers(n_nearest, size=len(needy))]]

        before = self._logged[*self._donors.T]
        self._donors[:, 0] += 1
        # Without the pull, a hit that follows the rise of a smaller one would outgrow all that the log has seen.
        self._trends = self._logged[*self._donors.T] - before + _PULL_TO_DONOR * (before - self.log_levels)
        self._lasting_trends = _TREND_KEPT * self._lasting_trends + self._trends
        self.log_levels = self.log_levels + self._trends

    def add(self, originals: Ints, scale: float) -> None:
        """Add items that premiere now as these logged ones did, at that multiple of their levels."""
        donors = np.column_stack([self._premieres[originals].astype(int), originals])
        self._donors = np.vstack([self._donors, donors])
        self.log_levels = np.concatenate([self.log_levels, self._logged[*donors.T] + np.log(scale)])
        self.ages = np.pad(self.ages, (0, len(originals)))
        self._trends = np.pad(self._trends, (0, len(originals)))
        self._lasting_trends = np.pad(self._lasting_trends, (0, len(originals)))

    def normalise(self, is_available: Bools) -> None:
        """Scale the levels so that those of the available items add up to 1."""
        if is_available.any():
            self.log_levels = self.log_levels - np.log(np.exp(self.log_levels[is_available]).sum())

    def _traits(self, log_levels: Floats, trends: Floats, lasting: Floats, slopes: Floats, ages: Floats) -> Floats:
        """Return the points between which the nearness of an item and a donor is measured."""
        log_ages = np.log1p(ages.clip(0, self._oldest))
        return np.column_stack([log_levels, trends, lasting, _SLOPE_WEIGHT * slopes, log_ages])
