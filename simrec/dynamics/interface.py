"""When a part acts, and what it may see and change."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from simrec.audience import Agents, ChoiceRule
from simrec.core.arrays import Bools, Floats, Ints
from simrec.data import Events

Tables = dict[str, dict[str, Any]]
"""By name, columns in which items are indices."""


@dataclass
class AudienceState:
    """How the audience stands in one round. It begins as calibrated."""

    choice: ChoiceRule
    tastes: Agents
    visit_rates: Floats
    available: Bools
    heard: sparse.csr_array | None = None
    """Seats x items: awareness beyond everyone's."""


@dataclass(frozen=True)
class RoundOutcome:
    """What a round was like. Users are seats here."""

    number: int
    consumed: Events
    histories: Events
    """All that the present agents have had, this round's included."""
    visits: Ints
    match: Floats
    """The match to taste of each seat's list."""
    available: Bools
    choice: ChoiceRule
    """As calibrated, before any mood."""
    tastes: Agents
    """The agents' lasting tastes, which a part may change in place."""


class Dynamic:
    """In the order of a round."""

    def leaving(self, chances: Floats) -> Floats:
        """From each seat's chance of losing its agent now, to the same with this part's say."""
        return chances

    def on_arrival(self, agent_indices: Ints, tastes: Agents) -> None:
        """Newcomers with these tastes have taken these seats."""

    def before_round(self, audience_state: AudienceState) -> None:
        """Change how the audience goes into the round."""

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        """Learn from the round."""

    def measure(self, outcome: RoundOutcome, members: Bools) -> dict[str, float]:
        """Of the agents in these seats."""
        return {}

    def conclude(self, n_rounds: int) -> tuple[dict[str, float], Tables]:
        """What is measured once, after the last round."""
        return {}, {}
