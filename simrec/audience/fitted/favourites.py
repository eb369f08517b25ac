"""An agent's favourites: a few items that stand for its taste. A row of them has `NO_ITEM` in any unused place."""

import numpy as np
from scipy import sparse

from simrec.core.arrays import NO_ITEM, Floats, Ints


def sampled_favourites(histories: sparse.csr_array, n: int, rng: np.random.Generator) -> Ints:
    """Return histories x n: a random sample of each history's items, or all of them if it has no more."""
    lengths = np.diff(histories.indptr)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    shuffled = histories.indices[np.argsort(rows + rng.random(len(rows)))]  # within each row
    columns = np.arange(len(rows)) - histories.indptr[rows]
    fits = columns < n
    favourites = np.full((len(lengths), n), NO_ITEM, np.int32)
    favourites[rows[fits], columns[fits]] = shuffled[fits]
    return favourites


def drifted_favourites(favourites: Ints, consumed: sparse.csr_array, kept: Floats, rng: np.random.Generator) -> Ints:
    """Replace each favourite, with the probability 1 - kept, by a random one of the items in its row of `consumed`."""
    picks = consumed.indptr[:-1, None] + rng.random(favourites.shape) * np.diff(consumed.indptr)[:, None]
    is_replaced = (rng.random(favourites.shape) >= kept[:, None]) & (favourites != NO_ITEM)
    return np.where(is_replaced, consumed.indices[picks.astype(int)], favourites).astype(np.int32)
