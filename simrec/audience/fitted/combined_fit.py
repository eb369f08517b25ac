"""Fitting combined tastes. The terms are weighted by how well they predict events to which they were not fitted."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simrec.audience.fitted.combined import (
    DECAYS,
    LONGEST_HISTORY,
    N_LASTING_TERMS,
    CombinedTastes,
    favourites_among,
    weighted_affinity,
)
from simrec.audience.fitted.combined_affinity import N_RECENT
from simrec.audience.fitted.item_sample import MOST_ITEMS_WITHOUT_SAMPLING
from simrec.audience.fitted.low_rank import fit_low_rank
from simrec.audience.fitted.term_weights import TermWeights, fit_term_weights
from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, blocks
from simrec.data import Events
from simrec.data.life_cycles import LifeCycles
from simrec.ranking import Query, Replay

_TUNING_SHARE = 0.1
_TUNING_CELLS = 5_000_000  # of the tuning events x items table
_TUNING_ITEMS = 2000  # of a large catalogue
_LEAST_GAIN_FROM_ORDER = 0.005  # in the log likelihood of an event
_STANDARD_ERRORS = 2


class _Choices(NamedTuple):
    """Late events of the log, each as a choice among some of the items."""

    query: Query
    items: Ints
    log_popularity: Floats
    """Events x those items: the log of the item's popularity at the time, or very little if it was no candidate."""
    chosen: Ints
    """The place of each event's item among those items."""


def fit_combined(events: Events, dim: int, life_cycles: LifeCycles | None, rng: np.random.Generator) -> CombinedTastes:
    """Fit the terms to nine tenths of the log and their weights to the last tenth, and then take that in too."""
    log = events.signed_in()
    assert log.times is not None
    log = log[np.argsort(log.times, kind="stable")]
    is_late = _is_in_last_tenth(log, life_cycles, rng)
    earlier = log if is_late.all() else log[~is_late]  # a lone event has to serve both fits
    unit_weights = np.ones(N_LASTING_TERMS + len(DECAYS), np.float32)
    tastes = CombinedTastes.of(fit_low_rank(earlier, dim, life_cycles, rng), earlier, life_cycles, unit_weights)

    weights = _fitted_weights(tastes, _tuning_choices(log, is_late, life_cycles, rng), rng)
    return replace(tastes, weights=weights).updated(events, life_cycles, rng)


def _is_in_last_tenth(log: Events, life_cycles: LifeCycles | None, rng: np.random.Generator) -> Bools:
    """Return a mask of the log's last tenth if its catalogue moves, and otherwise of that of each user's history.

    A log without dates may be sorted by user, and nothing would then be known of the people at its end.
    """
    progress = np.arange(len(log), dtype=float)
    if life_cycles is None:
        progress = (log.positions() + rng.random(log.n_users)[log.users]) / log.user_counts()[log.users]
    return progress >= np.quantile(progress, 1 - _TUNING_SHARE, method="higher")


def _tuning_choices(log: Events, is_late: Bools, life_cycles: LifeCycles | None, rng: np.random.Generator) -> _Choices:
    """Sample the late events. A logit holds within any set of items, so a large catalogue is cut to its hits."""
    items = np.arange(log.n_items)
    if log.n_items > MOST_ITEMS_WITHOUT_SAMPLING:
        items = np.union1d(log.most_popular(_TUNING_ITEMS), log.items[is_late][:1])  # so that there is always an event
    events = rng.permutation(np.flatnonzero(is_late & np.isin(log.items, items)))[: _TUNING_CELLS // len(items)]
    query = Replay(log, log.has_repeats()).query(events)

    shares = life_cycles.shares if life_cycles else log.item_rates()[None]
    periods = life_cycles.periods.of_events(log[events]) if life_cycles else np.zeros(len(events), int)
    log_shares = np.log(shares + 1e-12, dtype=np.float32)
    log_popularity = np.empty((len(events), len(items)), np.float32)
    for rows in blocks(len(events), log.n_items):
        of_all_items = log_shares[periods[rows]]
        query.candidates.mask(of_all_items, rows, -1e4)
        log_popularity[rows] = of_all_items.take(items, axis=1)
    return _Choices(query, items, log_popularity, np.searchsorted(items, log.items[events]))


def _fitted_weights(tastes: CombinedTastes, choices: _Choices, rng: np.random.Generator) -> Floats:
    """Return the terms' weights. Short-term interest gets none unless the order of a history helps to predict."""
    query = choices.query
    history = query.recent_events(LONGEST_HISTORY).items
    vectors = tastes.low_rank.means[query.users]
    favourites = favourites_among(history, query.n_items, rng)
    lifts = (tastes.affinity.favourites.matrix, tastes.affinity.recent.matrix)

    def terms(unit_weights: Floats, latest: Ints) -> list[Floats]:
        """Return events x items for each row of weights: the affinity under those."""
        tables = []
        for weights in unit_weights:
            affinity = weighted_affinity(tastes.low_rank, *lifts, weights)
            agents = affinity.agents(weights[0] * vectors, favourites, latest[:, :N_RECENT])
            by_block = (affinity.of(agents[rows]) for rows in blocks(len(agents), query.n_items))
            tables.append(np.vstack([block.take(choices.items, axis=1) for block in by_block]))
        return tables

    def fit(tables: list[Floats]) -> TermWeights:
        return fit_term_weights(np.stack(tables), choices.log_popularity, choices.chosen, np.eye(len(tables))[0])

    of_lasting, of_short_term = np.split(np.eye(len(tastes.weights)), [N_LASTING_TERMS])
    lasting = terms(of_lasting, history)
    # Any items of a history say something of lasting taste, so the latest must beat ones that are picked at random.
    shuffled = np.take_along_axis(history, np.argsort(rng.random(history.shape) + (history == NO_ITEM)), axis=1)
    in_order, out_of_order = (fit(lasting + terms(of_short_term, latest)) for latest in (history, shuffled))
    gains = in_order.log_likelihoods - out_of_order.log_likelihoods
    if gains.mean() > max(_LEAST_GAIN_FROM_ORDER, _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))):
        return in_order.weights
    return np.pad(fit(lasting).weights, (0, len(DECAYS)))
