"""Item-to-item tastes, which have no low rank: an agent likes what often occurs together with its favourites.

An agent's favourites are a few items, most of them from its user's history. The lift of two items is how many times
more often one user has both than if items were consumed independently.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar

from simrec.audience.fitted.favourites import drifted_favourites, sampled_favourites
from simrec.audience.fitted.holdout import draw_held_out
from simrec.audience.tastes import Affinity, Agents, Tastes, among_candidates
from simrec.core.arrays import NO_ITEM, Floats, Ints, blocks, kernel
from simrec.core.errors import InputError
from simrec.data import Events
from simrec.data.life_cycles import LifeCycles
from simrec.ranking import Candidates

_MOST_ITEMS = 15_000
_LOGGED_FAVOURITES = 24  # at most this many come from the user's events
_DRAWN_FAVOURITES = 2  # these are further items that the user might have had
_FAVOURITES = _LOGGED_FAVOURITES + _DRAWN_FAVOURITES
_SHRINKAGES = (0.1, 0.4, 1.6, 6.4)
_DECAYS = (0.5, 1.0)
_TUNING_CELLS = 2_000_000  # of the held-out events x items table


@dataclass(frozen=True)
class LiftAffinity(Affinity):
    """An affinity that adds up the log lifts between an item and an agent's favourites.

    With n favourites, it is strength * (the sum of their log lifts with the item) / n ** decay. An agent's row holds
    its favourites, and `NO_ITEM` in any unused place.
    """

    log_lifts: Floats
    """Items x items."""
    strength: float
    decay: float
    """At 1 the log lifts are averaged, and at 0 they are summed."""

    def of(self, agents: Agents) -> Floats:
        return _summed_rows(self.log_lifts, agents) * self._scales(agents)[:, None]

    def of_lists(self, agents: Agents, lists: Ints) -> Floats:
        columns = agents.T[:, :, None]  # each has one favourite of every agent
        sums = sum(self.log_lifts[favourites, lists] * (favourites != NO_ITEM) for favourites in columns)
        return sums * self._scales(agents)[:, None]

    def with_copies(self, items: Ints) -> Affinity:
        return replace(self, log_lifts=self.log_lifts[np.ix_(items, items)])

    def drifted(self, agents: Agents, consumed: sparse.csr_array, kept: Floats, rng: np.random.Generator) -> Agents:
        return drifted_favourites(agents, consumed, kept, rng)

    def bored(self, agents: Agents, recent: Ints, nats: float) -> tuple[Affinity, Agents]:
        """Add the recent items to each agent's row, where they act as favourites of negative strength."""
        typical_own_lift = max(float(np.median(self.log_lifts.diagonal())), 1e-6)
        boredom = LiftAffinity(self.log_lifts, strength=-nats / typical_own_lift, decay=0.0)
        return _BoredLiftAffinity(self, boredom), np.hstack([agents, recent])

    def _scales(self, agents: Agents) -> Floats:
        n_favourites = np.maximum((agents != NO_ITEM).sum(axis=1), 1)
        return (self.strength / n_favourites**self.decay).astype(np.float32)


@dataclass(frozen=True)
class _BoredLiftAffinity(Affinity):
    """The affinity of bored agents, whose rows hold their favourites and then their recent items."""

    liked: LiftAffinity
    recent: LiftAffinity

    def of(self, agents: Agents) -> Floats:
        favourites, recent = map(np.ascontiguousarray, np.hsplit(agents, [_FAVOURITES]))
        return self.liked.of(favourites) + self.recent.of(recent)

    def of_lists(self, agents: Agents, lists: Ints) -> Floats:
        favourites, recent = np.hsplit(agents, [_FAVOURITES])
        return self.liked.of_lists(favourites, lists) + self.recent.of_lists(recent, lists)


@dataclass
class ItemToItemTastes(Tastes):
    """The fitted model has each user's history, from which favourites are drawn, and the lifts between items."""

    histories: sparse.csr_array
    """Users x items, which is true for what a user has consumed."""
    affinity: LiftAffinity
    item_biases: Floats

    def draw(self, users: Ints, rng: np.random.Generator) -> Agents:
        """Return favourites from each user's history, and further ones drawn from the taste that those give.

        The further ones count for more beside a short history, which therefore gives agents that vary widely.
        """
        agents = _logged_favourites(self.histories[users], rng)
        for column in range(_LOGGED_FAVOURITES, _FAVOURITES):
            for rows in blocks(len(users), len(self.item_biases)):
                logits = self.affinity.of(agents[rows]) + self.item_biases
                cumulative = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1)
                points = cumulative[:, -1:] * rng.random((len(cumulative), 1))
                agents[rows, column] = (cumulative < points).sum(axis=1)
        return agents

    def updated(self, events: Events, life_cycles: LifeCycles | None, rng: np.random.Generator) -> Tastes:
        """Fit again, which is quick."""
        return fit_item_to_item(events, rng)


def fit_item_to_item(events: Events, rng: np.random.Generator) -> ItemToItemTastes:
    """Choose shrinkage, strength and decay by the likelihood of held-out events, and then count lifts in all events."""
    if events.n_items > _MOST_ITEMS:
        raise InputError(f"world.tastes: item_to_item takes at most {_MOST_ITEMS:,} items. Set data.top_items.")
    events = events.signed_in()
    is_held_out = draw_held_out(len(events), rng)
    train = events[~is_held_out]
    held_out = events[is_held_out]
    most_tuning_events = max(500, _TUNING_CELLS // events.n_items)
    held_out = held_out[rng.permutation(len(held_out))[:most_tuning_events]]

    # Each held-out event gets a row, with an agent of its user and the candidates of its time.
    hidden = train[:0] if events.has_repeats() else train
    candidates = replace(Candidates.unconsumed(hidden)[held_out.users], request_times=held_out.times)
    agents = _logged_favourites(train.pairs()[held_out.users], rng)
    shrinkage, strength, decay = _tune(train, agents, candidates, held_out.items)

    affinity = LiftAffinity(_log_lifts(_co_occurrences(events), shrinkage), strength, decay)
    return ItemToItemTastes(events.pairs(), affinity, _item_biases(affinity.of(agents), candidates, events))


def _tune(train: Events, agents: Agents, candidates: Candidates, chosen: Ints) -> tuple[float, float, float]:
    """Return the shrinkage, strength and decay under which the agents most probably pick their `chosen` items."""

    def loss(strength: float, unit_affinities: Floats) -> float:
        affinities = np.float32(strength) * unit_affinities
        logits = affinities + _item_biases(affinities, candidates, train)
        probabilities = among_candidates(logits, candidates, slice(0, len(agents)))
        return -float(np.log(probabilities[np.arange(len(agents)), chosen] + 1e-12).mean())

    co_occurrences = _co_occurrences(train)
    trials = []
    for shrinkage in _SHRINKAGES:
        log_lifts = _log_lifts(co_occurrences, shrinkage)
        for decay in _DECAYS:
            unit_affinities = LiftAffinity(log_lifts, 1.0, decay).of(agents)
            best = minimize_scalar(loss, bounds=(0, 12), args=(unit_affinities,), options={"xatol": 0.05})
            trials.append((best.fun, shrinkage, float(best.x), decay))
    _, shrinkage, strength, decay = min(trials)
    return shrinkage, strength, decay


def _item_biases(affinities: Floats, candidates: Candidates, log: Events) -> Floats:
    """Return each item's log popularity, corrected for how far these affinities would shift its share."""
    log_popularity = np.log(log.item_rates() + 1).astype(np.float32)
    every_row = slice(0, len(affinities))
    without_tastes = among_candidates(np.zeros_like(affinities) + log_popularity, candidates, every_row)
    with_tastes = among_candidates(affinities + log_popularity, candidates, every_row)
    return log_popularity + np.log((without_tastes.sum(axis=0) + 1e-6) / (with_tastes.sum(axis=0) + 1e-6))


def _co_occurrences(events: Events) -> Floats:
    """Return how often two events of one user are of each pair of items, as items x items.

    The pairs of each event have a total weight of 1, however busy its user is.
    """
    counts = events.matrix()
    user_weights = sparse.diags_array(1 / np.maximum(events.user_counts() - 1, 1), dtype=np.float32)
    weighted = (user_weights @ counts).T.tocsr()
    pairs = np.vstack([(weighted[rows] @ counts).toarray() for rows in blocks(events.n_items, events.n_items)])
    # An event makes no pair with itself.
    np.fill_diagonal(pairs, np.maximum(pairs.diagonal() - weighted.sum(axis=1), 0))
    return pairs


def _log_lifts(co_occurrences: Floats, shrinkage: float) -> Floats:
    """Return log((observed + shrinkage) / (expected + shrinkage)) for each pair of items.

    The expected co-occurrences are those of independent items. An item's lift with itself is set to its highest.
    """
    totals = co_occurrences.sum(axis=0)
    shares = totals / max(totals.sum(), 1)
    log_lifts = np.log((co_occurrences + shrinkage) / (np.outer(totals, shares) + shrinkage))
    np.fill_diagonal(log_lifts, log_lifts.max(axis=1))
    return log_lifts


def _logged_favourites(histories: sparse.csr_array, rng: np.random.Generator) -> Agents:
    """Return an agent for each history, with a random sample of its items and with the drawn favourites left empty."""
    sampled = sampled_favourites(histories, _LOGGED_FAVOURITES, rng)
    return np.pad(sampled, ((0, 0), (0, _DRAWN_FAVOURITES)), constant_values=NO_ITEM)


@kernel
def _summed_rows(matrix: Floats, chosen: Ints) -> Floats:
    """Return, for each row of `chosen`, the sum of the rows of `matrix` that it names."""
    sums = np.zeros((len(chosen), matrix.shape[1]), np.float32)
    for row in range(len(chosen)):
        for index in chosen[row]:
            if index != NO_ITEM:
                for column in range(matrix.shape[1]):
                    sums[row, column] += matrix[index, column]
    return sums
