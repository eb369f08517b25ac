"""Training, validation and test events. Anonymous events are never held out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simrec.core.arrays import Ints
from simrec.core.errors import InputError
from simrec.data.events import Events

MIN_EVENTS_TO_HOLD_OUT = 3
_HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Split:
    train: Events
    valid: Events
    test: Events
    listed_users: Ints
    """The users for whom the offline study makes lists."""

    @cached_property
    def has_repeats(self) -> bool:
        return (self.train + self.valid + self.test).has_repeats()


def leave_one_out(events: Events) -> Split:
    """A user's last event is test and the one before it validation."""
    return _by_part(events, _from_end(events, least=MIN_EVENTS_TO_HOLD_OUT))


def at_random(events: Events, rng: np.random.Generator) -> Split:
    """A tenth of each user's events is test and a tenth validation, rounded, and at least one each."""
    order = rng.permutation(len(events))
    place = np.empty(len(events), np.int64)
    place[order] = _from_end(events[order], least=MIN_EVENTS_TO_HOLD_OUT)
    n_held = np.maximum(np.floor(_HELD_OUT_SHARE * events.user_counts() + 0.5), 1)[events.users]
    return _by_part(events, np.ceil(place / n_held).astype(np.int64))


def by_time(events: Events) -> Split:
    """The log's last tenth is test and the tenth before it validation. Events of one time stay together."""
    assert events.times is not None
    distinct, counts = np.unique(events.times, return_counts=True)
    if len(distinct) < MIN_EVENTS_TO_HOLD_OUT:
        raise InputError(f"offline.split: time needs three different times, and the log has {len(distinct)}.")
    share_from = 1 - (np.cumsum(counts) - counts) / len(events)
    test = 2 + np.argmin(np.abs(share_from[2:] - _HELD_OUT_SHARE))
    valid = 1 + np.argmin(np.abs(share_from[1:test] - share_from[test] - _HELD_OUT_SHARE))
    return _by_part(events, np.select([events.times >= distinct[test], events.times >= distinct[valid]], [1, 2]))


def as_given(train: Events, valid: Events, test: Events, needs_validation: bool) -> Split:
    """Where validation events are needed and none are given, each user's last training event becomes one."""
    if needs_validation and not len(valid):
        last = _from_end(train, least=MIN_EVENTS_TO_HOLD_OUT - 1) == 1
        train, valid = train[~last], train[last]
    return Split(train, valid.signed_in(), test.signed_in(), np.arange(train.n_users - len(train.anonymous)))


def _by_part(events: Events, part: Ints) -> Split:
    """1 is test, 2 is validation, and any other number training."""
    test = events[part == 1].signed_in()
    return Split(events[(part != 1) & (part != 2)], events[part == 2].signed_in(), test, np.unique(test.users))


def _from_end(events: Events, least: int) -> Ints:
    """1 for a user's last event, 2 for the one before, and so on; 0 for all of a user with fewer than `least`."""
    length = events.user_counts()[events.users]
    return np.where((length >= least) & ~events.is_anonymous(events.users), length - events.positions(), 0)
