"""A query's recent events and its selection of rows, against plain Python."""

from typing import NamedTuple

import numpy as np
import pytest
from helpers import events_of, hiding
from hypothesis import given, settings
from hypothesis import strategies as st

from simrec.data import Events
from simrec.ranking import Candidates, History, Holdout, Query

N_USERS = 6
N_ITEMS = 9
N_ROWS = 12
ANONYMOUS = range(2, 4)


class Case(NamedTuple):
    """A query, and what it was made from."""

    query: Query
    log: Events
    later: list
    """The (user, item, time) of each event that follows the log."""
    times: np.ndarray | None
    lengths: np.ndarray | None


@st.composite
def cases(draw):
    """Draw an unsorted log with few distinct times, so that events tie with each other and with the query's rows."""
    rng = np.random.default_rng(draw(st.integers(0, 9999)))
    n_events = draw(st.sampled_from([40, 5, 0]))
    log = Events(
        rng.integers(N_USERS, size=n_events),
        rng.integers(N_ITEMS, size=n_events),
        N_USERS,
        N_ITEMS,
        times=rng.integers(5, size=n_events).astype(float) if draw(st.booleans()) else None,
        anonymous=draw(st.sampled_from([ANONYMOUS, range(0)])),
    )

    history = History.of(log)
    later = []
    for time in draw(st.sampled_from([[], [5.0], [4.0, 5.0, 5.0, 6.0]])):
        users = rng.integers(N_USERS, size=rng.integers(5))
        items = rng.integers(N_ITEMS, size=len(users))
        history = history.followed_by(users, items, time)
        later += [(user, item, time) for user, item in zip(users, items, strict=True)]

    users = rng.integers(N_USERS, size=N_ROWS)
    times = rng.integers(-1, 8, size=N_ROWS).astype(float) if draw(st.booleans()) else None
    lengths = rng.integers(9, size=N_ROWS) if draw(st.booleans()) else None
    candidates = Candidates.unconsumed(log)[users]
    if times is not None:
        candidates = candidates.at(times)
    return Case(Query(users, candidates, history, lengths), log, later, times, lengths)


def known_events(case, row):
    """Return the (item, time) of each event that a row knows, oldest first."""
    user = case.query.users[row]
    log = case.log
    if user in log.anonymous:
        return []
    log_times = np.zeros(len(log)) if log.times is None else log.times
    logged = [(item, time) for who, item, time in zip(log.users, log.items, log_times, strict=True) if who == user]
    logged.sort(key=lambda event: event[1])  # ties keep the log's order
    if case.lengths is not None:
        logged = logged[: case.lengths[row]]
    later = [(item, time) for who, item, time in case.later if who == user]
    deadline = np.inf if case.times is None else case.times[row]
    return [(item, time) for item, time in logged + later if time <= deadline]


def assert_recent_events(query, case, rows, n):
    """Check a query that should consist of these rows of the case's own."""
    items = np.full((len(rows), n), -1)
    times = np.full((len(rows), n), np.nan)
    for place, row in enumerate(rows):
        for column, (item, time) in enumerate(known_events(case, row)[::-1][:n]):
            items[place, column] = item
            times[place, column] = time
    recent = query.recent_events(n)
    np.testing.assert_array_equal(recent.items, items)
    np.testing.assert_array_equal(recent.times, times)


@settings(max_examples=200)
@given(cases(), st.sampled_from([3, 1, 20, 0]))
def test_recent_events_are_the_latest_that_each_row_knows(case, n):
    assert_recent_events(case.query, case, range(N_ROWS), n)


SELECTIONS = {
    "a slice": [slice(3, 9)],
    "an empty slice": [slice(0)],
    "a reversed slice": [slice(None, None, -2)],
    "a mask": [np.arange(N_ROWS) % 3 > 0],
    "repeated indices": [np.array([7, 0, 7, -1])],
    "a slice of a slice": [slice(2, 11), slice(3, 7)],
    "a mask of a slice": [slice(2, 6), np.array([True, False, False, True])],
    "a slice of indices": [np.array([9, 4, 4, 1]), slice(1, 4)],
}


@pytest.mark.parametrize("selection", SELECTIONS)
@settings(max_examples=15)
@given(case=cases())
def test_selected_rows_keep_their_users_times_candidates_and_events(selection, case):
    query = case.query
    rows = np.arange(N_ROWS)
    for selector in SELECTIONS[selection]:
        query = query[selector]
        rows = rows[selector]

    assert len(query) == len(rows)
    assert query.n_items == N_ITEMS
    np.testing.assert_array_equal(query.users, case.query.users[rows])
    np.testing.assert_equal(query.times, None if case.times is None else case.times[rows])
    np.testing.assert_array_equal(query.candidates.hidden.toarray(), case.query.candidates.hidden.toarray()[rows])
    assert_recent_events(query, case, rows, 4)
    assert_recent_events(query.barring(np.arange(N_ITEMS) < 2), case, rows, 4)


def test_a_history_worked_by_hand():
    log = Events([0, 1, 0, 0], [5, 6, 7, 8], 2, N_ITEMS, times=np.array([10.0, 15.0, 20.0, 20.0]))
    history = History.of(log)
    longer = history.followed_by(np.array([0]), np.array([3]), 30.0)
    users = np.array([0, 0, 0, 1])
    deadlines = np.array([30.0, 20.0, 19.0, 14.0])

    recent = longer.latest(users, 2, until=deadlines)
    assert recent.items.tolist() == [[3, 8], [8, 7], [5, -1], [-1, -1]]
    np.testing.assert_array_equal(recent.times, [[30, 20], [20, 20], [10, np.nan], [np.nan, np.nan]])
    assert history.latest(users, 1).items.ravel().tolist() == [8, 8, 8, 6]  # the shorter history is unchanged
    assert history.latest(users, 1, lengths=np.array([2, 1, 0, 5])).items.ravel().tolist() == [7, 5, -1, 6]


def test_a_query_without_a_history_has_no_recent_events():
    recent = Query.for_users(np.array([4, 0]), N_ITEMS).recent_events(2)
    assert recent.items.tolist() == [[-1, -1], [-1, -1]]
    assert np.isnan(recent.times).all()


def test_a_user_who_is_newer_than_the_log_has_only_later_events():
    history = History.of(events_of([[1, 2]], N_ITEMS)).followed_by(np.array([3]), np.array([7]), 1.0)
    recent = Query.for_users(np.array([0, 1, 3, 50]), N_ITEMS, history).recent_events(2)
    assert recent.items.tolist() == [[2, 1], [-1, -1], [7, -1], [-1, -1]]


def test_a_holdout_knows_no_event_after_its_users_first_held_out_one():
    log = Events([0, 0, 1], [1, 2, 3], 2, N_ITEMS, times=np.array([1.0, 5.0, 2.0]))
    held_out = Events([0, 0], [7, 8], 2, N_ITEMS, times=np.array([3.0, 9.0]))
    holdout = Holdout.of(held_out, hiding([[], []], N_ITEMS), 2, History.of(log))
    assert holdout.query.times.tolist() == [3.0]
    assert holdout.query.recent_events(2).items.tolist() == [[1, -1]]
