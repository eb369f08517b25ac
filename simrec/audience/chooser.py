"""Drawing what agents choose on the visits of one round.

Weighing all items for an agent is the costly step, so it is done once, and repeated only when it no longer holds. That
step also draws the items that the agent will find on its next visits, should it browse. Every choice still has exactly
the probability that the choice rule gives it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from simrec.audience.choice import ChoiceRule
from simrec.audience.tastes import Agents
from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, kernel
from simrec.ranking import Candidates, hits

_STRIDE = 64  # `_draw_finds` skips this many weights at a time, as their sum vectorises

BROWSED = 0
"""This is the rank of an item that was not taken from the list. The list's own ranks start at 1."""


class Consumed(NamedTuple):
    """The items that some visits consumed. Each array has one entry for each item consumed."""

    visits: Ints
    """The index of the visit."""
    items: Ints
    ranks: Ints
    """The item's rank in the list, or `BROWSED`."""


class Chooser:
    """This makes the choices of some agents, whose candidates may only grow fewer from one visit to the next.

    Attributes:
        tastes: A row for each agent. If `remember` has to note what they consume, it is a copy.
    """

    def __init__(
        self,
        rule: ChoiceRule,
        tastes: Agents,
        n_visits: Ints,
        k: int,
        rng: np.random.Generator,
        extra_awareness: sparse.csr_array | None = None,
    ) -> None:
        """Get ready for the agents' first visits.

        Args:
            rule: The rule by which they choose.
            tastes: A row for each agent.
            n_visits: The most visits that each will make.
            k: The length of a list.
            rng: Each visit takes as many random numbers from it whatever it does, so that arms stay in step.
            extra_awareness: Agents x items, which is added to the items' awareness for those agents.
        """
        self.tastes = tastes.copy() if rule.affinity.has_short_term_interest else tastes
        self._rule = rule
        self._extra_awareness = extra_awareness
        self._rng = rng
        self._spare_rng = np.random.default_rng(rng.integers(2**63))  # for what happens in only some arms

        # For each agent, what was found when it last weighed all items.
        self._is_weighed = np.zeros(len(tastes), bool)
        self._log_mean_appeals = np.empty(len(tastes))
        self._browsing_totals = np.empty(len(tastes))
        self._lists = np.empty((len(tastes), k), np.int32)
        self._slot_weights = np.empty((len(tastes), k))

        # Each agent has a stretch of these two arrays: the items that it will find, and the numbers that pick them.
        self._uniforms = rng.random(int(n_visits.sum()))
        self._finds = np.empty(len(self._uniforms), np.int32)
        self._ends = np.cumsum(n_visits, dtype=np.int64)
        self._next_find = self._ends - n_visits

    def choose(
        self, agents: Ints, lists: Ints, candidates: Candidates, take: Callable[[Floats], Bools] | None = None
    ) -> Consumed:
        """Draw what some visits consume.

        Args:
            agents: The agent of each visit. None is there twice.
            lists: Visits x k indices of candidates.
            candidates: The items that each visit may consume.
            take: A click model, from the visits x k attractions to the slots that are taken. It replaces the logit for
                the list, and only a visit that takes no slot goes on to browse or leave.
        """
        slot_weights = self._weigh(agents, lists, candidates)
        boosted = slot_weights * (self._rule.boost if take is None else 0.0)
        items, ranks = self._decide(agents, lists, boosted, self._rng)

        # An agent may find an item that it has consumed since it weighed them. It then weighs and decides afresh.
        # With short-term interest that cannot happen, as whoever consumes weighs anew.
        may_be_void = not self._rule.affinity.has_short_term_interest
        if may_be_void and len(void := _void_finds(items, ranks, candidates)):
            self._uniforms[self._next_find[agents[void]]] = self._spare_rng.random(len(void))
            self._is_weighed[agents[void]] = False
            self._weigh(agents[void], lists[void], candidates[void])
            items[void], ranks[void] = self._decide(agents[void], lists[void], boosted[void], self._spare_rng)

        browsers = agents[(ranks == BROWSED) & (items != NO_ITEM)]
        self._next_find[browsers] += 1
        if self._rule.affinity.has_short_term_interest:
            self._is_weighed[browsers] = False
        if take is not None:
            return _clicked_or_browsed(lists, take(self._rule.attraction(slot_weights)), items)
        visits = np.flatnonzero(items != NO_ITEM)
        return Consumed(visits, items[visits], ranks[visits])

    def remember(self, consumers: Ints, items: Ints) -> None:
        """Note that the agent consumers[n] has just consumed items[n], for each n in turn."""
        if self._rule.affinity.has_short_term_interest:
            self._rule.affinity.remember(self.tastes, consumers, items)
            self._is_weighed[consumers] = False

    def _weigh(self, agents: Ints, lists: Ints, candidates: Candidates) -> Floats:
        """Bring the agents' weights up to date, and return those of these lists' slots, before the boost."""
        is_weighed = self._is_weighed[agents]
        has_new_list = _replace_rows(self._lists, agents, lists)
        if not is_weighed.all():
            rows = np.flatnonzero(~is_weighed)
            self._weigh_all_items(agents[rows], lists[rows], candidates[rows] if is_weighed.any() else candidates)
        rows = np.flatnonzero(is_weighed & has_new_list)
        if len(rows):
            own = agents[rows]
            log_mean_appeals = self._log_mean_appeals[own]
            self._slot_weights[own] = self._rule.slot_weights(
                self.tastes.take(own, axis=0), lists[rows], log_mean_appeals
            )
        return self._slot_weights.take(agents, axis=0)

    def _weigh_all_items(self, agents: Ints, lists: Ints, candidates: Candidates) -> None:
        awareness = None if self._extra_awareness is None else self._extra_awareness[agents]
        starts = self._next_find[agents]
        # With short-term interest, the first find changes the weights, so any further one would be drawn in vain.
        stops = starts + 1 if self._rule.affinity.has_short_term_interest else self._ends[agents]
        for block in self._rule.weight_blocks(self.tastes.take(agents, axis=0), lists, candidates, awareness):
            own = agents[block.rows]
            self._slot_weights[own] = block.slots
            self._log_mean_appeals[own] = block.log_mean_appeals
            self._browsing_totals[own] = _draw_finds(
                block.browsing, starts[block.rows], stops[block.rows], self._uniforms, self._finds
            )
        self._is_weighed[agents] = True

    def _decide(self, agents: Ints, lists: Ints, boosted: Floats, rng: np.random.Generator) -> tuple[Ints, Ints]:
        finds = self._finds[self._next_find[agents]]
        uniforms = rng.random((len(agents), 2))
        return _decide(lists, boosted, self._browsing_totals[agents], finds, self._rule.leave, uniforms)


def _void_finds(items: Ints, ranks: Ints, candidates: Candidates) -> Ints:
    """Return the visits that found, by browsing, an item that is hidden from them."""
    return np.flatnonzero(hits(items[:, None], candidates.hidden)[:, 0] & (ranks == BROWSED))


def _clicked_or_browsed(lists: Ints, clicked: Bools, browsed_items: Ints) -> Consumed:
    """Return the clicked items of each visit, or else the item that it found by browsing, if there is one."""
    browses = (browsed_items != NO_ITEM) & ~clicked.any(axis=1)
    # With the browsed item in front of the list, a column's number is its rank.
    items_by_rank = np.column_stack([browsed_items, lists])
    visits, ranks = np.nonzero(np.column_stack([browses, clicked]))
    return Consumed(visits, items_by_rank[visits, ranks], ranks)


@kernel
def _replace_rows(table: Ints, rows: Ints, new_rows: Ints) -> Bools:
    """Overwrite some rows of a table, and return which of them have changed."""
    has_changed = np.zeros(len(rows), np.bool_)
    for place, row in enumerate(rows):
        for column in range(table.shape[1]):
            has_changed[place] |= table[row, column] != new_rows[place, column]
            table[row, column] = new_rows[place, column]
    return has_changed


@kernel
def _decide(
    lists: Ints, slots: Floats, browsing_totals: Floats, finds: Ints, leave: float, uniforms: Floats
) -> tuple[Ints, Ints]:
    """Return each visit's item, or `NO_ITEM`, and its rank.

    A visit's first uniform number decides between browsing, the list and leaving, and its second picks the slot.
    """
    items = np.full(len(lists), NO_ITEM, np.int32)
    ranks = np.full(len(lists), BROWSED, np.int32)
    for visit in range(len(lists)):
        list_total = _total(slots[visit])
        point = uniforms[visit, 0] * (browsing_totals[visit] + list_total + leave)
        if point < browsing_totals[visit]:
            items[visit] = finds[visit]
        elif point < browsing_totals[visit] + list_total:
            slot = _pick(slots[visit], uniforms[visit, 1] * list_total)
            items[visit] = lists[visit, slot]
            ranks[visit] = slot + 1
    return items, ranks


@kernel
def _draw_finds(browsing: Floats, starts: Ints, stops: Ints, uniforms: Floats, finds: Ints) -> Floats:
    """Fill each row's stretch of `finds` with independent draws from its weights, and return each row's total."""
    totals = np.empty(len(browsing))
    n_strides = -(-browsing.shape[1] // _STRIDE)
    before = np.zeros(n_strides + 1)  # the total weight before each stride
    for row in range(len(browsing)):
        weights = browsing[row]
        for stride in range(n_strides):
            before[stride + 1] = before[stride] + _total(weights[stride * _STRIDE : (stride + 1) * _STRIDE])
        totals[row] = before[-1]
        for find in range(starts[row], stops[row]):
            point = uniforms[find] * totals[row]
            stride = np.searchsorted(before[:-1], point, side="right") - 1
            first = stride * _STRIDE
            finds[find] = first + _pick(weights[first : first + _STRIDE], point - before[stride])
    return totals


@kernel
def _total(weights: Floats) -> float:
    total = weights.dtype.type(0)
    for index in range(len(weights)):
        total += weights[index]
    return float(total)


@kernel
def _pick(weights: Floats, point: float) -> int:
    """Return the index in which `point` falls when the weights are laid end to end. Its weight is never 0."""
    for index in range(len(weights)):
        point -= weights[index]
        if point < 0:
            return index
    last = len(weights) - 1  # rounding has left the point beyond the end
    while last and weights[last] <= 0:
        last -= 1
    return last
