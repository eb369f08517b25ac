"""How closely the first round's simulated events resemble the log."""

import math

import numpy as np
from scipy import sparse

from simrec.core.arrays import Bools, Floats, Ints
from simrec.core.streams import Streams
from simrec.data import USER_CLUSTERS, Dataset, Events
from simrec.data.clusters import cluster_items
from simrec.data.clusters_in_time import clusters_at_events
from simrec.data.life_cycles import LifeCycles
from simrec.experiment.arms import ArmKey, ArmResults
from simrec.experiment.logs import as_logged
from simrec.experiment.validation.noise import STANDARD_ERRORS, Check, Checks, distance, distance_by_chance
from simrec.experiment.worlds import CalibratedWorld
from simrec.metrics.summaries import mean
from simrec.scenario import life_cycles_in
from simrec.store import BASE_WORLD

_ACTIVITY_BINS = 10
_PAIRED_ITEMS = 50
_LEAST_PAIRED_ITEMS = 4
_FITTING_PASSES = 10


def first_round_checks(base: CalibratedWorld, arm_results: ArmResults) -> Checks:
    """Check that the baseline arm's first round, in all replicates and without premieres, resembles the log."""
    scenario = base.scenario
    assert scenario.simulation is not None
    dataset = base.data.agents
    log = dataset.events
    rounds = [arm_results[ArmKey(BASE_WORLD, scenario.simulation.baseline, number)].rounds[0] for number in base.starts]
    users, items = np.concatenate([as_logged(each, scenario.world) for each in rounds], axis=1)
    simulated = Events(users, items, log.n_users, log.n_items)[items < log.n_items]

    start = base.starts[1]
    available = start.replicate.context.clock.available(start.state.recommender.log, 1)[: log.n_items]
    wanted = log.item_rates() * available
    life_cycles = life_cycles_in(scenario.world, base.data.whole)
    if life_cycles:
        drawn = [each.replicate.context.catalogue.shares_by_round for each in base.starts.values()]
        wanted = np.sum([shares[1, : log.n_items] for shares in drawn if shares is not None], axis=0)
    rng = Streams(scenario.seed).get("resemblance")
    return goodness_of_fit(simulated, dataset, wanted, life_cycles, scenario.world.allows_repeats, rng)


def goodness_of_fit(
    simulated: Events,
    dataset: Dataset,
    wanted: Floats,
    life_cycles: LifeCycles | None,
    allows_repeats: bool,
    rng: np.random.Generator,
) -> Checks:
    """Compare simulated events with the log: by item, by user, by cluster of users, and by pair of items.

    The baseline of the first two is that all are alike. That of the others is the same events with shuffled users.

    Args:
        simulated: The agents' events.
        dataset: The log, with a user for each agent.
        wanted: The items' shares to which the agents were calibrated, up to a factor. An unavailable item has 0.
        life_cycles: Those of the log, if the world follows them.
        allows_repeats: Whether an agent may consume an item again.
        rng: For the shuffle, and for the samples that show what chance explains.
    """
    log = dataset.events
    shuffled = Events(rng.permutation(simulated.users), simulated.items, log.n_users, log.n_items)
    n_pairs = max(math.comb(min(log.n_items, _PAIRED_ITEMS), 2), 1)
    return {
        "item_popularity": Check(
            distance(simulated.item_counts(), wanted),
            distance((wanted > 0).astype(float), wanted),
            distance_by_chance(wanted, len(simulated), rng),
        ),
        "user_activity": _activity_check(simulated, log, rng),
        "user_clusters": _cluster_check(simulated, shuffled, dataset, wanted, life_cycles),
        "item_cooccurrence": Check(
            _pair_correlation(simulated, log, allows_repeats),
            _pair_correlation(shuffled, log, allows_repeats=True),
            STANDARD_ERRORS * math.sqrt(1 / n_pairs),  # of the difference of two correlations
        ),
    }


def _activity_check(simulated: Events, log: Events, rng: np.random.Generator) -> Check:
    """Compare the shares of the events that fall to each tenth of the users, from the least active to the most."""
    activity_ranks = np.argsort(np.argsort(log.user_counts(), kind="stable"))
    bin_of_user = activity_ranks * _ACTIVITY_BINS // log.n_users
    logged_counts = np.bincount(bin_of_user[log.users], minlength=_ACTIVITY_BINS)
    simulated_counts = np.bincount(bin_of_user[simulated.users], minlength=_ACTIVITY_BINS)
    if_all_alike = np.bincount(bin_of_user, minlength=_ACTIVITY_BINS)
    noise = distance_by_chance(logged_counts, len(simulated), rng)
    return Check(distance(simulated_counts, logged_counts), distance(if_all_alike, logged_counts), noise)


def _cluster_check(
    simulated: Events, shuffled: Events, dataset: Dataset, wanted: Floats, life_cycles: LifeCycles | None
) -> Check:
    """Check the mean error in how much each cluster of users favours blockbusters.

    The comparison is with held-out events, since the training events that define a cluster exaggerate it.
    """
    held_out = dataset.split.valid + dataset.split.test
    of_held_out = clusters_at_events(held_out, life_cycles) if life_cycles else dataset.item_clusters[held_out.items]
    of_simulated = (cluster_items(wanted) if life_cycles else dataset.item_clusters)[simulated.items]
    real, real_variances = _excess(of_held_out == 0, dataset.user_clusters[held_out.users])
    of_agents, variances = _excess(of_simulated == 0, dataset.user_clusters[simulated.users])
    of_shuffled, _ = _excess(of_simulated == 0, dataset.user_clusters[shuffled.users])
    noise = STANDARD_ERRORS * mean(np.sqrt(real_variances + variances))
    return Check(mean(np.abs(of_agents - real)), mean(np.abs(of_shuffled - real)), noise)


def _excess(is_blockbuster: Bools, user_clusters: Ints) -> tuple[Floats, Floats]:
    """Return the share of blockbusters in each user cluster's events less that in all, and that share's variance."""
    of_clusters = [is_blockbuster[user_clusters == cluster] for cluster in range(len(USER_CLUSTERS))]
    shares = np.array([mean(each) for each in of_clusters])
    overall = mean(is_blockbuster)
    return shares - overall, np.array(
        [overall * (1 - overall) / len(each) if len(each) else np.nan for each in of_clusters]
    )


def _pair_correlation(simulated: Events, log: Events, allows_repeats: bool) -> float:
    """Return how well the agents match the log in which top items go together.

    For each pair of top items, a residual says how much having had one raises the probability of the other. The result
    is the correlation between the residuals of the log and those of the simulated events.
    """
    top_items = log.most_popular(_PAIRED_ITEMS)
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
