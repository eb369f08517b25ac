"""The models of the Cornac library, as plug-ins. The library is optional, so it is imported only where it is used."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats
from simrec.data import Events
from simrec.models.adapters.repeatable import accepted_by, global_seed, seed_from
from simrec.models.interface import Training
from simrec.ranking import Query


class CornacModel:
    """A plug-in that wraps a Cornac model, which learns from a matrix of ratings or from sessions.

    A rating is the number of a user's events with an item. A session is all of one user's events.
    """

    def __init__(self, factory: Callable[..., Any], options: dict[str, Any]) -> None:
        from cornac.models import NextBasketRecommender, NextItemRecommender

        self._factory = factory
        self._options = options
        model = self._new_model(seed=0)  # so that wrong options are reported before the run
        if isinstance(model, NextBasketRecommender):
            raise TypeError("it learns from baskets, and a log has none")
        self.is_sequential = isinstance(model, NextItemRecommender)

    def _new_model(self, seed: int) -> Any:
        defaults = accepted_by(self._factory, seed=seed, num_threads=1, use_gpu=False, verbose=False)
        return self._factory(**(defaults | self._options))

    def fit(self, training: Training) -> None:
        events = training.events
        seed = seed_from(training)
        self._n_items = events.n_items
        self._is_known = events.user_counts() > 0
        self._longest_history = int(events.user_counts().max(initial=1))
        if not len(events):  # Cornac refuses an empty log
            return
        # Some models take no seed, or draw from the global generators as well. Some warn about items without events.
        with global_seed(seed), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            self._model = self._new_model(seed)
            self._model.fit(_sessions(events, seed) if self.is_sequential else _ratings(events, seed))

    def score_query(self, query: Query) -> Floats:
        """Score one row at a time, as Cornac does. Users without training events get the fallback, and here zeros."""
        scores = np.zeros((len(query), self._n_items))
        latest = query.recent_events(self._longest_history if self.is_sequential else 0).items
        for row in np.flatnonzero(self._is_known[query.users]):
            # Within a round, a user may consume an item that arrived after the training.
            history = [item for item in latest[row, ::-1].tolist() if NO_ITEM < item < self._n_items]
            user = int(query.users[row])
            if not self.is_sequential:
                scores[row] = np.ravel(self._model.score(user))
            elif history:
                scores[row] = np.ravel(self._model.score(user, history_items=history))
        return scores


def _ratings(events: Events, seed: int) -> Any:
    """Return Cornac's data set of ratings for a log."""
    from cornac.data import Dataset

    counts = events.matrix().tocoo()
    triples = (counts.row.astype(np.int64), counts.col.astype(np.int64), counts.data.astype(np.float64))
    return Dataset(**_users_and_items(events), uir_tuple=triples, seed=seed)


def _sessions(events: Events, seed: int) -> Any:
    """Return Cornac's data set of sessions for a log."""
    from cornac.data import SequentialDataset

    ordered = events.in_sequences()
    users, sessions = np.unique(ordered.users, return_inverse=True)
    return SequentialDataset(
        **_users_and_items(events),
        uir_tuple=(ordered.users.astype(np.int64), ordered.items.astype(np.int64), np.ones(len(ordered))),
        num_sessions=len(users),
        sid_map=_own_numbers(len(users)),
        session_indices=sessions,
        timestamps=(ordered.positions() if ordered.times is None else ordered.times).astype(np.int64),
        seed=seed,
    )


def _users_and_items(events: Events) -> dict[str, Any]:
    """Return the arguments by which a data set numbers its users and items as simrec does."""
    return {
        "num_users": events.n_users,
        "num_items": events.n_items,
        "uid_map": _own_numbers(events.n_users),
        "iid_map": _own_numbers(events.n_items),
    }


def _own_numbers(count: int) -> dict[int, int]:
    return {number: number for number in range(count)}
