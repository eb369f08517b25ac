"""Training, validation and test events."""

from dataclasses import dataclass

import numpy as np

from simrec.base.arrays import Ints
from simrec.data.events import Events

MIN_EVENTS_TO_HOLD_OUT = 3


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
    length = events.user_counts()[events.users]
    from_end = np.where(length >= MIN_EVENTS_TO_HOLD_OUT, length - events.positions(), 0)
    test = events[from_end == 1]
    train = events[(from_end != 1) & (from_end != 2)]
    return Split(train, events[from_end == 2], test, np.sort(test.users))
