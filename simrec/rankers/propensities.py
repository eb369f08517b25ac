"""The probability that a stochastic ranker puts a given item in a given slot, computed and not sampled."""

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel

_WIDEST_GAP = 15.0  # between neighbouring logits; a wider one turns a chance of 3e-7 into a smaller one
_EARLIEST, _LATEST = -12.0, 3.5  # in log time: before the first arrival is expected, and after the k-th


@kernel
def places_in(pools: Ints, lists: Ints) -> Ints:
    """Where each item of a list stands in the same row of `pools`, or -1."""
    places = np.full(lists.shape, -1, np.int64)
    for row in range(len(lists)):
        for slot in range(lists.shape[1]):
            for place in range(pools.shape[1]):
                if pools[row, place] == lists[row, slot] != NO_ITEM:
                    places[row, slot] = place
    return places


@kernel
def plackett_luce(logits: Floats, places: Ints) -> Floats:
    """The chance that slot r holds the entry `places[row, r]`, which are distinct, of logits that descend from 0.

    A list is a race in which each entry arrives at the rate exp(logit). The chance is the integral, over time, of
    the entry arriving then with exactly r others before it. In log time the trapezoid rule is all but exact.
    """
    k, chances = places.shape[1], np.zeros(places.shape)
    step = min(0.5, 1.3 / np.sqrt(k))
    for row in range(len(logits)):
        levels = np.zeros((logits[row] > -np.inf).sum())
        if not len(levels):
            continue
        for place in range(1, len(levels)):
            levels[place] = levels[place - 1] - min(logits[row, place - 1] - logits[row, place], _WIDEST_GAP)
        first = _EARLIEST - np.log(np.exp(levels).sum())
        log_times = np.arange(first, _LATEST - levels[min(k, len(levels)) - 1], step)
        is_asked, n_before = np.zeros(len(levels) + 1, np.bool_), np.zeros((k, len(log_times)))
        is_asked[places[row]], n_before[0] = True, 1.0
        waiting = np.empty((len(levels), len(log_times)))
        for place in range(len(levels)):
            for node in range(len(log_times)):
                waiting[place, node] = np.exp(-np.exp(min(levels[place] + log_times[node], 6.0)))
            if not is_asked[place]:
                _join_race(n_before, waiting[place])
        for slot, asked in enumerate(places[row]):
            if asked >= 0:
                own = n_before[: slot + 1].copy()
                for other in places[row]:
                    if other >= 0 and other != asked:
                        _join_race(own, waiting[other])
                arriving = np.exp(np.minimum(levels[asked] + log_times, 6.0)) * waiting[asked]
                chances[row, slot] = min(step * (arriving * own[slot]).sum(), 1.0)
    return chances


@kernel
def _join_race(n_before: Floats, waiting: Floats) -> None:
    """`n_before[n, time]` is the chance that exactly n have arrived. Add a runner, who may still be waiting."""
    for n in range(len(n_before) - 1, 0, -1):
        for node in range(len(waiting)):
            n_before[n, node] = n_before[n, node] * waiting[node] + n_before[n - 1, node] * (1 - waiting[node])
    for node in range(len(waiting)):
        n_before[0, node] *= waiting[node]


@kernel
def epsilon_greedy(n_better: Ints, n_candidates: Ints, epsilon: float) -> Floats:
    """The chance that each slot holds the item that has `n_better` candidates above it; k stands for k or more."""
    k, chances = n_better.shape[1], np.zeros(n_better.shape)
    for row in range(len(chances)):
        for slot in range(min(k, n_candidates[row])):
            unlisted = np.zeros(k + 2)  # by the number of better items that are also still unlisted
            unlisted[n_better[row, slot]] = 1
            for earlier in range(slot):
                each = epsilon / (n_candidates[row] - earlier)
                for n in range(k + 1):
                    stays = max(epsilon - (n + 1) * each, 0.0)
                    unlisted[n] = unlisted[n] * stays + unlisted[n + 1] * (1 - epsilon + (n + 1) * each)
            chances[row, slot] = (1 - epsilon) * unlisted[0] + epsilon * unlisted.sum() / (n_candidates[row] - slot)
    return chances
