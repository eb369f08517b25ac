"""What the loop asks of an audience, whether it was fitted to a log or supplied as a plug-in."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simrec.audience.choice import ChoiceRule
from simrec.audience.tastes import Tastes
from simrec.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Audience(ABC):
    """An audience is a fixed number of agents. When an agent leaves, a newcomer takes over its index."""

    tastes: Tastes
    """The model from which an agent's taste is drawn, given its index."""
    choice: ChoiceRule
    """How an agent chooses between its list, browsing and leaving, in round 1."""
    visit_rates: Floats
    """Each agent's mean number of visits in a round, before any dynamic changes it."""
    bias_changes: Floats | None = None
    """Where the catalogue moves, rounds x items: how far each item's bias in that round is from that in `choice`."""

    def choice_in(self, round_number: int) -> ChoiceRule:
        """Return the choice rule of a round. The rehearsal, round 0, has that of round 1."""
        if self.bias_changes is None:
            return self.choice
        changes = self.bias_changes[max(round_number, 1) - 1]
        choice = self.choice
        return replace(choice, item_biases=choice.item_biases + changes, taste_biases=choice.liked_biases + changes)

    @abstractmethod
    def draw_visits(self, round_number: int, rates: Floats, rng: np.random.Generator) -> Ints:
        """Return each agent's number of visits in a round. `rates` are `visit_rates` as dynamics have changed them."""

    @property
    def plugin(self) -> Any:
        """The user's own object behind this audience, or None. Only choice rules and oracle models may see it."""
        return None

    @property
    def clusters(self) -> Ints | None:
        """A cluster for each agent, by which an A/B test may assign them. With None, they are clustered by taste."""
        return None
