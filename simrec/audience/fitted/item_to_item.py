"""Item-to-item tastes, which have no low rank: an agent likes what goes with a few favourites."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar

from simrec.audience.tastes import Affinity, Agents, Tastes, among_candidates
from simrec.core.arrays import NO_ITEM, Floats, Ints, blocks, kernel
from simrec.core.errors import InputError
from simrec.data import Events
from simrec.ranking import Candidates

_MOST_ITEMS = 15_000
_REMEMBERED, _IMAGINED = 24, 2  # favourites from a user's events, and further ones that they might have had
_SHRINKAGES, _DECAYS = (0.1, 0.4, 1.6, 6.4), (0.5, 1.0)
_HELD_OUT_SHARE = 0.1
_TUNING_CELLS = 2_000_000


@dataclass(frozen=True)
class Kinship(Affinity):
    """strength x the sum of the favourites' log lifts / their number ** decay. An agent is its favourites."""

    log_lifts: Floats
    strength: float
    decay: float

    def of(self, agents: Agents) -> Floats:
        return _summed_rows(self.log_lifts, agents) * self._scales(agents)[:, None]

    def of_lists(self, agents: Agents, lists: Ints) -> Floats:
        sums = sum(self.log_lifts[each, lists] * (each != NO_ITEM) for each in agents.T[:, :, None])
        return sums * self._scales(agents)[:, None]

    def with_copies(self, items: Ints) -> Affinity:
        return replace(self, log_lifts=self.log_lifts[np.ix_(items, items)])

    def drifted(self, agents: Agents, consumed: sparse.csr_array, kept: Floats, rng: np.random.Generator) -> Agents:
        """Each favourite may give way to one of the consumed items."""
        picks = consumed.indptr[:-1, None] + rng.random(agents.shape) * np.diff(consumed.indptr)[:, None]
        gives_way = (rng.random(agents.shape) >= kept[:, None]) & (agents != NO_ITEM)
        return np.where(gives_way, consumed.indices[picks.astype(int)], agents).astype(np.int32)

    def tired(self, agents: Agents, recent: Ints, nats: float) -> tuple[Affinity, Agents]:
        own_lift = max(float(np.median(self.log_lifts.diagonal())), 1e-6)
        return _TiredKinship(self, Kinship(self.log_lifts, -nats / own_lift, 0.0)), np.hstack([agents, recent])

    def _scales(self, agents: Agents) -> Floats:
        return (self.strength / np.maximum((agents != NO_ITEM).sum(axis=1), 1) ** self.decay).astype(np.float32)


@dataclass(frozen=True)
class _TiredKinship(Affinity):
    """An agent is its favourites, and then its recent items."""

    liked: Kinship
    recent: Kinship

    def of(self, agents: Agents) -> Floats:
        favourites, recent = map(np.ascontiguousarray, np.hsplit(agents, [_REMEMBERED + _IMAGINED]))
        return self.liked.of(favourites) + self.recent.of(recent)

    def of_lists(self, agents: Agents, lists: Ints) -> Floats:
        favourites, recent = np.hsplit(agents, [_REMEMBERED + _IMAGINED])
        return self.liked.of_lists(favourites, lists) + self.recent.of_lists(recent, lists)


@dataclass
class ItemToItemTastes(Tastes):
    histories: sparse.csr_array
    affinity: Kinship
    item_biases: Floats

    def draw(self, users: Ints, rng: np.random.Generator) -> Agents:
        """The imagined favourites are drawn from the agent's own taste, so a short history gives uncertain agents."""
        agents = _favourites(self.histories[users], rng)
        for place, rows in product(range(_REMEMBERED, agents.shape[1]), blocks(len(users), len(self.item_biases))):
            logits = self.affinity.of(agents[rows]) + self.item_biases
            totals = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1)
            agents[rows, place] = (totals < totals[:, -1:] * rng.random((len(totals), 1))).sum(axis=1)
        return agents


def fit_item_to_item(events: Events, rng: np.random.Generator) -> ItemToItemTastes:
    """Choose shrinkage, strength and decay by the likelihood of a random tenth of the events, then take those in."""
    if events.n_items > _MOST_ITEMS:
        raise InputError(f"world.tastes: item_to_item takes at most {_MOST_ITEMS:,} items. Set data.top_items.")
    events = events.signed_in()
    is_held_out = rng.permutation(len(events)) < max(1, _HELD_OUT_SHARE * len(events))
    train, held_out = events[~is_held_out], events[is_held_out]
    held_out = held_out[rng.permutation(len(held_out))[: max(500, _TUNING_CELLS // events.n_items)]]
    candidates = Candidates.unconsumed(train[:0] if events.has_repeats() else train)[held_out.users]
    candidates = replace(candidates, moments=held_out.times)
    agents, together = _favourites(train.pairs()[held_out.users], rng), _together(train)

    def matched_biases(affinities: Floats, log: Events) -> Floats:
        """Affinity alone would shift the items' shares, and this shifts them back."""
        popularity = np.log(log.item_rates() + 1).astype(np.float32)
        every_row = slice(0, len(affinities))
        plain, with_tastes = (
            among_candidates(a + popularity, candidates, every_row) for a in (0 * affinities, affinities)
        )
        return popularity + np.log((plain.sum(axis=0) + 1e-6) / (with_tastes.sum(axis=0) + 1e-6))

    def loss(strength: float, unit: Floats) -> float:
        affinities = np.float32(strength) * unit
        chances = among_candidates(affinities + matched_biases(affinities, train), candidates, slice(0, len(unit)))
        return -float(np.log(chances[np.arange(len(unit)), held_out.items] + 1e-12).mean())

    trials = []
    for shrinkage in _SHRINKAGES:
        log_lifts = _log_lifts(together, shrinkage)
        for decay in _DECAYS:
            unit = Kinship(log_lifts, 1.0, decay).of(agents)
            best = minimize_scalar(loss, bounds=(0, 12), args=(unit,), options={"xatol": 0.05})
            trials.append((best.fun, shrinkage, float(best.x), decay))
    _, shrinkage, strength, decay = min(trials)
    kinship = Kinship(_log_lifts(_together(events), shrinkage), strength, decay)
    return ItemToItemTastes(events.pairs(), kinship, matched_biases(kinship.of(agents), events))


def _together(events: Events) -> Floats:
    """How often two events of one user are of these two items. Each event counts once, however busy its user."""
    counts = events.matrix()
    weighted = (sparse.diags_array(1 / np.maximum(events.user_counts() - 1, 1), dtype=np.float32) @ counts).T.tocsr()
    together = np.vstack([(weighted[rows] @ counts).toarray() for rows in blocks(events.n_items, events.n_items)])
    np.fill_diagonal(together, np.maximum(together.diagonal() - weighted.sum(axis=1), 0))
    return together


def _log_lifts(together: Floats, shrinkage: float) -> Floats:
    """Against independence. An item is at least as akin to itself as to any other."""
    totals = together.sum(axis=0)
    log_lifts = np.log((together + shrinkage) / (np.outer(totals, totals / max(totals.sum(), 1)) + shrinkage))
    np.fill_diagonal(log_lifts, log_lifts.max(axis=1))
    return log_lifts


def _favourites(histories: sparse.csr_array, rng: np.random.Generator) -> Agents:
    lengths = np.diff(histories.indptr)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    shuffled = histories.indices[np.argsort(rows + rng.random(len(rows)))]
    places = np.arange(len(rows)) - histories.indptr[rows]
    agents = np.full((len(lengths), _REMEMBERED + _IMAGINED), NO_ITEM, np.int32)
    agents[rows[places < _REMEMBERED], places[places < _REMEMBERED]] = shuffled[places < _REMEMBERED]
    return agents


@kernel
def _summed_rows(matrix: Floats, chosen: Ints) -> Floats:
    sums = np.zeros((len(chosen), matrix.shape[1]), np.float32)
    for row in range(len(chosen)):
        for index in chosen[row]:
            if index != NO_ITEM:
                for column in range(matrix.shape[1]):
                    sums[row, column] += matrix[index, column]
    return sums
