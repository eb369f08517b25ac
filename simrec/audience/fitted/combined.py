"""Combined tastes, which favour no family of models. An agent's affinity for an item is the sum of three terms.

- The **low-rank** term is the dot product of the agent's taste vector and the item's vector.
- The **favourites** term adds up the log lifts to the item from a sample of the user's history.
- **Short-term interest** adds up those from the agent's latest items. It changes whenever the agent consumes.

`combined_fit` finds the terms' weights.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from simrec.audience.fitted.combined_affinity import N_FAVOURITES, N_RECENT, CombinedAffinity, Lifts
from simrec.audience.fitted.favourites import sampled_favourites
from simrec.audience.fitted.low_rank import LowRankTastes
from simrec.audience.fitted.neighbours import log_lifts
from simrec.audience.tastes import Agents, Tastes
from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.data import Events
from simrec.data.life_cycles import LifeCycles
from simrec.ranking import Query

LONGEST_HISTORY = 200  # the favourites for a logged event are drawn from so many of the events before it
N_LASTING_TERMS = 2
DECAYS = (0.5, 0.85)  # short-term interest is a weighted sum of one that fades quickly and one that fades slowly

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
        affinity = weighted_affinity(low_rank, lasting, short, weights)
        return cls(low_rank, events.signed_in().pairs(), weights, affinity, low_rank.item_biases)

    def draw(self, users: Ints, rng: np.random.Generator) -> Agents:
        """Return agents who have no latest items yet."""
        favourites = sampled_favourites(self.histories[users], N_FAVOURITES, rng)
        return self.affinity.agents(self.weights[0] * self.low_rank.draw(users, rng), favourites, NO_ITEM)

    def draw_for(self, query: Query, rng: np.random.Generator) -> Agents:
        """Return agents whose favourites and latest items come from what each row's user had consumed by then."""
        vectors = self.weights[0] * self.low_rank.draw(query.users, rng)
        history = query.recent_events(LONGEST_HISTORY).items
        return self.affinity.agents(vectors, favourites_among(history, query.n_items, rng), history[:, :N_RECENT])

    def updated(self, events: Events, life_cycles: LifeCycles | None, rng: np.random.Generator) -> "CombinedTastes":
        return self.of(self.low_rank.updated(events, life_cycles, rng), events, life_cycles, self.weights)


def weighted_affinity(
    low_rank: LowRankTastes, lasting: sparse.csr_array, short: sparse.csr_array, weights: Floats
) -> CombinedAffinity:
    """Return the affinity with these lifts and weights. The low-rank term's weight is in the agents' own vectors."""
    by_age = weights[N_LASTING_TERMS:] @ np.power.outer(DECAYS, np.arange(N_RECENT))
    return CombinedAffinity(
        low_rank.affinity,
        Lifts(lasting, np.full(N_FAVOURITES, weights[1], np.float32), averaging=0.5),
        Lifts(short, by_age.astype(np.float32), averaging=0.0),
    )


def favourites_among(history: Ints, n_items: int, rng: np.random.Generator) -> Ints:
    """Return a sample of each row of items, which may end in `NO_ITEM`."""
    rows, ages = np.nonzero(history != NO_ITEM)
    return sampled_favourites(Events(rows, history[rows, ages], len(history), n_items).pairs(), N_FAVOURITES, rng)
