"""The ways to split a log into training, validation and test events. Anonymous events are never held out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simrec.core.arrays import Ints
from simrec.core.errors import InputError
from simrec.data.events import Events

MIN_EVENTS_TO_HOLD_OUT = 3
_HELD_OUT_SHARE = 0.1
# These match the numbers of `_from_end`: a user's last event is for testing, and the one before it for validation.
_TEST = 1
_VALID = 2


@dataclass(frozen=True)
class Split:
    """A log's events, divided into those for training, for validation and for testing."""

    train: Events
    valid: Events
    test: Events
    listed_users: Ints
    """The users for whom the offline evaluation makes lists."""

    @cached_property
    def has_repeats(self) -> bool:
        """Whether anyone consumed an item twice, within one part or across the parts."""
        return (self.train + self.valid + self.test).has_repeats()


def leave_one_out(events: Events) -> Split:
    """Hold out each user's last event for testing, and the one before it for validation."""
    return _by_part(events, _from_end(events, least=MIN_EVENTS_TO_HOLD_OUT))


def at_random(events: Events, rng: np.random.Generator) -> Split:
    """Hold out a random tenth of each user's events for testing, and another for validation.

    The tenth is rounded, and is at least one event.
    """
    order = rng.permutation(len(events))
    rank = np.empty(len(events), np.int64)
    rank[order] = _from_end(events[order], least=MIN_EVENTS_TO_HOLD_OUT)
    n_held_out = np.maximum(np.floor(_HELD_OUT_SHARE * events.user_counts() + 0.5), 1)[events.users]
    return _by_part(events, np.ceil(rank / n_held_out).astype(np.int64))


def by_time(events: Events) -> Split:
    """Hold out the log's last tenth for testing, and the tenth before it for validation.

    Events with the same time stay together.
    """
    assert events.times is not None
    distinct, counts = np.unique(events.times, return_counts=True)
    if len(distinct) < MIN_EVENTS_TO_HOLD_OUT:
        raise InputError(f"offline.split: time needs three different times, and the log has {len(distinct)}.")
    share_from = 1 - (np.cumsum(counts) - counts) / len(events)
    # The offsets leave at least one time each for training and for validation.
    first_test = 2 + np.argmin(np.abs(share_from[2:] - _HELD_OUT_SHARE))
    first_valid = 1 + np.argmin(np.abs(share_from[1:first_test] - share_from[first_test] - _HELD_OUT_SHARE))
    conditions = [events.times >= distinct[first_test], events.times >= distinct[first_valid]]
    return _by_part(events, np.select(conditions, [_TEST, _VALID]))


def as_given(train: Events, valid: Events, test: Events, needs_validation: bool) -> Split:
    """Keep a given split. If it lacks needed validation events, each user's last training event becomes one."""
    if needs_validation and not len(valid):
        is_last = _from_end(train, least=MIN_EVENTS_TO_HOLD_OUT - 1) == 1
        valid = train[is_last]
        train = train[~is_last]
    return Split(train, valid.signed_in(), test.signed_in(), np.arange(train.n_users - len(train.anonymous)))


def _by_part(events: Events, part: Ints) -> Split:
    """Split events by a number for each, which is _TEST, _VALID, or anything else for training."""
    train = events[(part != _TEST) & (part != _VALID)]
    valid = events[part == _VALID].signed_in()
    test = events[part == _TEST].signed_in()
    return Split(train, valid, test, np.unique(test.users))


def _from_end(events: Events, least: int) -> Ints:
    """Return 1 for each user's last event, 2 for the one before it, and so on.

    Anonymous events, and those of a user with fewer than `least` events, get 0.
    """
    length = events.user_counts()[events.users]
    return np.where((length >= least) & ~events.is_anonymous(events.users), length - events.positions(), 0)
