"""Propensities: the probability that a random ranker puts a given item in a given slot, computed and not sampled."""

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel

_WIDEST_GAP = 15.0  # between neighbouring logits; a wider one only makes a probability of 3e-7 smaller still
_EARLIEST = -12.0  # where the integral starts, in log time relative to the first expected arrival
_LATEST = 3.5  # where it ends, relative to the k-th


@kernel
def places_in(pools: Ints, lists: Ints) -> Ints:
    """Return the column at which each item of `lists` stands in the same row of `pools`, or -1 if it is not there."""
    places = np.full(lists.shape, -1, np.int64)
    for row in range(len(lists)):
        for slot in range(lists.shape[1]):
            for place in range(pools.shape[1]):
                if pools[row, place] == lists[row, slot] != NO_ITEM:
                    places[row, slot] = place
    return places


@kernel
def plackett_luce(logits: Floats, places: Ints) -> Floats:
    """Return the probability that a Plackett-Luce list has each given entry in the given slot.

    A list is the order of a race, in which each entry arrives after an exponential time with the rate exp(logit). An
    entry's probability for slot r is the integral, over time, of its arriving then with exactly r others before it. In
    log time, the trapezoid rule is almost exact.

    Args:
        logits: A rows x entries array. Each row descends from 0, and may end in minus infinity.
        places: A rows x k array with the entry that is asked about in each slot, or -1. A row's entries are distinct.
    """
    k = places.shape[1]
    probabilities = np.zeros(places.shape)
    step = min(0.5, 1.3 / np.sqrt(k))
    for row in range(len(logits)):
        log_rates = _narrow_gaps(logits[row])
        if not len(log_rates):
            continue
        first = _EARLIEST - np.log(np.exp(log_rates).sum())
        last = _LATEST - log_rates[min(k, len(log_rates)) - 1]
        log_times = np.arange(first, last, step)

        # The entries that are not asked about are rivals in every slot, so they are counted once.
        is_asked = np.zeros(len(log_rates) + 1, np.bool_)  # a place of -1 sets the spare last entry
        is_asked[places[row]] = True
        n_before = np.zeros((k, len(log_times)))
        n_before[0] = 1.0
        waiting = np.empty((len(log_rates), len(log_times)))
        for place in range(len(log_rates)):
            for node in range(len(log_times)):
                waiting[place, node] = np.exp(-np.exp(min(log_rates[place] + log_times[node], 6.0)))
            if not is_asked[place]:
                _join_race(n_before, waiting[place])

        for slot, asked in enumerate(places[row]):
            if asked >= 0:
                n_before_asked = n_before[: slot + 1].copy()
                for other in places[row]:
                    if other >= 0 and other != asked:
                        _join_race(n_before_asked, waiting[other])
                arriving = np.exp(np.minimum(log_rates[asked] + log_times, 6.0)) * waiting[asked]
                probabilities[row, slot] = min(step * (arriving * n_before_asked[slot]).sum(), 1.0)
    return probabilities


@kernel
def _narrow_gaps(logits: Floats) -> Floats:
    """Return a row's finite logits with no gap wider than _WIDEST_GAP, which keeps the range of the integral short."""
    narrowed = np.zeros((logits > -np.inf).sum())
    for place in range(1, len(narrowed)):
        narrowed[place] = narrowed[place - 1] - min(logits[place - 1] - logits[place], _WIDEST_GAP)
    return narrowed


@kernel
def _join_race(n_before: Floats, waiting: Floats) -> None:
    """Add one entry to the distribution of the number of arrivals, in place.

    `n_before[n, node]` is the probability that exactly n entries have arrived by that time, and `waiting[node]` is the
    probability that the new entry has not.
    """
    for n in range(len(n_before) - 1, 0, -1):
        for node in range(len(waiting)):
            n_before[n, node] = n_before[n, node] * waiting[node] + n_before[n - 1, node] * (1 - waiting[node])
    for node in range(len(waiting)):
        n_before[0, node] *= waiting[node]


@kernel
def epsilon_greedy(n_better: Ints, n_candidates: Ints, epsilon: float) -> Floats:
    """Return the probability that an epsilon-greedy list has each given item in the given slot.

    Args:
        n_better: A rows x k array with the number of candidates that outscore each slot's item. k stands for k or more.
        n_candidates: The number of candidates of each row.
        epsilon: The probability that a slot is filled at random.
    """
    k = n_better.shape[1]
    probabilities = np.zeros(n_better.shape)
    for row in range(len(probabilities)):
        for slot in range(min(k, n_candidates[row])):
            # unlisted[n] is the probability that the item is not yet listed, and nor are n better ones.
            unlisted = np.zeros(k + 2)
            unlisted[n_better[row, slot]] = 1
            for earlier in range(slot):
                per_item = epsilon / (n_candidates[row] - earlier)
                for n in range(k + 1):
                    takes_worse = max(epsilon - (n + 1) * per_item, 0.0)
                    takes_better = 1 - epsilon + (n + 1) * per_item
                    unlisted[n] = unlisted[n] * takes_worse + unlisted[n + 1] * takes_better
            as_the_best = (1 - epsilon) * unlisted[0]
            at_random = epsilon * unlisted.sum() / (n_candidates[row] - slot)
            probabilities[row, slot] = as_the_best + at_random
    return probabilities
