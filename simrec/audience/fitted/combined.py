"""Combined tastes, which favour no family of models. An agent's affinity for an item is the sum of three terms.

- The **low-rank** term is the dot product of the agent's taste vector and the item's vector.
- The **favourites** term adds up the log lifts to the item from a sample of the user's history.
- **Short-term interest** adds up those from the agent's latest items. It changes whenever the agent consumes.

The terms are weighted by how well they predict the log's last tenth, when they are fitted to the rest.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from simrec.audience.fitted.combined_affinity import N_FAVOURITES, N_RECENT, CombinedAffinity, Lifts
from simrec.audience.fitted.favourites import sampled_favourites
from simrec.audience.fitted.low_rank import LowRankTastes, fit_low_rank
from simrec.audience.fitted.neighbours import log_lifts
from simrec.audience.fitted.term_weights import fit_term_weights
from simrec.audience.tastes import Agents, Tastes
from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.data import Events
from simrec.data.life_cycles import LifeCycles
from simrec.ranking import Query, Replay

_TUNING_SHARE = 0.1
_TUNING_CELLS = 5_000_000  # of the tuning events x items table
_LEAST_TUNING_EVENTS = 200
_LONGEST_HISTORY = 200  # the favourites for a logged event are drawn from so many of the events before it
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
        return self.affinity.agents(vectors, *_favourites_and_latest(query, rng))

    def updated(self, events: Events, life_cycles: LifeCycles | None, rng: np.random.Generator) -> "CombinedTastes":
        return self.of(self.low_rank.updated(events, life_cycles, rng), events, life_cycles, self.weights)


def fit_combined(events: Events, dim: int, life_cycles: LifeCycles | None, rng: np.random.Generator) -> CombinedTastes:
    """Fit the terms to the log's first nine tenths and their weights to the last, and then take that in too."""
    log = events.signed_in()
    assert log.times is not None
    log = log[np.argsort(log.times, kind="stable")]
    n_earlier = int((1 - _TUNING_SHARE) * len(log))
    earlier = log[:n_earlier]
    unit_weights = np.ones(2 + len(_DECAYS), np.float32)
    tastes = CombinedTastes.of(fit_low_rank(earlier, dim, life_cycles, rng), earlier, life_cycles, unit_weights)

    n_tuning_events = max(_LEAST_TUNING_EVENTS, _TUNING_CELLS // log.n_items)
    tuning = n_earlier + rng.permutation(len(log) - n_earlier)[:n_tuning_events]
    query = Replay(log, log.has_repeats()).query(tuning)
    weights = fit_term_weights(
        terms=_terms(tastes, query, rng),
        log_popularity=_log_popularity(log, log[tuning], query, life_cycles),
        chosen=log.items[tuning],
        usual=np.eye(len(unit_weights))[0],
    )
    return replace(tastes, weights=weights).updated(events, life_cycles, rng)


def _affinity(
    low_rank: LowRankTastes, lasting: sparse.csr_array, short: sparse.csr_array, weights: Floats
) -> CombinedAffinity:
    """Return the affinity with these lifts and weights. The low-rank term's weight is in the agents' own vectors."""
    by_age = weights[2:] @ np.power.outer(_DECAYS, np.arange(N_RECENT))
    return CombinedAffinity(
        low_rank.affinity,
        Lifts(lasting, np.full(N_FAVOURITES, weights[1], np.float32), averaging=0.5),
        Lifts(short, by_age.astype(np.float32), averaging=0.0),
    )


def _favourites_and_latest(query: Query, rng: np.random.Generator) -> tuple[Ints, Ints]:
    latest = query.recent_events(_LONGEST_HISTORY).items
    rows, ages = np.nonzero(latest != NO_ITEM)
    histories = Events(rows, latest[rows, ages], len(query), query.n_items).pairs()
    return sampled_favourites(histories, N_FAVOURITES, rng), latest[:, :N_RECENT]


def _terms(tastes: CombinedTastes, query: Query, rng: np.random.Generator) -> Floats:
    """Return terms x rows x items: each term of the affinity at the weight 1, for each user's mean taste vector."""
    lifts = (tastes.affinity.favourites.matrix, tastes.affinity.recent.matrix)
    vectors = tastes.low_rank.means[query.users]
    items = _favourites_and_latest(query, rng)
    terms = []
    for weights in np.eye(len(tastes.weights)):
        affinity = _affinity(tastes.low_rank, *lifts, weights)
        terms.append(affinity.of(affinity.agents(weights[0] * vectors, *items)))
    return np.stack(terms)


def _log_popularity(log: Events, tuning: Events, query: Query, life_cycles: LifeCycles | None) -> Floats:
    """Return rows x items: the log of each item's popularity at each tuning event. Non-candidates get very little."""
    if life_cycles:
        popularity = life_cycles.shares[life_cycles.periods.of_events(tuning)]
    else:
        popularity = np.tile(log.item_rates(), (len(tuning), 1))
    logs = np.log(popularity + 1e-12, dtype=np.float32)
    query.candidates.mask(logs, slice(0, len(query)), -1e4)
    return logs
