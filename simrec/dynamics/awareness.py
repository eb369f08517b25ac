"""What people have heard of follows what is consumed: by everyone, and by their friends."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from simrec.core.arrays import Floats
from simrec.dynamics.interface import AudienceState, Dynamic, RoundOutcome
from simrec.metrics import mean

_MEMORY = 0.5  # the weight of a round's consumption, against that of the round after it
_PRIOR_EVENTS = 1.0  # so that one event more or less does not make or break a rare item


class Buzz(Dynamic):
    """Awareness is multiplied by (recent consumption / usual consumption) ** power."""

    def __init__(self, power: float, usual_shares: Floats) -> None:
        """`usual_shares` are those at the start, so that an audience that goes on as before stays as it is."""
        self._power, self._usual_shares = power, usual_shares
        self._recent, self._usual = np.zeros(len(usual_shares)), np.zeros(len(usual_shares))

    def before_round(self, audience_state: AudienceState) -> None:
        choice, ratios = audience_state.choice, (self._recent + _PRIOR_EVENTS) / (self._usual + _PRIOR_EVENTS)
        biases = (choice.item_biases + self._power * np.log(ratios)).astype(np.float32)
        audience_state.choice = replace(choice, item_biases=biases, liking=choice.liked_biases)

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        shares = self._usual_shares * outcome.available
        self._recent = _MEMORY * self._recent + outcome.consumed.item_counts()
        self._usual = _MEMORY * self._usual + len(outcome.consumed) * shares / max(shares.sum(), 1e-300)


class WordOfMouth(Dynamic):
    """Each friend who had an item in the last round adds `strength` times the average item's awareness to it."""

    def __init__(self, strength: float, friends: sparse.csr_array) -> None:
        """`friends` joins seats, so a newcomer has the friends of the agent whom it replaces."""
        self._strength, self._friends = strength, friends
        self._consumed: sparse.csr_array | None = None

    def before_round(self, audience_state: AudienceState) -> None:
        if self._consumed is not None and audience_state.available.any():
            awareness = np.exp(audience_state.choice.item_biases - audience_state.choice.appeal_biases)
            audience_state.heard = (
                self._friends @ self._consumed * np.float32(self._strength * mean(awareness[audience_state.available]))
            )

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        self._consumed = outcome.consumed.pairs().astype(np.float32)
