"""Measuring the items' life cycles in a dated log.

Counts are smoothed over time, and more so where they are small. How much is decided by how well one half of the users
predicts the other. The halves are of users, so that one person's long sitting does not pass for a trend.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.stats import false_discovery_control

from simrec.core.arrays import Floats, Ints
from simrec.data.events import Events
from simrec.data.life_cycles.periods import Periods
from simrec.data.times import Period

_LEAST_PERIODS = 4
_WIDTHS = (8.0, 4.0, 2.0, 1.0, 0.5, 0.1)  # in periods: the standard deviation of each pass of smoothing
_PRIOR_EVENTS = (np.inf, 256.0, 64.0, 16.0, 4.0, 1.0)  # the choices for each pass; with infinity it changes nothing
_FALSE_PREMIERES = 0.2  # the share of the premieres that may be old items which nobody happened to take
_LEAST_GAIN = 0.005  # in nats an event
_LEAST_STANDARD_ERRORS = 3
_LEAST_RATIO = 1e-6
_ELIGIBLE_PRIOR_EVENTS = 10  # imagined events of newcomers, so that a quiet period rules no item out
_SLOPE_PRIOR_EVENTS = 30  # imagined events without a trend, so that a few real ones give no steep slope


@dataclass(frozen=True)
class LifeCycles:
    """Each item's share of the events in each period of a log."""

    periods: Periods
    counts: Ints
    """Periods x items: the number of events."""
    levels: Floats
    """Periods x items: the smoothed share that the item has while it is available."""
    availability: Floats
    """Periods x items: the share of the period's events at whose time it was available. Before a premiere it is 0."""
    eligibility: Floats
    """Periods x items: the share of the period's events whose user could still take the item, not having had it."""
    premieres: Floats
    """The period of each item's premiere. That is negative before the log, and minus infinity if it is not known."""
    slopes: Floats
    """Periods x items: about how much the log of the item's share rose from the period's start to its end."""
    gain: float
    """How much better the life cycles predict held-out events than constant shares do, in nats an event."""

    @property
    def shares(self) -> Floats:
        """Periods x items: the smoothed share of the period's events."""
        return self.levels * self.availability

    @property
    def logged_premieres(self) -> Ints:
        """The items that premiered after the log's first period."""
        return np.flatnonzero((self.premieres >= 1) & (self.premieres < self.periods.count))

    @property
    def premiere_rate(self) -> float:
        """The mean number of premieres in a period."""
        return len(self.logged_premieres) / (self.periods.count - 1)

    def mean_shares(self) -> Floats:
        """Return each item's mean share over the periods in which it was available."""
        return self.shares.sum(axis=0) / np.maximum(self.availability.sum(axis=0), _LEAST_RATIO)

    def share_younger_than(self, seconds: float) -> float:
        """Return the share of the events in the log's later half that went to items which premiered that recently."""
        ages = np.arange(self.periods.count)[:, None] - self.premieres
        is_young = (self.premieres >= 1) & (ages * self.periods.seconds < seconds)
        return float((self.shares * is_young)[self.periods.count // 2 :].sum(axis=1).mean())

    def ratios(self) -> Floats:
        """Return periods x items: each share as a multiple of the item's mean share. None is quite 0."""
        return np.maximum(self.shares / np.maximum(self.mean_shares(), 1e-30), _LEAST_RATIO).astype(np.float32)


def fit_life_cycles(events: Events, span: Period) -> LifeCycles | None:
    """Return the life cycles of a log that covers this span, or None if it has no dates or its catalogue is still."""
    if not span.spans_dates:
        return None
    periods = Periods.of(span)
    if periods.count < _LEAST_PERIODS:
        return None
    counts = periods.item_counts(events)
    in_windows = _shares_in_windows(events, periods)
    declared = _declared_premieres(events, periods)
    declared[counts.sum(axis=0) == 0] = np.inf  # an item without an event is not known to exist
    premieres = np.where(declared > -np.inf, declared, _apparent_premieres(events, periods))

    priors, gain = _tuned_priors(events, periods, _since(premieres, in_windows), _since(declared, in_windows))
    if not gain:
        premieres = declared
        priors = [np.inf] * len(_WIDTHS)
    availability = _since(premieres, in_windows)
    levels = _constant_levels(counts, availability)
    for width, prior in zip(_WIDTHS, priors, strict=True):
        levels = _refined(levels, counts, availability, width, [prior])[0]
    eligibility = _eligibility(events, periods)
    slopes = _slopes(events, periods, counts)
    life_cycles = LifeCycles(periods, counts, levels, availability, eligibility, premieres, slopes, gain)
    return life_cycles if gain or life_cycles.premiere_rate else None


def _slopes(events: Events, periods: Periods, counts: Ints) -> Floats:
    """Return each item's trend within each period, from how much later its events came than the period's others."""
    assert events.times is not None
    numbers = periods.of_events(events)
    remaining = (numbers + 1 - periods.count + (periods.end - events.times) / periods.seconds).clip(0, 1)
    mean_remaining = np.bincount(numbers, remaining, periods.count) / np.maximum(counts.sum(axis=1), 1)
    cells = numbers.astype(np.int64) * events.n_items + events.items
    lateness = np.bincount(cells, mean_remaining[numbers] - remaining, counts.size).reshape(counts.shape)
    # Evenly spread times have a variance of 1 / 12.
    return 12 * lateness / (counts + _SLOPE_PRIOR_EVENTS)


def _eligibility(events: Events, periods: Periods) -> Floats:
    """Return periods x items: the share of the period's events whose user could still take the item."""
    eligibility = np.ones((periods.count, events.n_items))
    if events.has_repeats():
        return eligibility
    totals = np.bincount(periods.of_events(events), minlength=periods.count)
    known = events.signed_in()
    numbers = periods.of_events(known)
    known = known[np.argsort(numbers, kind="stable")]
    ends = np.cumsum(np.bincount(numbers, minlength=periods.count))
    for number, (start, end) in enumerate(pairwise([0, *ends])):
        # For each event so far, this counts its user's later events in the period. Within it, half are later.
        n_later = known[start:end].user_counts()[known.users[:end]].astype(float)
        n_later[start:] = (n_later[start:] - 1) / 2
        n_ineligible = np.bincount(known.items[:end], n_later, events.n_items)
        eligibility[number] -= n_ineligible / (totals[number] + _ELIGIBLE_PRIOR_EVENTS)
    return eligibility


def _shares_in_windows(events: Events, periods: Periods) -> Floats:
    """Return periods x items: the share of the period's events at whose time the item's window was open.

    In a period without events, that is 1 if the window was open at its middle.
    """
    if events.availability is None:
        return np.ones((periods.count, events.n_items))
    numbers = periods.of_events(events)
    by_period = (events[numbers == number] for number in range(periods.count))
    middles = periods.start_of(np.arange(periods.count) + 0.5)
    at_time = events.availability.at
    pairs = zip(by_period, middles, strict=True)
    return np.array([own.available_shares() if len(own) else at_time(middle) for own, middle in pairs], float)


def _declared_premieres(events: Events, periods: Periods) -> Floats:
    """Return the period in which each item's first window opens, or minus infinity if the item table does not say."""
    if events.availability is None:
        return np.full(events.n_items, -np.inf)
    return periods.numbers(events.availability.opens[events.availability.starts[:-1]])


def _apparent_premieres(events: Events, periods: Periods) -> Floats:
    """Return the period of each item's first event if chance cannot explain its absence before, or minus infinity."""
    assert events.times is not None
    first_times = np.full(events.n_items, np.inf)
    np.minimum.at(first_times, events.items, events.times)
    share_before = np.searchsorted(np.sort(events.times), first_times) / len(events)
    # This is the probability that all of an old item's users would have come as late as they did.
    p_values = (1 - share_before) ** events.pairs().sum(axis=0)
    numbers = np.minimum(periods.numbers(first_times), periods.count - 1)
    is_late = (false_discovery_control(p_values) < _FALSE_PREMIERES) & (numbers >= 1)
    return np.where(is_late, numbers, -np.inf)


def _since(premieres: Floats, in_windows: Floats) -> Floats:
    """Return the availability of items with these premieres. The period of a premiere counts whole."""
    ages = np.arange(len(in_windows))[:, None] - premieres
    return np.where(ages == 0, 1.0, in_windows * (ages > 0))


def _tuned_priors(
    events: Events, periods: Periods, availability: Floats, declared: Floats
) -> tuple[list[float], float]:
    """Return the best prior for each pass of smoothing, and the gain that they give, which is 0 if it may be chance.

    Args:
        events: The log.
        periods: Its periods.
        availability: Periods x items, with all premieres.
        declared: The same by the item table alone. The gain is over constant levels with this availability.
    """
    halves = events.users % 2
    counts = np.stack([periods.item_counts(events[halves == half]) for half in (0, 1)])
    levels = _constant_levels(counts, availability)
    priors = []
    for width in _WIDTHS:
        trials = _refined(levels, counts, availability, width, list(_PRIOR_EVENTS))
        best = int(np.argmax([(counts[::-1] * _log_shares(each, availability)).sum() for each in trials]))
        levels = trials[best]
        priors.append(_PRIOR_EVENTS[best])

    by_cell = _log_shares(levels, availability) - _log_shares(_constant_levels(counts, declared), declared)
    gains = by_cell[1 - halves, periods.of_events(events), events.items]
    gain = float(gains.mean())
    standard_error = np.linalg.norm(np.bincount(events.users, gains - gain)) / len(events)
    return priors, gain if gain > max(_LEAST_GAIN, _LEAST_STANDARD_ERRORS * standard_error) else 0.0


def _constant_levels(counts: Ints, availability: Floats) -> Floats:
    """Return each item's share of the events while it was available, in every period. Half an event avoids zeros."""
    opportunities = counts.sum(axis=-1, keepdims=True) * availability
    rates = (counts.sum(axis=-2, keepdims=True) + 0.5) / (opportunities.sum(axis=-2, keepdims=True) + 1)
    return _normalised(np.broadcast_to(rates, counts.shape), availability)


def _refined(levels: Floats, counts: Ints, availability: Floats, width: float, priors: list[float]) -> list[Floats]:
    """Correct the levels by how far the counts of the nearby periods differ from them, once for each prior.

    A prior is a number of imagined events that agree with the levels, so few real events correct them little.
    """
    numbers = np.arange(len(availability))
    nearness = np.exp(-0.5 * ((numbers[:, None] - numbers) / width) ** 2)
    observed = nearness @ counts
    expected = nearness @ (levels * availability * counts.sum(axis=-1, keepdims=True))
    return [_normalised(levels * (1 + (observed - expected) / (expected + prior)), availability) for prior in priors]


def _normalised(levels: Floats, availability: Floats) -> Floats:
    """Scale each period's levels so that its shares add up to 1. A period in which nothing was available stays."""
    totals = (levels * availability).sum(axis=-1, keepdims=True)
    return levels / np.where(totals > 0, totals, 1)


def _log_shares(levels: Floats, availability: Floats) -> Floats:
    return np.log(levels * availability + 1e-12)
