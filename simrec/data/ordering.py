"""Putting events in order of time, in a way that the order of a file's rows does not affect."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simrec.core.arrays import Ints
from simrec.core.streams import Streams
from simrec.data.settings import NOBODY

_Keys = NDArray[np.uint64]


def in_order(rows: pd.DataFrame, seed: int | None) -> pd.DataFrame:
    """Sort events, oldest first, and add a column `first` that marks each user's first event with an item.

    Events with the same time, or all of them if there are no times, are shuffled by the seed. With None for the seed
    they keep the order of the rows. The parts of a given split stay apart. Every anonymous event is a first one.
    """
    users, user_ids = _codes(rows["user"])
    items, item_ids = _codes(rows["item"])
    pairs = users.astype(np.int64) * len(item_ids) + items
    sort_keys = [_sortable(rows[name]) for name in ("time", "part") if name in rows]
    order = np.lexsort(sort_keys) if sort_keys else np.arange(len(rows))

    is_tied = np.ones(len(rows), bool)  # with the event before it
    is_tied[0] = False
    for key in sort_keys:
        is_tied[1:] &= np.diff(key[order]) == 0
    if seed is not None and is_tied.any():
        identities = _mixed(_hashes(user_ids)[users]) + _hashes(item_ids)[items]
        for name in ("episode", "from_list"):
            if name in rows:
                identities = _mixed(identities) + pd.util.hash_pandas_object(rows[name], index=False).to_numpy()
        order = order[_shuffle_ties(identities[order], is_tied, seed)]

    is_repeat = pd.Series(pairs[order]).duplicated().to_numpy()
    is_anonymous = (user_ids == NOBODY)[users[order]]
    return rows.take(order).assign(first=~is_repeat | is_anonymous)


def _shuffle_ties(identities: _Keys, is_tied: NDArray[np.bool_], seed: int) -> Ints:
    """Return an order in which each run of tied events is shuffled.

    An event's position comes from a hash of the event itself and the seed, and so not from its row.
    """
    tied = np.flatnonzero(is_tied | np.roll(is_tied, -1))
    runs = np.cumsum(~is_tied[tied]).astype(np.uint64)
    salt = Streams(seed).get("ties").integers(2**63, dtype=np.uint64)
    # Numbering a user's repeats of an item keeps them from always standing together.
    noise = _mixed(_mixed(identities[tied] + salt) + _occurrences(identities[tied]))
    run_bits = np.uint64(int(runs[-1]).bit_length())
    order = np.arange(len(identities))
    # One sort does it, with the run in a key's high bits and the noise in its low bits.
    keys = runs << (np.uint64(64) - run_bits) | noise >> run_bits
    order[tied] = tied[np.argsort(keys)]
    return order


def _occurrences(keys: Ints) -> _Keys:
    """Count, for each key, how often it has come before."""
    ordered = np.sort(keys)
    repeated = pd.Series(keys)
    repeated = repeated[repeated.isin(ordered[1:][ordered[1:] == ordered[:-1]])]
    counts = np.zeros(len(keys), np.uint64)
    counts[repeated.index] = repeated.groupby(repeated, sort=False).cumcount()
    return counts


def _codes(ids: pd.Series) -> tuple[Ints, pd.Index]:
    """Return an index for each row, and the distinct ids."""
    categories = ids.astype("category").cat
    return categories.codes.to_numpy(), categories.categories


def _sortable(column: pd.Series) -> NDArray[np.int64 | np.float64]:
    return (column.astype("int64") if column.dtype.kind == "M" else column).to_numpy()


def _hashes(ids: pd.Index) -> _Keys:
    return pd.util.hash_array(ids.to_numpy(object), categorize=False)


def _mixed(keys: _Keys) -> _Keys:
    """Hash the keys again, so that sums of them do not collide."""
    return pd.util.hash_array(keys)
