"""Resampling a log to more or fewer users, each of whom has the whole history of a real one."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from simrec.core.arrays import Ints
from simrec.core.errors import InputError
from simrec.data.dataset import Dataset
from simrec.data.events import Events
from simrec.data.split import Split


def with_users(dataset: Dataset, n_users: int | None, rng: np.random.Generator) -> Dataset:
    """Return a data set with this many users, who are copies of the real ones.

    All real users are copied equally often, and the remainder is drawn at random. The items, their clusters and the
    period stay those of the whole log.
    """
    log = dataset.events
    if n_users is None or n_users == log.n_users:
        return dataset
    n_copies = n_users // log.n_users + (rng.permutation(log.n_users) < n_users % log.n_users)
    origins = np.repeat(np.arange(log.n_users), n_copies)
    split = Split(
        _copied(dataset.split.train, n_copies),
        _copied(dataset.split.valid, n_copies),
        _copied(dataset.split.test, n_copies),
        np.flatnonzero(np.isin(origins, dataset.split.listed_users)),
    )
    if not len(split.test):
        raise InputError(f"world.agents: none of those {n_users:,} has enough events to be tested on. Raise it.")
    copy_numbers = np.arange(n_users) - np.searchsorted(origins, origins) + 1
    return replace(
        dataset,
        friends=None if dataset.friends is None else _copied_friends(dataset.friends, origins, copy_numbers),
        events=_copied(log, n_copies),
        split=split,
        user_ids=_copied_ids(dataset.user_ids, origins, copy_numbers),
        user_clusters=dataset.user_clusters[origins],
        segments={name: members[origins] for name, members in dataset.segments.items()},
        features=dataset.features.of_users(origins),
        origins=origins,
    )


def _copied_ids(ids: list[str], origins: Ints, copy_numbers: Ints) -> list[str]:
    """Call the copies of `ana` `ana`, `ana#2` and so on, with a mark that no real id holds."""
    mark = "#"
    while any(mark in name for name in ids):
        mark += "#"
    copies = zip(origins.tolist(), copy_numbers.tolist(), strict=True)
    return [ids[origin] if number == 1 else f"{ids[origin]}{mark}{number}" for origin, number in copies]


def _copied_friends(friends: sparse.csr_array, origins: Ints, copy_numbers: Ints) -> sparse.csr_array:
    """Let the first copies know each other, the second copies each other, and so on, so that nobody gains friends."""
    pairs = friends[origins][:, origins].tocoo()
    is_same_copy = copy_numbers[pairs.row] == copy_numbers[pairs.col]
    copied = sparse.csr_array((pairs.data * is_same_copy, pairs.coords), pairs.shape)
    copied.eliminate_zeros()
    return copied


def _copied(events: Events, n_copies: Ints) -> Events:
    """Repeat each event for every copy of its user. The copies of one user are numbered in a row."""
    first_copies = np.concatenate([[0], np.cumsum(n_copies)])
    repeats = n_copies[events.users]
    repeated = events[np.repeat(np.arange(len(events)), repeats)]
    offsets = np.arange(len(repeated)) - np.repeat(np.cumsum(repeats) - repeats, repeats)
    users = first_copies[repeated.users] + offsets
    anonymous = range(first_copies[events.anonymous.start], first_copies[events.anonymous.stop])
    return replace(repeated, users=users, n_users=int(first_copies[-1]), anonymous=anonymous)
