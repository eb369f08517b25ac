"""Buzz: people hear more of an item when it is consumed more than usual."""

from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from simrec.audience import Shown
from simrec.core.arrays import Floats
from simrec.dynamics.interface import AudienceState, Dynamic, DynamicSettings, RoundOutcome, SimulationStart
from simrec.ranking import Candidates, hits

_MEMORY = 0.5  # the weight of a round's consumption, against that of the round after it
_PRIOR_EVENTS = 1.0  # so that one event more or less does not make or break a rare item
_SAMPLED_VISITS = 200_000


class BuzzSettings(DynamicSettings):
    buzz: Annotated[float, Field(ge=0, lt=1, strict=True)] = 0.0
    """An item's awareness is multiplied by its recent over its usual consumption, to this power."""


class Buzz(Dynamic):
    """Each item's awareness is multiplied by (recent consumption / usual consumption) ** power."""

    name = "buzz"
    settings = BuzzSettings
    switches = ("buzz",)

    def __init__(self, power: float, usual_shares: Floats, item_biases: Floats) -> None:
        """Both arrays are those of the start, so that an audience that goes on as before stays as it is."""
        self._power = power
        self._usual_shares = usual_shares
        self._first_biases = item_biases
        self._recent = np.zeros(len(usual_shares))
        self._usual = np.zeros(len(usual_shares))

    @classmethod
    def build(cls, start: SimulationStart) -> Self:
        return cls(BuzzSettings.within(start.world).buzz, _usual_consumption(start), start.audience.choice.item_biases)

    def before_round(self, state: AudienceState) -> None:
        ratios = (self._recent + _PRIOR_EVENTS) / (self._usual + _PRIOR_EVENTS)
        biases = (state.choice.item_biases + self._power * np.log(ratios)).astype(np.float32)
        # Appeal keeps the old biases, so the whole change is one of awareness.
        state.choice = replace(state.choice, item_biases=biases, taste_biases=state.choice.liked_biases)

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        # What is usual follows an item's life cycle, so that a premiere's rise does not count twice.
        shares = self._usual_shares * np.exp(outcome.choice.item_biases - self._first_biases) * outcome.available
        self._recent = _MEMORY * self._recent + outcome.consumed.item_counts()
        self._usual = _MEMORY * self._usual + len(outcome.consumed) * shares / max(shares.sum(), 1e-300)


def _usual_consumption(start: SimulationStart) -> Floats:
    """Return each item's expected events in round 1. One that is not available yet has what browsing would give it."""
    visit_rates = start.audience.visit_rates
    taken, browsing_scales = _choice_probabilities(start)
    # The shift drops the empty slots, which hold -1.
    from_lists = np.bincount(start.lists.ravel() + 1, (taken * visit_rates[:, None]).ravel(), start.log.n_items + 1)[1:]

    def from_browsing(candidates: Candidates) -> Floats:
        blocks = start.audience.choice.weight_blocks(start.tastes, start.lists, candidates)
        return np.sum([(visit_rates * browsing_scales)[each.rows] @ each.browsing for each in blocks], axis=0)

    as_it_is = from_browsing(start.candidates)
    if_all_available = from_browsing(Candidates.unconsumed(replace(start.log[:0], availability=None)))
    of_the_unavailable = if_all_available * as_it_is.sum() / if_all_available[start.available].sum()
    return np.where(start.available, as_it_is + from_lists, of_the_unavailable)


def _choice_probabilities(start: SimulationStart) -> tuple[Floats, Floats]:
    """Return the probability that a visit takes each slot, and what turns a weight for browsing into a probability."""
    choice = start.audience.choice
    lists = start.lists
    slot_weights, browsing_weights = choice.weights(start.tastes, lists, start.candidates)
    rule = start.world.click_model()
    if not rule:
        scales = 1 / (choice.boost * slot_weights.sum(axis=1) + browsing_weights + choice.leave)
        return choice.boost * slot_weights * scales[:, None], scales

    # A click model can only be run, so its probabilities are counted over many visits.
    rng = start.streams.get("usual")
    consumed = hits(lists, start.log.signed_in().pairs())
    attention = choice.attention(lists.shape[1])
    shown = Shown(np.arange(len(lists)), lists, choice.attraction(slot_weights), attention, consumed)
    n_tries = -(-_SAMPLED_VISITS // len(lists))
    tries = np.array([rule(shown, rng) for _ in range(n_tries)])
    takes_nothing = (~tries.any(axis=2)).mean(axis=0)
    return tries.mean(axis=0), takes_nothing / (browsing_weights + choice.leave)
