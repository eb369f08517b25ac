"""The held-out events on which agents and policies are tested, and what they may know before each.

A dated log is tested on its last fifth, in steps. Before each step, all sides learn from everything that came earlier.
Any other log is tested in one step, on the offline study's test events.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from simrec.core.arrays import Ints
from simrec.data import Dataset, Events
from simrec.ranking import Query, Replay

LATER_SHARE = 0.2
N_STEPS = 5
_CELLS = 14_000_000  # of a step's table of predicted events x items
_LEAST_PREDICTED = 300
_MOST_PREDICTED = 4000
_LISTED_PER_PREDICTED = 8  # a real hit is far noisier than an expected one, and far cheaper


@dataclass(frozen=True)
class Step:
    """A sample of held-out events, with what was known before them."""

    known: Events
    query: Query
    """A row for each held-out event. Only items with a known event are candidates."""
    chosen: Ints
    """The item of each held-out event, which may be a new one."""
    predicted_rows: Ints
    """The events that the agents predict too, which are a random sample of them."""

    def predicted(self) -> "Step":
        """Return the step of only those events."""
        rows = self.predicted_rows
        return Step(self.known, self.query[rows], self.chosen[rows], np.arange(len(rows)))


def steps_in_time(log: Events, n_steps: int, allows_repeats: bool, rng: np.random.Generator) -> list[Step]:
    """Cut a log's last fifth into steps of about equal size. Tied events stay together, so there may be fewer."""
    assert log.times is not None
    log = log[np.argsort(log.times, kind="stable")]
    assert log.times is not None
    cuts = np.quantile(log.times, np.linspace(1 - LATER_SHARE, 1, n_steps + 1), method="lower")
    replay = Replay(log, allows_repeats)
    steps = []
    for start, stop in pairwise(np.searchsorted(log.times, cuts, side="right")):
        signed_in = start + np.flatnonzero(~log.is_anonymous(log.users[start:stop]))
        if len(signed_in) and len(log[:start].signed_in()) > 1:
            events = _sample(signed_in, log.n_items, rng)
            steps.append(_step(log[:start], replay.query(events), log.items[events], rng))
    return steps


def step_of_split(dataset: Dataset, test_query: Query, rng: np.random.Generator) -> Step:
    """Return the step of a split's test events. `test_query` has a row for each of its listed users."""
    split = dataset.split
    # The agents of the simulation have every item of the log, so a test event of an unknown one says nothing of them.
    of_known_items = np.flatnonzero(split.train.item_counts()[split.test.items])
    test = split.test[_sample(of_known_items if len(of_known_items) else np.arange(1), split.test.n_items, rng)]
    return _step(split.train, test_query[np.searchsorted(split.listed_users, test.users)], test.items, rng)


def _step(known: Events, query: Query, chosen: Ints, rng: np.random.Generator) -> Step:
    predicted_rows = np.sort(rng.permutation(len(chosen))[: _n_predicted(known.n_items)])
    return Step(known, query.barring(known.item_counts() == 0), chosen, predicted_rows)


def _sample(events: Ints, n_items: int, rng: np.random.Generator) -> Ints:
    return np.sort(rng.permutation(events)[: _LISTED_PER_PREDICTED * _n_predicted(n_items)])


def _n_predicted(n_items: int) -> int:
    return int(np.clip(_CELLS // n_items, _LEAST_PREDICTED, _MOST_PREDICTED))
