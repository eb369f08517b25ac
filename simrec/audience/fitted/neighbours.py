"""Each item's neighbours: the items that its consumers take more often than others do at the same time.

The **lift** from one item to another is how many times more often the second stands near the first in a user's history
than its share of that period's events would explain.
"""

import numpy as np
from scipy import sparse

from simrec.core.arrays import Floats, Ints, kernel
from simrec.data import Events
from simrec.data.life_cycles import LifeCycles

_MOST_NEIGHBOURS = 100
LIFT_STEP = 1 / 32
"""Log lifts are rounded to multiples of this, which is far below their error, so that one fits in a byte."""


def log_lifts(
    events: Events, life_cycles: LifeCycles | None, offsets: Ints, weights: Floats, shrinkage: float
) -> sparse.csr_array:
    """Return items x items: in each item's row, the log lifts of its strongest neighbours.

    Args:
        events: The log.
        life_cycles: Its life cycles, or None if its catalogue is still.
        offsets: How many places after an event those of the same user stand that count as near it. Negative is before.
        weights: How much an event at each of those offsets counts.
        shrinkage: This is added to both the observed and the expected weight, so that rare pairs get lifts near 1.
    """
    sequences = events.in_sequences()
    periods: Ints = np.zeros(len(sequences), np.int32)
    shares: Floats = sequences.item_counts()[None] / max(len(sequences), 1)
    if life_cycles:
        periods = life_cycles.periods.of_events(sequences)
        shares = life_cycles.shares
    by_item, starts = sequences.index_by_item()
    log = (sequences.users, sequences.items, periods)
    shares_by_item = np.ascontiguousarray(shares.T)
    neighbours, lifts = _strongest(log, by_item, starts, offsets, weights, shares_by_item, shrinkage, _MOST_NEIGHBOURS)
    lifts = np.round(lifts / LIFT_STEP) * LIFT_STEP
    rows, places = np.nonzero(lifts)
    return sparse.csr_array((lifts[rows, places], (rows, neighbours[rows, places])), shape=(events.n_items,) * 2)


@kernel
def _strongest(
    log: tuple[Ints, Ints, Ints],
    by_item: Ints,
    starts: Ints,
    offsets: Ints,
    weights: Floats,
    shares: Floats,
    shrinkage: float,
    n_kept: int,
) -> tuple[Ints, Floats]:
    """Return two items x `n_kept` arrays: each item's neighbours, and their log lifts, which are 0 in unused places.

    `log` has the user, item and period of each event, user by user. An item's events are those that `by_item` lists
    from its entry of `starts` on. `shares` is items x periods.
    """
    users, items, periods = log
    n_items, n_periods = shares.shape
    neighbours = np.zeros((n_items, n_kept), np.int32)
    lifts = np.zeros((n_items, n_kept), np.float32)
    observed = np.zeros(n_items)
    found = np.empty(n_items, np.int32)
    for item in range(n_items):
        # Add up the weights of the events near this item's, by item and by period.
        n_found = 0
        by_period = np.zeros(n_periods)
        for event in by_item[starts[item] : starts[item + 1]]:
            for place, offset in enumerate(offsets):
                near = event + offset
                if 0 <= near < len(users) and users[near] == users[event]:
                    if observed[items[near]] == 0:
                        found[n_found] = items[near]
                        n_found += 1
                    observed[items[near]] += weights[place]
                    by_period[periods[near]] += weights[place]

        # Keep the neighbours that explain the most of those events, and not the rare ones with the highest lifts.
        found_lifts = np.empty(n_found)
        explained = np.empty(n_found)
        for place in range(n_found):
            other = found[place]
            expected = 0.0
            for period in range(n_periods):
                expected += by_period[period] * shares[other, period]
            found_lifts[place] = max(np.log((observed[other] + shrinkage) / (expected + shrinkage)), 0.0)
            explained[place] = observed[other] * found_lifts[place]
            observed[other] = 0
        for place, kept in enumerate(np.argsort(-explained)[:n_kept]):
            neighbours[item, place] = found[kept]
            lifts[item, place] = found_lifts[kept]
    return neighbours, lifts
