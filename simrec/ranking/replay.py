"""Replaying a log: the request for a list that would have come just before each logged event."""

import numpy as np

from simrec.core.arrays import Ints
from simrec.data import Events
from simrec.ranking.candidates import Candidates
from simrec.ranking.history import History
from simrec.ranking.query import Query


class Replay:
    """This makes the query that would have come just before a logged event."""

    def __init__(self, log: Events, allows_repeats: bool) -> None:
        self._log = log
        self._history = History.of(log)
        self._n_earlier = _n_earlier_in_time(log)
        self._by_user = log.order_by_user()
        self._places = np.argsort(self._by_user)  # in that order, a user's earlier events stand just before an event
        self._n_hidden = log.positions() * (~log.is_anonymous(log.users) & (not allows_repeats))

    @property
    def most_hidden(self) -> int:
        """The most items that any one query hides."""
        return int(self._n_hidden.max())

    def query(self, events: Ints) -> Query:
        """Return a query with a row for each of these positions in the log."""
        log = self._log
        assert log.times is not None
        n_hidden = self._n_hidden[events]
        rows = np.repeat(np.arange(len(events)), n_hidden)
        steps_back = np.cumsum(n_hidden)[rows] - np.arange(len(rows))
        earlier_items = log.items[self._by_user[self._places[events][rows] - steps_back]]
        hidden = Events(rows, earlier_items, len(events), log.n_items).pairs()
        candidates = Candidates(hidden, log.availability, log.times[events])
        return Query(log.users[events], candidates, self._history, self._n_earlier[events])


def _n_earlier_in_time(log: Events) -> Ints:
    """Return, for each event, how many of its user's events precede it in time. Tied events keep the log's order.

    This differs from the log's order in a given split, whose parts stay apart whatever their times.
    """
    assert log.times is not None
    by_time = np.argsort(log.times, kind="stable")
    n_earlier = np.empty(len(log), np.int64)
    n_earlier[by_time] = log[by_time].positions()
    return n_earlier
