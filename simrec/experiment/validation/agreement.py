"""How well agents predict held-out events, and whether they rank policies as those events do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.stats import kendalltau

from simrec.audience import Tastes, among_candidates
from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.data import Events
from simrec.ranking import MOST_VALIDATION_USERS, Candidates, best_columns, hits

_LEAST_POLICIES_TO_RANK = 3
_LEAST_PROBABILITY = 1e-30


@dataclass(frozen=True)
class Check:
    """One measure of how well the agents match the log, beside the same measure for a naive baseline."""

    value: float
    baseline: float


Checks = dict[str, Check]


@dataclass(frozen=True)
class Agreement:
    """How well the agents agree with the log."""

    checks: Checks
    recalls: dict[str, dict[str, float]]
    """For each policy, the recall that the `agents` expect, and its recall of the `held_out` events."""
    n_users: int
    """The number of users whose held-out events were compared."""


def held_out_agreement(
    tastes: Tastes,
    train: Events,
    test: Events,
    users: Ints,
    candidates: Candidates,
    lists: Mapping[str, Ints],
    k: int,
    rng: np.random.Generator,
) -> Agreement:
    """Compare the agents' predictions of the test events with those of item popularity.

    Args:
        tastes: The agents' tastes, fitted to `train`.
        train: The events that the agents and the baseline know.
        test: The held-out events.
        users: The users to check. Those without a test event are skipped, and many are thinned out evenly.
        candidates: A row for each of `users`.
        lists: By policy, `users` x list length.
        k: The number of most probable items among which a test event counts as a hit.
        rng: For the agents' predictions.
    """
    checked = _checked_rows(test, users)
    users = users[checked]
    lists = {policy: items[checked] for policy, items in lists.items()}
    # Neither side knows anything of an item without a training event, so neither is judged on one.
    candidates = replace(candidates[checked], barred=train.item_counts() == 0)
    wanted = test.pairs()[users]
    log_popularity = np.log(train.item_rates() + 1).astype(np.float32)

    agents = _Predictor(len(lists), k)
    popularity = _Predictor(len(lists), k)
    for rows, of_agents in tastes.predictions(users, candidates, rng):
        of_popularity = among_candidates(np.tile(log_popularity, (len(of_agents), 1)), candidates, rows)
        block_wanted = wanted[rows]
        is_possible = block_wanted.toarray() & (of_popularity > 0)
        block_lists = [items[rows] for items in lists.values()]
        agents.add(of_agents, block_wanted, is_possible, block_lists)
        popularity.add(of_popularity, block_wanted, is_possible, block_lists)

    n_users = len(users)
    held_out_recalls = [_recall(items, wanted) for items in lists.values()]
    checks = {
        "heldout_loglik": Check(agents.mean_log_likelihood(), popularity.mean_log_likelihood()),
        "heldout_hr": Check(float(agents.n_hits / n_users), float(popularity.n_hits / n_users)),
        "policy_rank_tau": Check(agents.rank_tau(held_out_recalls), popularity.rank_tau(held_out_recalls)),
    }
    recalls = {
        policy: {"agents": float(expected / n_users), "held_out": held_out}
        for policy, expected, held_out in zip(lists, agents.expected_hits, held_out_recalls, strict=True)
    }
    return Agreement(checks, recalls, n_users)


class _Predictor:
    """The totals of one predictor of users' next items, over blocks of users.

    Attributes:
        n_hits: The number of users with a test event among their k most probable items.
        expected_hits: For each policy, the expected number of users whose next item is in their list.
    """

    def __init__(self, n_policies: int, k: int) -> None:
        self._k = k
        self._log_likelihood = 0.0
        self._n_events = 0
        self.n_hits = np.float64(0)
        self.expected_hits = np.zeros(n_policies)

    def add(self, probabilities: Floats, wanted: sparse.csr_array, is_possible: Bools, lists: Sequence[Ints]) -> None:
        """Add a block of users.

        Args:
            probabilities: Users x items: the predicted probability that the item is the user's next.
            wanted: Users x items: the test events.
            is_possible: Users x items: the test events that are among the candidates.
            lists: Each policy's lists for these users.
        """
        of_events = np.maximum(probabilities[is_possible], _LEAST_PROBABILITY)
        self._log_likelihood += np.log(of_events, dtype=np.float64).sum()
        self._n_events += len(of_events)
        most_probable = best_columns(probabilities, self._k).items
        self.n_hits += hits(most_probable, wanted).any(axis=1).sum()
        self.expected_hits += [_expected_hits(items, probabilities) for items in lists]

    def mean_log_likelihood(self) -> float:
        return float(self._log_likelihood / self._n_events) if self._n_events else np.nan

    def rank_tau(self, held_out_recalls: Sequence[float]) -> float:
        """Return Kendall's tau between the policies' order by these recalls and the order that is predicted."""
        if len(held_out_recalls) < _LEAST_POLICIES_TO_RANK:
            return np.nan
        return float(kendalltau(held_out_recalls, self.expected_hits).statistic)


def _checked_rows(test: Events, users: Ints) -> Ints:
    """Return the indices of the users with a test event, or of an evenly spaced sample if there are too many."""
    tested = np.flatnonzero(test.user_counts()[users])
    n_checked = min(len(tested), MOST_VALIDATION_USERS)
    return tested[np.linspace(0, len(tested) - 1, n_checked).astype(int)]


def _recall(lists: Ints, wanted: sparse.csr_array) -> float:
    """Return the share of a user's test events that are in their list, averaged over the users."""
    return float((hits(lists, wanted).sum(axis=1) / wanted.sum(axis=1)).mean())


def _expected_hits(lists: Ints, probabilities: Floats) -> float:
    """Return the probability that a user's next item is in their list, summed over the users."""
    of_slots = np.take_along_axis(probabilities, lists, axis=1) * (lists != NO_ITEM)
    return float(of_slots.sum(dtype=np.float64))
