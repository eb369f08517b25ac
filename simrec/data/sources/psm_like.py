"""The synthetic log `psm-like`, which has the published statistics of a public broadcaster's log."""

import numpy as np
import pandas as pd

from simrec.core.arrays import Floats, Ints

N_USERS = 14_658
N_ITEMS = 552
N_EVENTS = 83_082

_SEED = 2021
_LEAST_EVENTS = 5
_DIMENSIONS = 8
_TASTE_DEVIATION = 2.0
_CORRECTION_STEPS = np.minimum(1, 0.75 ** np.arange(-8, 14))  # shrinking, so that the counts settle
# Popularity follows a power law within each segment: first rank, last rank, share of training events, exponent.
_SEGMENTS = ((1, 6, 0.385, 0.55), (7, 10, 0.089, 1.2), (11, 48, 0.324, 0.9), (49, N_ITEMS, 0.202, 1.4))


def psm_like() -> pd.DataFrame:
    """Return the log. Each user consumes their best items by taste, popularity and noise, in a shuffled order."""
    rng = np.random.default_rng(_SEED)
    activity = rng.lognormal(sigma=1.5, size=N_USERS)
    lengths = _LEAST_EVENTS + rng.multinomial(N_EVENTS - _LEAST_EVENTS * N_USERS, activity / activity.sum())
    users = np.repeat(np.arange(N_USERS), lengths)
    preference_ranks = np.concatenate([rng.permutation(length) for length in lengths])
    in_training = np.concatenate([np.arange(length) < length - 2 for length in lengths])

    tastes = rng.normal(size=(N_USERS, _DIMENSIONS)) @ rng.normal(size=(_DIMENSIONS, N_ITEMS))
    utilities = (tastes * _TASTE_DEVIATION / tastes.std() + rng.gumbel(size=tastes.shape)).astype(np.float32)

    target = _target_shares() * in_training.sum()
    popularity = np.log(target)
    for step in _CORRECTION_STEPS:
        items = _nth_best(utilities + popularity.astype(np.float32), users, preference_ranks)
        counts = np.bincount(items[in_training], minlength=N_ITEMS)
        popularity += step * np.log((target + 1) / (counts + 1))

    # Shuffled ids, so that breaking ties by id says nothing about popularity.
    item_ids = rng.permutation(N_ITEMS)[items]
    turns = rng.permutation(N_EVENTS)
    times = turns[np.lexsort((turns, users))]  # users take turns at random, each in their own order
    return pd.DataFrame({"user": users + 1, "item": item_ids + 1}).astype("str").assign(time=times)


def _target_shares() -> Floats:
    """Return the share of training events that each item should have, from the most popular down."""
    shares = []
    for first, last, total, exponent in _SEGMENTS:
        weights = np.arange(first, last + 1.0) ** -exponent
        shares.append(weights * total / weights.sum())
    return np.concatenate(shares)


def _nth_best(scores: Floats, users: Ints, ranks: Ints) -> Ints:
    """Return, for each pair of a user and a rank, the item that has that rank among the user's scores.

    The scores are sorted with the item in their ten low bits, which is several times faster than argsort.
    """
    keys = (scores * 2**14).astype(np.int32) << 10 | np.arange(N_ITEMS, dtype=np.int32)
    keys.sort(axis=1)
    return keys[users, -1 - ranks] & 1023
