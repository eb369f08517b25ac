"""Combined tastes, which favour no family of models. An agent's affinity for an item is the sum of three terms.

- The **low-rank** term is the dot product of the agent's taste vector and the item's vector.
- The **favourites** term adds up the log lifts to the item from a sample of the user's history.
- **Short-term interest** adds up those from the agent's latest items. It changes whenever the agent consumes.

The terms are weighted by how well they predict the log's last tenth, when they are fitted to the rest.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from simrec.audience.fitted.combined_affinity import N_FAVOURITES, N_RECENT, CombinedAffinity, Lifts
from simrec.audience.fitted.favourites import sampled_favourites
from simrec.audience.fitted.item_sample import MOST_ITEMS_WITHOUT_SAMPLING
from simrec.audience.fitted.low_rank import LowRankTastes, fit_low_rank
from simrec.audience.fitted.neighbours import log_lifts
from simrec.audience.fitted.term_weights import TermWeights, fit_term_weights
from simrec.audience.tastes import Agents, Tastes
from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, blocks
from simrec.data import Events
from simrec.data.life_cycles import LifeCycles
from simrec.ranking import Query, Replay

_TUNING_SHARE = 0.1
_TUNING_CELLS = 5_000_000  # of the tuning events x items table
_TUNING_ITEMS = 2000  # of a large catalogue
_LONGEST_HISTORY = 200  # the favourites for a logged event are drawn from so many of the events before it
_LEAST_GAIN_FROM_ORDER = 0.005  # in the log likelihood of an event
_STANDARD_ERRORS = 2
_N_LASTING_TERMS = 2
_DECAYS = (0.5, 0.85)  # short-term interest is a weighted sum of one that fades quickly and one that fades slowly

# For favourites, events count as near within 50 places either way. For short-term interest, the next few count most.
_LASTING_OFFSETS = np.concatenate([np.arange(-50, 0), np.arange(1, 51)])
_LASTING_SHRINKAGE = 5.0
_SHORT_OFFSETS = np.concatenate([np.arange(-N_RECENT, 0), np.arange(1, N_RECENT + 1)])
_SHORT_WEIGHTS = 0.8 ** (np.abs(_SHORT_OFFSETS) - 1) * np.where(_SHORT_OFFSETS > 0, 1, 0.25)
_SHORT_SHRINKAGE = 1.0


@dataclass
class CombinedTastes(Tastes):
    """The fitted model has a posterior over each user's taste vector, and the history that favourites come from."""

    low_rank: LowRankTastes
    histories: sparse.csr_array
    """Users x items, which is true for what a user has consumed."""
    weights: Floats
    """The weights of the low-rank term, of the favourites, and of each part of short-term interest."""
    affinity: CombinedAffinity
    item_biases: Floats

    @classmethod
    def of(
        cls, low_rank: LowRankTastes, events: Events, life_cycles: LifeCycles | None, weights: Floats
    ) -> "CombinedTastes":
        """Count the lifts in these events, and join them to low-rank tastes that were fitted to the same."""
        lasting = log_lifts(events, life_cycles, _LASTING_OFFSETS, np.ones(len(_LASTING_OFFSETS)), _LASTING_SHRINKAGE)
        if not events.has_repeats():
            # No pair says how much a favourite is liked itself, which matters to a newcomer who has yet to consume it.
            lasting += sparse.diags_array(lasting.max(axis=1).toarray().ravel())
        short = log_lifts(events, life_cycles, _SHORT_OFFSETS, _SHORT_WEIGHTS, _SHORT_SHRINKAGE)
        affinity = _affinity(low_rank, lasting, short, weights)
        return cls(low_rank, events.signed_in().pairs(), weights, affinity, low_rank.item_biases)

    def draw(self, users: Ints, rng: np.random.Generator) -> Agents:
        """Return agents who have no latest items yet."""
        favourites = sampled_favourites(self.histories[users], N_FAVOURITES, rng)
        return self.affinity.agents(self.weights[0] * self.low_rank.draw(users, rng), favourites, NO_ITEM)

    def draw_for(self, query: Query, rng: np.random.Generator) -> Agents:
        """Return agents whose favourites and latest items come from what each row's user had consumed by then."""
        vectors = self.weights[0] * self.low_rank.draw(query.users, rng)
        history = query.recent_events(_LONGEST_HISTORY).items
        return self.affinity.agents(vectors, _favourites(history, query.n_items, rng), history[:, :N_RECENT])

    def updated(self, events: Events, life_cycles: LifeCycles | None, rng: np.random.Generator) -> "CombinedTastes":
        return self.of(self.low_rank.updated(events, life_cycles, rng), events, life_cycles, self.weights)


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
    earlier = log[~is_late]
    unit_weights = np.ones(_N_LASTING_TERMS + len(_DECAYS), np.float32)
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
        most_popular = np.argsort(-log.item_counts(), kind="stable")[:_TUNING_ITEMS]
        items = np.union1d(most_popular, log.items[is_late][:1])  # so that there is always an event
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
    history = query.recent_events(_LONGEST_HISTORY).items
    vectors = tastes.low_rank.means[query.users]
    favourites = _favourites(history, query.n_items, rng)
    lifts = (tastes.affinity.favourites.matrix, tastes.affinity.recent.matrix)

    def terms(unit_weights: Floats, latest: Ints) -> list[Floats]:
        """Return events x items for each row of weights: the affinity under those."""
        tables = []
        for weights in unit_weights:
            affinity = _affinity(tastes.low_rank, *lifts, weights)
            agents = affinity.agents(weights[0] * vectors, favourites, latest[:, :N_RECENT])
            by_block = (affinity.of(agents[rows]) for rows in blocks(len(agents), query.n_items))
            tables.append(np.vstack([block.take(choices.items, axis=1) for block in by_block]))
        return tables

    def fit(tables: list[Floats]) -> TermWeights:
        return fit_term_weights(np.stack(tables), choices.log_popularity, choices.chosen, np.eye(len(tables))[0])

    of_lasting, of_short_term = np.split(np.eye(len(tastes.weights)), [_N_LASTING_TERMS])
    lasting = terms(of_lasting, history)
    # Any items of a history say something of lasting taste, so the latest must beat ones that are picked at random.
    shuffled = np.take_along_axis(history, np.argsort(rng.random(history.shape) + (history == NO_ITEM)), axis=1)
    in_order, out_of_order = (fit(lasting + terms(of_short_term, latest)) for latest in (history, shuffled))
    gains = in_order.log_likelihoods - out_of_order.log_likelihoods
    if gains.mean() > max(_LEAST_GAIN_FROM_ORDER, _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))):
        return in_order.weights
    return np.pad(fit(lasting).weights, (0, len(_DECAYS)))


def _affinity(
    low_rank: LowRankTastes, lasting: sparse.csr_array, short: sparse.csr_array, weights: Floats
) -> CombinedAffinity:
    """Return the affinity with these lifts and weights. The low-rank term's weight is in the agents' own vectors."""
    by_age = weights[_N_LASTING_TERMS:] @ np.power.outer(_DECAYS, np.arange(N_RECENT))
    return CombinedAffinity(
        low_rank.affinity,
        Lifts(lasting, np.full(N_FAVOURITES, weights[1], np.float32), averaging=0.5),
        Lifts(short, by_age.astype(np.float32), averaging=0.0),
    )


def _favourites(history: Ints, n_items: int, rng: np.random.Generator) -> Ints:
    """Return a sample of each row of items, which may end in `NO_ITEM`."""
    rows, ages = np.nonzero(history != NO_ITEM)
    return sampled_favourites(Events(rows, history[rows, ages], len(history), n_items).pairs(), N_FAVOURITES, rng)
