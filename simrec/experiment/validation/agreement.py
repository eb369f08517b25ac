"""How well agents predict held-out events, and whether they rank policies as those events do."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import kendalltau

from simrec.audience import Tastes, among_candidates
from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.data import Events
from simrec.ranking import MOST_VALIDATION_USERS, Candidates, best_columns, hits

Checks = dict[str, tuple[float, float]]
"""By name, a value and its naive baseline."""

_LEAST_POLICIES = 3


@dataclass(frozen=True)
class Agreement:
    checks: Checks
    recalls: dict[str, dict[str, float]]
    """By policy: what `agents` expect, and what was `held_out`."""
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
    """`tastes` were fitted to `train`. The rows of `candidates` and of each policy's lists belong to `users`."""
    tested = np.flatnonzero(test.user_counts()[users])
    tested = tested[np.linspace(0, len(tested) - 1, min(len(tested), MOST_VALIDATION_USERS)).astype(int)]
    users, candidates, lists = users[tested], candidates[tested], {name: each[tested] for name, each in lists.items()}
    # Neither side knows anything of an item without a training event, so neither is judged on one.
    candidates = replace(candidates, barred=train.item_counts() == 0)
    wanted, popularity = test.pairs()[users], np.log(train.item_rates() + 1).astype(np.float32)

    # Each total is for the agents, and then for popularity.
    log_chances, n_events, n_hits, expected = np.zeros(2), 0, np.zeros(2), np.zeros((len(lists), 2))
    for rows, of_agents in tastes.predictions(users, candidates, rng):
        of_popularity = among_candidates(np.tile(popularity, (len(of_agents), 1)), candidates, rows)
        possible = wanted[rows].toarray() & (of_popularity > 0)
        n_events += possible.sum()
        for column, chances in enumerate((of_agents, of_popularity)):
            log_chances[column] += np.log(np.maximum(chances[possible], 1e-30), dtype=np.float64).sum()
            n_hits[column] += hits(best_columns(chances, k).items, wanted[rows]).any(axis=1).sum()
            expected[:, column] += [_chance_of(each[rows], chances) for each in lists.values()]

    real = [float((hits(each, wanted).sum(axis=1) / wanted.sum(axis=1)).mean()) for each in lists.values()]
    taus = [kendalltau(real, each).statistic if len(lists) >= _LEAST_POLICIES else np.nan for each in expected.T]
    pairs = {
        "heldout_loglik": log_chances / n_events if n_events else [np.nan] * 2,
        "heldout_hr": n_hits / len(users),
        "policy_rank_tau": taus,
    }
    recalls = zip(lists, (expected[:, 0] / len(users)).tolist(), real, strict=True)
    return Agreement(
        {name: (float(value), float(baseline)) for name, (value, baseline) in pairs.items()},
        {name: {"agents": agents, "held_out": held_out} for name, agents, held_out in recalls},
        len(users),
    )


def _chance_of(lists: Ints, chances: Floats) -> float:
    """Summed over users: the chance that the next item is in the list."""
    return float((np.take_along_axis(chances, lists, axis=1) * (lists != NO_ITEM)).sum(dtype=np.float64))
