"""Drawing how a log's life cycles go on.

The items' levels are drawn a period at a time, from what `next_period` has learned of the log. Premieres arrive at the
log's own rate, and each opens as a logged premiere did.
"""

import math
from dataclasses import dataclass

import numpy as np

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.data.availability import Availability
from simrec.data.life_cycles.fitting import LifeCycles
from simrec.data.life_cycles.next_period import NextPeriod
from simrec.data.life_cycles.periods import Periods

_LEAST_OLDER_SHARE = 0.01
_CUTS = 4  # what is cut from one item lifts the others, and itself a little again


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
    """The logged premiere that it repeats."""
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
    model: NextPeriod,
    until: float,
    availability: Availability | None,
    upcoming: Upcoming | None,
    rng: np.random.Generator,
) -> Future:
    """Draw the life cycles from the log's end on. A longer future begins as a shorter one of the same generator does.

    Args:
        model: It is fitted to the log's life cycles.
        until: The time that the future must reach.
        availability: When the logged items are available.
        upcoming: Premieres that are known in advance.
        rng: The source of all choices.
    """
    life_cycles = model.life_cycles
    periods = life_cycles.periods
    n_periods = max(1, math.ceil((until - periods.end) / periods.seconds))
    premiere_rng, donor_rng = rng.spawn(2)
    by_period = [
        _draw_premieres(life_cycles, number, availability, upcoming, premiere_rng) for number in range(n_periods)
    ]
    premieres = Premieres(*map(np.concatenate, zip(*(vars(each).values() for each in by_period), strict=True)))

    n_logged = len(life_cycles.premieres)
    by_item = np.zeros((n_periods, n_logged + len(premieres.originals)), np.float32)
    events_per_period = life_cycles.counts.sum() / periods.count
    largest_share = life_cycles.shares.max()
    past = model.past
    levels = life_cycles.levels[-1]
    for number, arriving in enumerate(by_period):
        n_old = len(levels)
        # An item exists in this period if its age is then at least 0.
        exists = np.pad(past.ages + 1 >= 0, (0, len(arriving.originals)), constant_values=True)
        middle = periods.end + (number + 0.5) * periods.seconds
        is_open = np.concatenate(
            [availability.at(middle) if availability else np.ones(n_logged, bool), premieres.closes >= middle]
        )
        is_available = exists & is_open[: len(exists)]

        levels, slopes = model.draw(past, levels, is_available[:n_old], donor_rng)
        opening_levels, opening_slopes = _openings(life_cycles, arriving)
        levels = _as_shares(np.append(levels, opening_levels), is_available, largest_share)
        slopes = np.append(slopes, opening_slopes)
        by_item[number, : len(exists)] = levels * exists
        while_available = events_per_period * is_available
        past = past.with_unborn(len(levels) - n_old)
        past = past.followed_by(levels * while_available, while_available, past.eligibility, slopes)
    return Future(periods, by_item, premieres)


def _as_shares(levels: Floats, is_available: Bools, largest: float) -> Floats:
    """Scale the levels so that those of the available items add up to 1, and cut any that is above `largest`."""
    for _ in range(_CUTS):
        levels = np.minimum(levels / (levels[is_available].sum() or 1), largest)
    return levels / (levels[is_available].sum() or 1)


def _openings(life_cycles: LifeCycles, arriving: Premieres) -> tuple[Floats, Floats]:
    """Return each premiere's level in its first period, and its trend within it. Both are its original's.

    The level is a multiple of all older items' together.
    """
    logged = life_cycles.logged_premieres
    their_periods = life_cycles.premieres[logged].astype(int)
    first_periods = life_cycles.premieres[arriving.originals].astype(int)
    # An item table may list more premieres than the prepared log kept. Together they then draw no more people.
    most_at_once = np.bincount(their_periods, minlength=1).max()
    n_known = (arriving.upcoming != NO_ITEM).sum()
    scale = min(1, most_at_once / n_known) if n_known else 1
    cells = (first_periods, arriving.originals)
    of_older = 1 - np.bincount(their_periods, life_cycles.levels[their_periods, logged], minlength=1)[first_periods]
    return scale * life_cycles.levels[cells] / np.maximum(of_older, _LEAST_OLDER_SHARE), life_cycles.slopes[cells]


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
    closes = opens + _lifetimes(life_cycles, availability, originals)
    for place, index in enumerate(known, start=n_invented):
        assert upcoming
        opens[place] = upcoming.opens[index]
        closes[place] = upcoming.closes[index]
        originals[place] = rng.choice(upcoming.alike(index, logged))
    order = np.argsort(opens, kind="stable")
    indices = np.concatenate([np.full(n_invented, NO_ITEM), known])
    return Premieres(originals[order], opens[order], closes[order], indices[order])


def _lifetimes(life_cycles: LifeCycles, availability: Availability | None, premieres: Ints) -> Floats:
    """Return the time from the start of each logged premiere's period to the closing of its last window.

    That is at least the period, as nothing moves within one.
    """
    if availability is None:
        return np.full(len(premieres), np.inf)
    periods = life_cycles.periods
    closes = availability.closes[availability.starts[premieres + 1] - 1]
    return np.maximum(closes - periods.start_of(life_cycles.premieres[premieres]), periods.seconds)
