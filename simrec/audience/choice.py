"""What an agent does on a visit: it takes an item from its list, finds one by browsing, or leaves."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from simrec.audience.settings import AudienceSettings
from simrec.audience.tastes import Affinity, Agents, Tastes
from simrec.core.arrays import NO_ITEM, Floats, Ints, blocks, entries_at
from simrec.core.exponentials import mean_exponentials, softmax
from simrec.ranking import Candidates, rank_discounts


class Weights(NamedTuple):
    """The weights of the choices of one block of agents."""

    rows: slice
    """The block's place among all agents."""
    slots: Floats
    """The weight of each slot of its lists, before the boost."""
    browsing: Floats
    """Agents x items: the weight of finding each item by browsing."""
    log_mean_appeals: Floats
    """For each agent, the log of the A by which `ChoiceRule` divides a listed item's appeal."""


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

    @cached_property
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
    ) -> Iterator[Weights]:
        """Yield the weights of the agents' choices, for one block of agents at a time.

        Args:
            tastes: A row for each agent.
            lists: Agents x k indices of candidates, or draws x agents x k if each agent has several lists.
            candidates: The items that each agent may consume.
            extra_awareness: Agents x items, which is added to the items' awareness for those agents.
        """
        known_share = 1 - self.affinity_as_taste
        for rows in blocks(len(tastes), candidates.n_items):
            listed = lists[..., rows, :]
            # This table starts as affinities, and the softmax turns it into weights in place.
            browsing = self.affinity.of(tastes[rows])
            listed_affinities = entries_at(browsing, listed)
            candidates.mask_unavailable(browsing, rows, -np.inf)
            own_awareness = mean_exponentials(browsing, known_share, self._relative_awareness) if known_share else 1.0
            if extra_awareness is not None:
                browsing += np.log1p(extra_awareness[rows].toarray() * np.exp(-self._log_awareness))
            log_mean_appeals = softmax(browsing, self.item_biases) - np.log(own_awareness)
            candidates.mask_hidden(browsing, rows, 0.0)
            yield Weights(rows, self._slots(listed_affinities, listed, log_mean_appeals), browsing, log_mean_appeals)

    def weights(self, tastes: Agents, lists: Ints, candidates: Candidates) -> tuple[Floats, Floats]:
        """Return each slot's weight before the boost, shaped like `lists`, and each agent's total for browsing."""
        slot_weights = np.empty(lists.shape)
        browsing_totals = np.empty(len(tastes))
        for block in self.weight_blocks(tastes, lists, candidates):
            slot_weights[..., block.rows, :] = block.slots
            browsing_totals[block.rows] = block.browsing.sum(axis=1)
        return slot_weights, browsing_totals

    def slot_weights(self, tastes: Agents, lists: Ints, log_mean_appeals: Floats) -> Floats:
        """Return the weights of the slots of other lists, for agents whose `Weights` have been found already."""
        return self._slots(self.affinity.of_lists(tastes, lists), lists, log_mean_appeals)

    def _slots(self, affinities: Floats, lists: Ints, log_mean_appeals: Floats) -> Floats:
        log_odds = self.affinity_as_taste * affinities + self.appeal_biases[lists] - log_mean_appeals[:, None]
        return np.exp(np.where(lists == NO_ITEM, -np.inf, log_odds)) * self.attention(lists.shape[-1])

    @cached_property
    def _log_awareness(self) -> Floats:
        """The part of each item's log awareness that is the same for everyone."""
        return (self.item_biases - self.appeal_biases).astype(np.float32)

    @cached_property
    def _relative_awareness(self) -> Floats:
        return np.exp(self._log_awareness - self._log_awareness.max())

    def attraction(self, slots: Floats) -> Floats:
        """Return each slot's attraction, the probability of taking its item once it is seen, from the slots' weights.

        Only click models use it. Its odds are the slot's boosted weight without the attention.
        """
        odds = self.boost * slots / self.attention(slots.shape[-1])
        return odds / (1 + odds)
