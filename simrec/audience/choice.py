"""What an agent does on a visit: it takes an item from its list, finds one by browsing, or leaves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from simrec.audience.settings import AudienceSettings
from simrec.audience.tastes import Affinity, Agents, Tastes
from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, blocks, kernel
from simrec.core.exponentials import mean_exponentials, softmax
from simrec.ranking import Candidates, rank_discounts

_STRIDE = 128  # `_pick` skips this many weights at a time, as their sum vectorises

BROWSED = 0
"""This is the rank of an item that was not taken from the list. The list's own ranks start at 1."""


class Consumed(NamedTuple):
    """The items that some visits consumed. Each array has one entry for each item consumed."""

    visits: Ints
    """The index of the visit."""
    items: Ints
    ranks: Ints
    """The item's rank in the list, or `BROWSED`."""


@dataclass(frozen=True)
class ChoiceRule:
    """A multinomial logit: on each visit, an agent makes one choice in proportion to these weights.

        taking item i from rank r of the list    boost * attention_r * a_i / A
        finding item i by browsing               w_i * a_i / Z
        leaving with nothing                     leave

    a_i = exp(h f_i + g b_i) is the item's appeal to the agent, and w_i = exp((1 - h) f_i + (1 - g) b_i) is the agent's
    awareness of it. In these, f_i is the affinity, b_i is the item bias, g is `popularity_as_taste` and h is
    `affinity_as_taste`. Z is the sum of w_i a_i over the available items, so the weights of browsing add up to 1, less
    those of items that the agent cannot have again. A is Z for an agent whose awareness is scaled to the same sum as
    everyone's, and so is in proportion to the mean appeal of what it knows. `simrec.audience` explains the terms.
    """

    affinity: Affinity
    item_biases: Floats
    popularity_as_taste: float
    boost: float = 1.0
    leave: float = 1.0
    position_discount: float = 1.0
    """How fast attention falls with rank; see `attention`."""
    affinity_as_taste: float = 1.0
    taste_biases: Floats | None = None
    """The item biases that appeal is computed from, if not `item_biases`. The difference then counts as awareness.

    This lets calibration, or a dynamic, make an item better known without making it better liked.
    """
    layout: tuple[int, ...] = ()
    """For a page, the length of each row. A list's slots are then the rows laid end to end."""

    @classmethod
    def of(cls, tastes: Tastes, world: AudienceSettings) -> "ChoiceRule":
        """Return the rule before calibration, with the fitted item biases, and with boost and leave at 1."""
        return cls(
            tastes.affinity,
            tastes.item_biases,
            world.popularity_as_taste,
            boost=1,
            leave=1,
            position_discount=world.position_discount,
            affinity_as_taste=world.affinity_as_taste,
        )

    @property
    def liked_biases(self) -> Floats:
        """The item biases that appeal is computed from."""
        return self.item_biases if self.taste_biases is None else self.taste_biases

    @property
    def appeal_biases(self) -> Floats:
        """What each item's popularity adds to the logarithm of its appeal, which is g b_i."""
        return self.popularity_as_taste * self.liked_biases

    def log_appeal(self, tastes: Agents, lists: Ints) -> Floats:
        """Return the log of each listed item's appeal to the agent of its row, as agents x k."""
        return self.affinity_as_taste * self.affinity.of_lists(tastes, lists) + self.appeal_biases[lists]

    def attention(self, k: int) -> Floats:
        """Return the probability that each of k slots is seen, which is its discount ** position_discount."""
        return self.discounts(k) ** self.position_discount

    def discounts(self, k: int) -> Floats:
        """Return 1 / log2(r + 1) for each rank r of a list. On a page, that of the row multiplies that within it."""
        if not self.layout:
            return rank_discounts(k)
        rows = zip(rank_discounts(len(self.layout)), self.layout, strict=True)
        on_page = np.concatenate([of_row * rank_discounts(length) for of_row, length in rows])
        return np.pad(on_page, (0, max(k - len(on_page), 0)), mode="minimum")[:k]  # slots beyond the page are empty

    def weight_blocks(
        self, tastes: Agents, lists: Ints, candidates: Candidates, extra_awareness: sparse.csr_array | None = None
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield the weights of the agents' choices, for one block of agents at a time.

        Args:
            tastes: A row for each agent.
            lists: Agents x k item indices, or draws x agents x k if each agent has several lists.
            candidates: The items that each agent may consume.
            extra_awareness: Agents x items, which is added to the items' awareness for those agents.

        Yields:
            The block's rows; the weight of each slot of its lists, before the boost; and its rows x items weights of
            browsing.
        """
        inverse_awareness = np.exp(self.appeal_biases - self.item_biases.astype(np.float64))
        awareness = (inverse_awareness.min() / inverse_awareness).astype(np.float32)
        known_share = 1 - self.affinity_as_taste
        attention = self.attention(lists.shape[-1])
        for rows in blocks(len(tastes), candidates.n_items):
            listed = lists[..., rows, :]
            # This table starts as affinities, and the softmax turns it into weights in place.
            browsing = self.affinity.of(tastes[rows])
            listed_cells = (np.arange(len(browsing))[:, None], listed)
            # A slot's weight is its item's weight of browsing, with attention in the place of awareness.
            slot_factors = inverse_awareness[listed] * attention
            listed_affinities = browsing[listed_cells].astype(np.float64)
            candidates.mask_unavailable(browsing, rows, -np.inf)
            if known_share:  # the agent's own part of awareness, against its mean over the items
                mean_awareness = mean_exponentials(browsing, known_share, awareness)
                slot_factors *= np.exp(-known_share * listed_affinities) * mean_awareness[:, None]
            if extra_awareness is not None:
                awareness_ratios = 1 + extra_awareness[rows].toarray() * inverse_awareness.astype(np.float32)
                browsing += np.log(awareness_ratios)
                slot_factors /= awareness_ratios[listed_cells]
            softmax(browsing, self.item_biases)
            candidates.mask_hidden(browsing, rows, 0.0)
            slot_weights = browsing[listed_cells] * slot_factors * (listed != NO_ITEM)
            yield rows, slot_weights, browsing

    def weights(self, tastes: Agents, lists: Ints, candidates: Candidates) -> tuple[Floats, Floats]:
        """Return each slot's weight before the boost, shaped like `lists`, and each agent's total for browsing."""
        slot_weights = np.empty(lists.shape)
        browsing_totals = np.empty(len(tastes))
        for rows, slots, browsing in self.weight_blocks(tastes, lists, candidates):
            slot_weights[..., rows, :] = slots
            browsing_totals[rows] = browsing.sum(axis=1)
        return slot_weights, browsing_totals

    def attraction(self, slots: Floats) -> Floats:
        """Return each slot's attraction, the probability of taking its item once it is seen, from the slots' weights.

        Only click models use it. Its odds are the slot's boosted weight without the attention.
        """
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
        """Draw what some visits consume.

        Args:
            tastes: The agent's taste, for each visit.
            lists: Visits x k item indices.
            candidates: The items that each visit may consume.
            rng: Each visit takes as many random numbers from it whatever it does, so that arms stay in step.
            extra_awareness: Visits x items, which is added to the items' awareness on those visits.
            take: A click model, from the visits x k attractions to the slots that are taken. It replaces the logit for
                the list, and only a visit that takes no slot goes on to browse or leave.
        """
        uniforms = rng.random((len(tastes), 2))
        boost = self.boost if take is None else 0.0
        slot_weights = np.empty(lists.shape)
        items = np.empty(len(tastes), np.int32)
        ranks = np.empty(len(tastes), np.int32)
        for rows, slots, browsing in self.weight_blocks(tastes, lists, candidates, extra_awareness):
            slot_weights[rows] = slots
            items[rows], ranks[rows] = _choose(lists[rows], boost * slots, browsing, self.leave, uniforms[rows])
        if take is not None:
            return _clicked_or_browsed(lists, take(self.attraction(slot_weights)), items)
        visits = np.flatnonzero(items != NO_ITEM)
        return Consumed(visits, items[visits], ranks[visits])


def _clicked_or_browsed(lists: Ints, clicked: Bools, browsed_items: Ints) -> Consumed:
    """Return the clicked items of each visit, or else the item that it found by browsing, if there is one."""
    browses = (browsed_items != NO_ITEM) & ~clicked.any(axis=1)
    # With the browsed item in front of the list, a column's number is its rank.
    items_by_rank = np.column_stack([browsed_items, lists])
    visits, ranks = np.nonzero(np.column_stack([browses, clicked]))
    return Consumed(visits, items_by_rank[visits, ranks], ranks)


@kernel
def _choose(lists: Ints, slots: Floats, browsing: Floats, leave: float, uniforms: Floats) -> tuple[Ints, Ints]:
    """Return each visit's item, or `NO_ITEM`, and its rank.

    A visit's first uniform number decides between browsing, the list and leaving, and its second picks the item.
    """
    items = np.full(len(lists), NO_ITEM, np.int32)
    ranks = np.full(len(lists), BROWSED, np.int32)
    for visit in range(len(lists)):
        list_total = _total(slots[visit])
        browsing_total = _total(browsing[visit])
        point = uniforms[visit, 0] * (browsing_total + list_total + leave)
        if point < browsing_total:
            items[visit] = _pick(browsing[visit], uniforms[visit, 1] * browsing_total)
        elif point < browsing_total + list_total:
            slot = _pick(slots[visit], uniforms[visit, 1] * list_total)
            items[visit] = lists[visit, slot]
            ranks[visit] = slot + 1
    return items, ranks


@kernel
def _total(weights: Floats) -> float:
    total = 0.0
    for index in range(len(weights)):
        total += weights[index]
    return total


@kernel
def _pick(weights: Floats, point: float) -> int:
    """Return the index in which `point` falls when the weights are laid end to end. Its weight is never 0."""
    start = 0
    while start + _STRIDE < len(weights):
        passed = _total(weights[start : start + _STRIDE])
        if passed > point:
            break
        start += _STRIDE
        point -= passed
    for index in range(start, len(weights)):
        point -= weights[index]
        if point < 0:
            return index
    last = len(weights) - 1  # rounding has left the point beyond the end
    while last and weights[last] <= 0:
        last -= 1
    return last
