"""A log with more or fewer users, each of whom has the whole history of one of the real ones."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from simrec.core.arrays import Ints
from simrec.core.errors import InputError
from simrec.data.dataset import Dataset
from simrec.data.events import Events
from simrec.data.split import Split


def with_users(dataset: Dataset, n_users: int | None, rng: np.random.Generator) -> Dataset:
    """All are taken equally often, and the remainder at random. Items, clusters and period stay the whole log's."""
    log, split = dataset.events, dataset.split
    if n_users is None or n_users == log.n_users:
        return dataset
    copies = n_users // log.n_users + (rng.permutation(log.n_users) < n_users % log.n_users)
    origins = np.repeat(np.arange(log.n_users), copies)
    parts = [_copied(events, copies) for events in (split.train, split.valid, split.test)]
    if not len(parts[-1]):
        raise InputError(f"world.agents: none of those {n_users:,} has enough events to be tested on. Raise it.")
    mark = "#"
    while any(mark in name for name in dataset.user_ids):
        mark += "#"
    numbers = np.arange(n_users) - np.searchsorted(origins, origins) + 1
    friends = dataset.friends
    if friends is not None:  # the second copies know each other, and so on, so that nobody gains friends
        friends = friends[origins][:, origins].tocoo()
        friends = sparse.csr_array(
            (friends.data * (numbers[friends.row] == numbers[friends.col]), friends.coords), friends.shape
        )
        friends.eliminate_zeros()
    return replace(
        dataset,
        friends=friends,
        events=_copied(log, copies),
        split=Split(parts[0], parts[1], parts[2], np.flatnonzero(np.isin(origins, split.listed_users))),
        user_ids=[
            dataset.user_ids[u] + f"{mark}{n}" * (n > 1)
            for u, n in zip(origins.tolist(), numbers.tolist(), strict=True)
        ],
        user_clusters=dataset.user_clusters[origins],
        features=dataset.features.of_users(origins),
        origins=origins,
    )


def _copied(events: Events, copies: Ints) -> Events:
    firsts, repeats = np.concatenate([[0], np.cumsum(copies)]), copies[events.users]
    taken = events[np.repeat(np.arange(len(events)), repeats)]
    within = np.arange(len(taken)) - np.repeat(np.cumsum(repeats) - repeats, repeats)
    anonymous = range(firsts[events.anonymous.start], firsts[events.anonymous.stop])
    return replace(taken, users=firsts[taken.users] + within, n_users=int(firsts[-1]), anonymous=anonymous)
