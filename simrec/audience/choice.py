"""What an agent does on a visit: take from the list, browse, or leave."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from simrec.audience.settings import AudienceSettings
from simrec.audience.tastes import Affinity, Agents, Tastes
from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, blocks, kernel
from simrec.core.exponentials import softmax
from simrec.ranking import Candidates, rank_discounts

_STRIDE = 128

BROWSED = 0
"""The rank of an item that was not taken from the list."""


class Consumed(NamedTuple):
    """One entry for each item consumed."""

    visits: Ints
    items: Ints
    ranks: Ints


@dataclass(frozen=True)
class ChoiceRule:
    """appeal a = exp(affinity + g b), awareness w = exp((1 - g) b), and Z = the sum of w a over what is on offer."""

    affinity: Affinity
    item_biases: Floats
    popularity_as_taste: float
    boost: float = 1.0
    leave: float = 1.0
    position_discount: float = 1.0
    liking: Floats | None = None
    """The b of appeal, where it is not `item_biases`. Their difference is then all awareness."""

    @classmethod
    def of(cls, tastes: Tastes, world: AudienceSettings) -> "ChoiceRule":
        """Before calibration."""
        return cls(tastes.affinity, tastes.item_biases, world.popularity_as_taste, 1, 1, world.position_discount)

    @property
    def liked_biases(self) -> Floats:
        return self.item_biases if self.liking is None else self.liking

    @property
    def appeal_biases(self) -> Floats:
        return self.popularity_as_taste * self.liked_biases

    def log_appeal(self, tastes: Agents, lists: Ints) -> Floats:
        """Of the items in each agent's list."""
        return self.affinity.of_lists(tastes, lists) + self.appeal_biases[lists]

    def attention(self, k: int) -> Floats:
        return rank_discounts(k) ** self.position_discount

    def weight_blocks(
        self, tastes: Agents, lists: Ints, candidates: Candidates, extra_awareness: sparse.csr_array | None = None
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        """Block by block: each slot's weight before the boost, a / (Z log2(rank + 1)), and each item's w a / Z.

        `lists` is agents x k, or has a first axis of several lists for each agent.
        `extra_awareness` is added to each one's w.
        """
        inverse_awareness = np.exp(self.appeal_biases - self.item_biases.astype(np.float64))
        discounts = self.attention(lists.shape[-1])
        for rows in blocks(len(tastes), candidates.n_items):
            browsing, listed = self.affinity.of(tastes[rows]), lists[..., rows, :]
            in_list, slots = (np.arange(len(browsing))[:, None], listed), inverse_awareness[listed] * discounts
            if extra_awareness is not None:
                lifts = 1 + extra_awareness[rows].toarray() * inverse_awareness.astype(np.float32)
                browsing += np.log(lifts)
                slots /= lifts[in_list]
            candidates.mask_unavailable(browsing, rows, -np.inf)
            softmax(browsing, self.item_biases)
            candidates.mask(browsing, rows, 0.0)
            yield rows, browsing[in_list] * slots * (listed != NO_ITEM), browsing

    def weights(self, tastes: Agents, lists: Ints, candidates: Candidates) -> tuple[Floats, Floats]:
        """Of all blocks of `weight_blocks`: each slot's weight, and each agent's total for browsing."""
        slots, from_browsing = np.empty(lists.shape), np.empty(len(tastes))
        for rows, of_slots, browsing in self.weight_blocks(tastes, lists, candidates):
            slots[..., rows, :], from_browsing[rows] = of_slots, browsing.sum(axis=1)
        return slots, from_browsing

    def attraction(self, slots: Floats) -> Floats:
        """From the slots' weights to the chance of taking each item, once it is seen."""
        odds = self.boost * slots / self.attention(slots.shape[-1])
        return odds / (1 + odds)

    def choose(
        self,
        tastes: Agents,
        lists: Ints,
        candidates: Candidates,
        rng: np.random.Generator,
        extra_awareness: sparse.csr_array | None = None,
        take: Callable[[Floats], Bools] | None = None,
    ) -> Consumed:
        """Each visit uses as many random numbers whatever it does, so arms stay in step.

        With `take`, that decides from their attraction which slots are taken, and only a visit without any browses.
        """
        uniforms, weights = rng.random((len(tastes), 2)), np.empty(lists.shape)
        items, ranks = np.empty(len(tastes), np.int32), np.empty(len(tastes), np.int32)
        for rows, slots, browsing in self.weight_blocks(tastes, lists, candidates, extra_awareness):
            weights[rows], boost = slots, 0.0 if take else self.boost
            items[rows], ranks[rows] = _choose(lists[rows], boost * slots, browsing, self.leave, uniforms[rows])
        if take is None:
            visits = np.flatnonzero(items != NO_ITEM)
            return Consumed(visits, items[visits], ranks[visits])
        taken = take(self.attraction(weights))
        visits, places = np.nonzero(np.column_stack([(items != NO_ITEM) & ~taken.any(axis=1), taken]))
        return Consumed(visits, np.column_stack([items, lists])[visits, places], places)


@kernel
def _choose(lists: Ints, slots: Floats, browsing: Floats, leave: float, uniforms: Floats) -> tuple[Ints, Ints]:
    items = np.full(len(lists), NO_ITEM, np.int32)
    ranks = np.full(len(lists), BROWSED, np.int32)
    for visit in range(len(lists)):
        from_list, from_browsing = _total(slots[visit]), _total(browsing[visit])
        point = uniforms[visit, 0] * (from_browsing + from_list + leave)
        if point < from_browsing:
            items[visit] = _pick(browsing[visit], uniforms[visit, 1] * from_browsing)
        elif point < from_browsing + from_list:
            slot = _pick(slots[visit], uniforms[visit, 1] * from_list)
            items[visit], ranks[visit] = lists[visit, slot], slot + 1
    return items, ranks


@kernel
def _total(weights: Floats) -> float:
    total = 0.0
    for index in range(len(weights)):
        total += weights[index]
    return total


@kernel
def _pick(weights: Floats, point: float) -> int:
    """The entry in which `point` falls when the weights are laid end to end; never one without weight."""
    start = 0
    while start + _STRIDE < len(weights):
        passed = _total(weights[start : start + _STRIDE])
        if passed > point:
            break
        start, point = start + _STRIDE, point - passed
    for index in range(start, len(weights)):
        point -= weights[index]
        if point < 0:
            return index
    last = len(weights) - 1  # rounding has left the point beyond the end
    while last and weights[last] <= 0:
        last -= 1
    return last
