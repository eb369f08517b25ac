"""How closely simulated events resemble the log."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from simrec.audience import BROWSED
from simrec.core.arrays import Floats, Ints
from simrec.data import USER_CLUSTERS, Dataset, Events
from simrec.experiment.validation.agreement import Check, Checks
from simrec.metrics.exposure import error_of_exposure
from simrec.metrics.summaries import mean
from simrec.simulation import RoundResult

_ACTIVITY_BINS = 10
_PAIRED_ITEMS = 50
_LEAST_PAIRED_ITEMS = 4
_FITTING_PASSES = 10


def as_logged(first_rounds: Iterable[RoundResult], log: Events, with_list: bool) -> Events:
    """Return the events of these rounds. Where no list produced the log, only those found by browsing count."""
    users, items, ranks = np.concatenate([(each.users, each.items, each.ranks) for each in first_rounds], axis=1)
    events = Events(users, items, log.n_users, log.n_items)
    return events if with_list else events[ranks == BROWSED]


def goodness_of_fit(
    simulated: Events, dataset: Dataset, available: Floats, allows_repeats: bool, rng: np.random.Generator
) -> Checks:
    """Compare simulated events with the log: by item, by user, by cluster of users, and by pair of items.

    The baseline of the first two is that all are alike. That of the others is the same events with shuffled users.

    Args:
        simulated: The agents' events.
        dataset: The log, with a user for each agent.
        available: For each item, 1 if the agents could consume it, and else 0.
        allows_repeats: Whether an agent may consume an item again.
        rng: For the shuffle.
    """
    log = dataset.events
    shuffled = Events(rng.permutation(simulated.users), simulated.items, log.n_users, log.n_items)
    logged_rates = log.item_rates() * available
    return {
        "item_popularity": Check(distance(simulated.item_counts(), logged_rates), distance(available, logged_rates)),
        "user_activity": _activity_check(simulated, log),
        "user_clusters": Check(_cluster_error(simulated, dataset), _cluster_error(shuffled, dataset)),
        "item_cooccurrence": Check(
            _pair_correlation(simulated, log, allows_repeats), _pair_correlation(shuffled, log, allows_repeats=True)
        ),
    }


def distance(first: Floats | Ints, second: Floats | Ints) -> float:
    """Return the total variation distance between two arrays of counts, each taken as shares of its sum."""
    return error_of_exposure(first, second) / 2


def _activity_check(simulated: Events, log: Events) -> Check:
    """Compare the shares of the events that fall to each tenth of the users, from the least active to the most."""
    activity_ranks = np.argsort(np.argsort(log.user_counts(), kind="stable"))
    bin_of_user = activity_ranks * _ACTIVITY_BINS // log.n_users
    logged_counts = np.bincount(bin_of_user[log.users], minlength=_ACTIVITY_BINS)
    simulated_counts = np.bincount(bin_of_user[simulated.users], minlength=_ACTIVITY_BINS)
    if_all_alike = np.bincount(bin_of_user, minlength=_ACTIVITY_BINS)
    return Check(distance(simulated_counts, logged_counts), distance(if_all_alike, logged_counts))


def _cluster_error(simulated: Events, dataset: Dataset) -> float:
    """Return the mean error in how much each cluster of users favours blockbusters.

    The comparison is with held-out events, since the training events that define a cluster exaggerate it.
    """
    held_out = dataset.split.valid + dataset.split.test
    return mean(np.abs(_blockbuster_excess(simulated, dataset) - _blockbuster_excess(held_out, dataset)))


def _blockbuster_excess(events: Events, dataset: Dataset) -> Floats:
    """Return the share of blockbusters among each user cluster's events, less their share among all events."""
    is_blockbuster = dataset.item_clusters[events.items] == 0
    clusters = dataset.user_clusters[events.users]
    shares = np.array([mean(is_blockbuster[clusters == cluster]) for cluster in range(len(USER_CLUSTERS))])
    return shares - mean(is_blockbuster)


def _pair_correlation(simulated: Events, log: Events, allows_repeats: bool) -> float:
    """Return how well the agents match the log in which top items go together.

    For each pair of top items, a residual says how much having had one raises the probability of the other. The result
    is the correlation between the residuals of the log and those of the simulated events.
    """
    top_items = np.argsort(-log.item_counts(), kind="stable")[:_PAIRED_ITEMS]
    if len(top_items) < _LEAST_PAIRED_ITEMS:
        return np.nan
    logged = log.signed_in().pairs()[:, top_items].astype(float)
    consumed = simulated.pairs()[:, top_items].astype(float)
    opportunities = 1.0 if allows_repeats else _remaining_opportunities(logged, log.user_counts())
    of_log = _pair_residuals(logged, logged, 1.0)
    of_agents = _pair_residuals(logged, consumed, opportunities)
    if of_log.std() == 0 or of_agents.std() == 0:
        return np.nan
    return float(np.corrcoef(of_log, of_agents)[0, 1])


def _remaining_opportunities(logged: sparse.csr_array, activity: Ints) -> Floats:
    """Return, for items x items, the total activity of the users who have had the first and not yet the second.

    Where nothing is consumed twice, those who had one item are the likelier to have used the other up.
    """
    weighted = logged.multiply(activity[:, None]).T
    return weighted.sum(axis=1)[:, None] - (weighted @ logged).toarray()


def _pair_residuals(first: sparse.csr_array, second: sparse.csr_array, opportunities: Floats | float) -> Floats:
    """Return, for each pair of different items, by how many standard errors they share more users than is expected.

    Args:
        first: Users x items: who has had each item.
        second: Users x items: who has had, or goes on to have, each item.
        opportunities: Items x items, or one number for all: the weight of each pair in what is expected.
    """
    is_pair = ~np.eye(first.shape[1], dtype=bool)
    observed = (first.T @ second).toarray() * is_pair
    # Iterative proportional fitting: the expected counts get the observed margins, and nothing else.
    expected = is_pair * opportunities
    for _ in range(_FITTING_PASSES):
        for axis in (0, 1):
            expected *= observed.sum(axis, keepdims=True) / np.maximum(expected.sum(axis, keepdims=True), 1e-12)
    return ((observed - expected) / np.sqrt(expected + 1))[is_pair]
