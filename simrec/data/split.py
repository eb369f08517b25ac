"""Training, validation and test events."""

from dataclasses import dataclass

import numpy as np

from simrec.base.arrays import Ints
from simrec.data.events import Events

MIN_EVENTS_TO_HOLD_OUT = 3
_RANDOM_SHARE = 0.1


@dataclass(frozen=True)
class Split:
    train: Events
    valid: Events
    test: Events
    listed_users: Ints
    """The users for whom the offline study makes lists."""


def leave_one_out(events: Events) -> Split:
    """A user's last event is test and the one before it validation. Repeated events are left out."""
    events = events[events.is_first()]
    from_end = _from_end(events, least=MIN_EVENTS_TO_HOLD_OUT)
    test = events[from_end == 1]
    train = events[(from_end != 1) & (from_end != 2)]
    return Split(train, events[from_end == 2], test, np.sort(test.users))


def at_random(events: Events, rng: np.random.Generator) -> Split:
    """A tenth of each user's events is test and a tenth validation, rounded, and at least one each."""
    events = events[events.is_first()]
    order = rng.permutation(len(events))
    place = np.empty(len(events), np.int64)
    place[order] = _from_end(events[order], least=MIN_EVENTS_TO_HOLD_OUT)
    n_held = np.maximum(np.floor(_RANDOM_SHARE * events.user_counts() + 0.5), 1)[events.users]
    part = np.ceil(place / n_held)
    test = events[part == 1]
    return Split(events[(part != 1) & (part != 2)], events[part == 2], test, np.unique(test.users))


def as_given(train: Events, valid: Events, test: Events) -> Split:
    """Where no validation events are given, each user's last training event becomes one."""
    if not len(valid):
        last = _from_end(train, least=MIN_EVENTS_TO_HOLD_OUT - 1) == 1
        train, valid = train[~last], train[last]
    return Split(train, valid, test, np.arange(train.n_users))


def _from_end(events: Events, least: int) -> Ints:
    """1 for a user's last event, 2 for the one before, and so on; 0 for all of a user with fewer than `least`."""
    length = events.user_counts()[events.users]
    return np.where(length >= least, length - events.positions(), 0)
