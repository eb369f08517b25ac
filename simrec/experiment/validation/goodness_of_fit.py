"""How closely simulated events resemble the log."""

from collections.abc import Iterable

import numpy as np

from simrec.audience import BROWSED
from simrec.core.arrays import Floats, Ints
from simrec.data import USER_CLUSTERS, Dataset, Events
from simrec.experiment.validation.agreement import Checks
from simrec.metrics.exposure import error_of_exposure, mean
from simrec.simulation import RoundResult

_ACTIVITY_BINS = 10
_PAIRED_ITEMS = 50


def as_logged(first_rounds: Iterable[RoundResult], log: Events, with_list: bool) -> Events:
    """The first round of each replicate. Where no list produced the log, only what was found by browsing."""
    users, items, ranks = np.concatenate([(each.users, each.items, each.ranks) for each in first_rounds], axis=1)
    return Events(users, items, log.n_users, log.n_items)[(ranks == BROWSED) | with_list]


def goodness_of_fit(
    simulated: Events, dataset: Dataset, available: Floats, once_only: bool, rng: np.random.Generator
) -> Checks:
    log = dataset.events
    by_activity = np.argsort(np.argsort(log.user_counts(), kind="stable")) * _ACTIVITY_BINS // log.n_users
    in_bins = [np.bincount(by_activity[users], minlength=_ACTIVITY_BINS) for users in (log.users, simulated.users)]
    shuffled = Events(rng.permutation(simulated.users), simulated.items, log.n_users, log.n_items)
    shares = log.item_rates() * available
    return {
        "item_popularity": (distance(simulated.item_counts(), shares), distance(available, shares)),
        "user_activity": (
            distance(in_bins[1], in_bins[0]),
            distance(np.bincount(by_activity, minlength=_ACTIVITY_BINS), in_bins[0]),
        ),
        "user_clusters": (_cluster_error(simulated, dataset), _cluster_error(shuffled, dataset)),
        "item_cooccurrence": (_pair_correlation(simulated, log, once_only), _pair_correlation(shuffled, log, False)),
    }


def distance(first: Floats | Ints, second: Floats | Ints) -> float:
    """Total variation between the shares."""
    return error_of_exposure(first, second) / 2


def _cluster_error(simulated: Events, dataset: Dataset) -> float:
    """Against held-out events, since the training events that define a cluster exaggerate it."""

    def leanings(events: Events) -> Floats:
        is_blockbuster, clusters = dataset.item_clusters[events.items] == 0, dataset.user_clusters[events.users]
        return np.array([mean(is_blockbuster[clusters == n]) for n in range(len(USER_CLUSTERS))]) - mean(is_blockbuster)

    return mean(np.abs(leanings(simulated) - leanings(dataset.split.valid + dataset.split.test)))


def _pair_correlation(simulated: Events, log: Events, once_only: bool) -> float:
    """Over pairs of top items: how much having had one raises the chance of the other, in the log and for agents."""
    top = np.argsort(-log.item_counts(), kind="stable")[:_PAIRED_ITEMS]
    had, others = log.signed_in().pairs()[:, top].astype(float), ~np.eye(len(top), dtype=bool)
    surprises = []
    # Where nothing is had twice, those who had one item are the likelier to have used the other up.
    busy = had.multiply(log.user_counts()[:, None]).T
    still_open = busy.sum(axis=1)[:, None] - (busy @ had).toarray() if once_only else 1.0
    for later, chances in ((had, 1.0), (simulated.pairs()[:, top].astype(float), still_open)):
        together = (had.T @ later).toarray() * others
        expected = others * chances
        for axis in (0, 1) * 10:  # the same margins, and nothing else
            expected *= together.sum(axis, keepdims=True) / np.maximum(expected.sum(axis, keepdims=True), 1e-12)
        surprises.append(((together - expected) / np.sqrt(expected + 1))[others])
    return float(np.corrcoef(surprises)[0, 1]) if len(top) > 3 and np.std(surprises, axis=1).all() else np.nan
