"""The interface of a model of tastes.

Every such model says that agent u picks item i with a probability in proportion to exp(f_ui + b_i). The affinity f_ui
is how well the item suits that agent's own taste, and the item bias b_i is how popular it is with everyone.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from simrec.core.arrays import Floats, Ints
from simrec.core.exponentials import softmax
from simrec.data import Events
from simrec.data.life_cycles import LifeCycles
from simrec.ranking import Candidates, Query

Agents = NDArray[Any]
"""Such an array has a row for each agent, which holds its taste in a form that only its `Affinity` can read."""


class Affinity(ABC):
    """A function from an agent's taste and an item to how well they suit each other, on a log scale.

    The last three methods serve premieres and dynamics. An affinity needs them only if those are on.
    """

    @property
    def has_short_term_interest(self) -> bool:
        """Whether it changes with what an agent has just consumed."""
        return False

    @abstractmethod
    def of(self, agents: Agents) -> Floats:
        """Return each agent's affinity for every item, as a new float32 array of agents x items."""

    @abstractmethod
    def of_lists(self, agents: Agents, lists: Ints) -> Floats:
        """Return each agent's affinity for the items in its row of `lists`, as agents x k."""

    def remember(self, agents: Agents, consumers: Ints, items: Ints) -> None:  # noqa: B027 (most affinities do not)
        """Note in `agents` that row consumers[n] has just consumed items[n], for each n in turn."""

    def rewind(self, agents: Agents, query: Query) -> None:  # noqa: B027
        """Let each of `agents` remember only what had been consumed by the time of its row of the query."""

    def with_copies(self, items: Ints) -> "Affinity":
        """Return the affinity for a catalogue whose item n is a copy of this one's item `items[n]`."""
        raise NotImplementedError

    def drifted(self, agents: Agents, consumed: sparse.csr_array, kept: Floats, rng: np.random.Generator) -> Agents:
        """Return the agents' tastes after they have moved toward what they consumed.

        Args:
            agents: The tastes before.
            consumed: Agents x items counts, with at least one in every row.
            kept: The share of its old taste that each agent keeps.
            rng: The source of any random choice.
        """
        raise NotImplementedError

    def bored(self, agents: Agents, recent: Ints, nats: float) -> tuple["Affinity", Agents]:
        """Return an affinity, and tastes for it to read, in which agents are bored of their recent items.

        Args:
            agents: The tastes without boredom.
            recent: A row of item indices for each agent, which may hold `NO_ITEM`.
            nats: About how much affinity each recent item takes from itself. It takes less from items like it.
        """
        raise NotImplementedError


class Tastes(ABC):
    """A model of what the users of a log like, from which agents are drawn."""

    affinity: Affinity
    item_biases: Floats

    @abstractmethod
    def draw(self, users: Ints, rng: np.random.Generator) -> Agents:
        """Return an agent for each user, with a taste that is drawn from those that the user's events allow."""

    def draw_for(self, query: Query, rng: np.random.Generator) -> Agents:
        """Return an agent for each row of a query, as its user was at the row's time."""
        return self.draw(query.users, rng)

    def updated(self, events: Events, life_cycles: LifeCycles | None, rng: np.random.Generator) -> "Tastes":
        """Return these tastes after their log has grown to `events`. Only tastes that are fitted to a log have this."""
        raise NotImplementedError


class CopiedTastes(Tastes):
    """The tastes of an audience that has more agents than the log has users, so that several copy one user.

    The model is fitted to the real users, because copies of a history would make their tastes look more certain.
    """

    def __init__(self, tastes: Tastes, origins: Ints) -> None:
        """Wrap the real users' `tastes`. `origins` has the index of the real user behind each copy."""
        self._tastes = tastes
        self._origins = origins
        self.affinity = tastes.affinity
        self.item_biases = tastes.item_biases

    def draw(self, users: Ints, rng: np.random.Generator) -> Agents:
        return self._tastes.draw(self._origins[users], rng)


def among_candidates(logits: Floats, candidates: Candidates, rows: slice) -> Floats:
    """Overwrite a block of logits, which covers `rows`, with the softmax over each row's candidates, and return it."""
    candidates.mask(logits, rows, -1e30)
    softmax(logits, np.zeros(logits.shape[1], np.float32))
    return logits
