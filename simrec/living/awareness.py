"""What people have heard of follows what is consumed: by everyone, and by their friends."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from simrec.base.arrays import Floats
from simrec.living.interface import Experience, Mood, Part
from simrec.metrics import mean

_MEMORY = 0.5  # the weight of a round's consumption, against that of the round after it
_PRIOR_EVENTS = 1.0  # so that one event more or less does not make or break a rare item


class Buzz(Part):
    """Awareness is multiplied by (recent consumption / usual consumption) ** power."""

    def __init__(self, power: float, usual_shares: Floats) -> None:
        """`usual_shares` are those at the start, so that an audience that goes on as before stays as it is."""
        self._power, self._usual_shares = power, usual_shares
        self._recent, self._usual = np.zeros(len(usual_shares)), np.zeros(len(usual_shares))

    def sway(self, mood: Mood) -> None:
        choice, ratios = mood.choice, (self._recent + _PRIOR_EVENTS) / (self._usual + _PRIOR_EVENTS)
        biases = (choice.item_biases + self._power * np.log(ratios)).astype(np.float32)
        mood.choice = replace(choice, item_biases=biases, liking=choice.liked_biases)

    def remember(self, experience: Experience, rng: np.random.Generator) -> None:
        shares = self._usual_shares * experience.on_offer
        self._recent = _MEMORY * self._recent + experience.consumed.item_counts()
        self._usual = _MEMORY * self._usual + len(experience.consumed) * shares / max(shares.sum(), 1e-300)


class WordOfMouth(Part):
    """Each friend who had an item in the last round adds `strength` times the average item's awareness to it."""

    def __init__(self, strength: float, friends: sparse.csr_array) -> None:
        """`friends` joins seats, so a newcomer has the friends of the agent whom it replaces."""
        self._strength, self._friends = strength, friends
        self._consumed: sparse.csr_array | None = None

    def sway(self, mood: Mood) -> None:
        if self._consumed is not None and mood.on_offer.any():
            awareness = np.exp(mood.choice.item_biases - mood.choice.appeal_biases)
            mood.heard = self._friends @ self._consumed * np.float32(self._strength * mean(awareness[mood.on_offer]))

    def remember(self, experience: Experience, rng: np.random.Generator) -> None:
        self._consumed = experience.consumed.pairs().astype(np.float32)
