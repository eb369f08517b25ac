"""How well agents predict held-out events, and whether they judge policies as those events do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.stats import kendalltau

from simrec.core.arrays import Floats, Ints
from simrec.experiment.validation.noise import STANDARD_ERRORS, Check, Checks, paired_check, seldom_exceeded
from simrec.experiment.validation.predictions import StepPredictions
from simrec.experiment.validation.steps import Step

_N_SAMPLES = 200
_PRIOR_HITS = 0.5  # so that a policy without a hit has a finite log
# Agents misjudge a pair if the ratio of its recalls is off by the first factor, or by the second in the wrong order.
_WRONG_SIZE = 1.5
_WRONG_ORDER = 1.1


@dataclass(frozen=True)
class Agreement:
    """How well the agents agree with the log."""

    checks: Checks
    recalls: dict[str, dict[str, float]]
    """For each policy, the recall that the `agents` expect, and its recall of the `held_out` events."""
    misjudged: list[list[str]]
    """The pairs of policies whose recalls the agents compare wrongly, beyond what chance explains."""
    n_users: int
    """The number of users whose held-out events were compared."""


def agreement_of(
    steps: Sequence[Step],
    predictions: Sequence[StepPredictions],
    lists: Mapping[str, Sequence[Ints]],
    rng: np.random.Generator,
) -> Agreement:
    """Sum up the predictions of all steps. `lists` has each policy's lists in each step, in the predictions' order."""
    listed_users = np.concatenate([step.query.users for step in steps])
    users = _predicted_users(steps)
    chosen = np.concatenate([step.chosen for step in steps])
    hits = np.array([(np.concatenate(each) == chosen[:, None]).any(axis=1) for each in lists.values()])
    is_possible = np.concatenate([each.is_possible for each in predictions])

    def joined(predictor: str, name: str) -> Floats:
        return np.concatenate([getattr(getattr(each, predictor), name) for each in predictions], axis=-1)

    def of_possible(name: str) -> Check:
        values, baselines = (joined(each, name)[is_possible] for each in ("agents", "tasteless"))
        return paired_check(values, baselines, users[is_possible])

    # Each predicted event stands for several of its step's events.
    scales = [len(step.chosen) / len(step.predicted_rows) for step in steps]
    weights = np.repeat(scales, [len(step.predicted_rows) for step in steps])
    expected = weights * joined("agents", "expected_hits")
    # A step whose catalogue is still has one row for all futures.
    by_step = (scale * each.agents.expected_by_future for scale, each in zip(scales, predictions, strict=True))
    by_future = np.sum(np.broadcast_arrays(*by_step), axis=0)
    covariance = _error_covariance(hits, listed_users, expected, users, by_future)
    real, of_agents, of_tasteless = (
        _log_total(each) for each in (hits, expected, weights * joined("tasteless", "expected_hits"))
    )
    chance_errors = rng.multivariate_normal(
        np.zeros(len(lists)), covariance, _N_SAMPLES, method="eigh", check_valid="ignore"
    )
    checks = {
        "heldout_loglik": of_possible("log_likelihoods"),
        "heldout_hr": of_possible("hits"),
        "policy_rank_tau": Check(
            _tau(of_agents, real),
            _tau(of_tasteless, real),
            seldom_exceeded(np.array([1 - _tau(of_agents, of_agents + errors) for errors in chance_errors])),
        ),
        "policy_level_error": Check(
            float(np.abs(of_agents - real).mean()),
            float(np.abs(of_tasteless - real).mean()),
            seldom_exceeded(np.abs(chance_errors).mean(axis=1)),
        ),
    }
    names = list(lists)
    recalls = {
        name: {"agents": float(expected[row].sum() / len(chosen)), "held_out": float(hits[row].mean())}
        for row, name in enumerate(names)
    }
    misjudged = [[names[one], names[other]] for one, other in misjudged_pairs(real, of_agents, covariance)]
    return Agreement(checks, recalls, misjudged, len(np.unique(listed_users)))


def against_recent_popularity(steps: Sequence[Step], predictions: Sequence[StepPredictions]) -> Check:
    """Compare the agents' log likelihood with that of recent popularity, at the half-life that is best in hindsight."""
    is_possible = np.concatenate([each.is_possible for each in predictions])
    users = _predicted_users(steps)[is_possible]
    of_agents = np.concatenate([each.agents.log_likelihoods for each in predictions])[is_possible]
    by_half_life = np.hstack([each.recent_log_likelihoods for each in predictions])[:, is_possible]
    return paired_check(of_agents, by_half_life[by_half_life.sum(axis=1).argmax()], users)


def misjudged_pairs(real: Floats, expected: Floats, covariance: Floats) -> list[tuple[int, int]]:
    """Return the pairs of policies that the agents compare wrongly.

    Args:
        real: The log of each policy's real recall.
        expected: The log of the recall that the agents expect.
        covariance: Policies x policies: that of the difference between the two, if the agents are right.
    """
    pairs = []
    for one, other in combinations(range(len(real)), 2):
        real_gap = real[one] - real[other]
        expected_gap = expected[one] - expected[other]
        variance = covariance[one, one] + covariance[other, other] - 2 * covariance[one, other]
        noise = STANDARD_ERRORS * np.sqrt(max(variance, 0))
        error = abs(expected_gap - real_gap)
        is_wrong_order = real_gap * expected_gap < 0 and error > max(noise, np.log(_WRONG_ORDER))
        if is_wrong_order or error > noise + np.log(_WRONG_SIZE):
            pairs.append((one, other))
    return pairs


def _predicted_users(steps: Sequence[Step]) -> Ints:
    return np.concatenate([step.query.users[step.predicted_rows] for step in steps])


def _log_total(by_event: Floats) -> Floats:
    return np.log(by_event.sum(axis=1) + _PRIOR_HITS)


def _tau(one: Floats, other: Floats) -> float:
    return float(kendalltau(one, other).statistic)


def _error_covariance(hits: Floats, hit_users: Ints, expected: Floats, users: Ints, by_future: Floats) -> Floats:
    """Return policies x policies: the covariance of the logs of real over expected hits, if the agents are right.

    Chance decides which users are tested, what they take, and which future comes true. `hits` and
    `expected` are policies x events, and each is followed by the users of its events.
    """
    totals = [each.sum(axis=1, keepdims=True) + _PRIOR_HITS for each in (hits, expected)]
    parts = np.hstack([hits / totals[0], -expected / totals[1]])
    by_user = np.array([np.bincount(np.concatenate([hit_users, users]), each) for each in parts])
    covariance = by_user @ by_user.T
    # A few hits can understate their own variance, which is at least that of a binomial count.
    least_variances = (1 - hits.mean(axis=1)) / np.minimum(*totals)[:, 0]
    is_rare = np.minimum(*totals)[:, 0] < 10
    covariance += np.diag(np.maximum(least_variances - covariance.diagonal(), 0) * is_rare)
    return covariance + np.cov(np.log(by_future + _PRIOR_HITS), rowvar=False, bias=True)
