"""What any model of tastes offers: p(item | agent) = softmax(the agent's affinity + the item's bias)."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from simrec.core.arrays import Floats, Ints, blocks
from simrec.core.exponentials import softmax
from simrec.ranking import Candidates

Agents = NDArray[Any]
"""A row for each agent, which only its model of tastes can read."""

_DRAWS = 24


class Affinity(ABC):
    @abstractmethod
    def of(self, agents: Agents) -> Floats:
        """A new float32 array of agents x items."""

    @abstractmethod
    def of_lists(self, agents: Agents, lists: Ints) -> Floats:
        """Of each agent for the items in its row."""

    def with_copies(self, items: Ints) -> "Affinity":
        """For a catalogue in which item n is like `items[n]`."""
        raise NotImplementedError

    def drifted(self, agents: Agents, consumed: sparse.csr_array, kept: Floats, rng: np.random.Generator) -> Agents:
        """Each agent keeps that share of its taste. The rest goes to the items in its row of counts, which has some."""
        raise NotImplementedError

    def tired(self, agents: Agents, recent: Ints, nats: float) -> tuple["Affinity", Agents]:
        """Each item in an agent's row of `recent` takes about `nats` from itself, and less from those like it."""
        raise NotImplementedError


class Tastes(ABC):
    affinity: Affinity
    item_biases: Floats

    @abstractmethod
    def draw(self, users: Ints, rng: np.random.Generator) -> Agents:
        """An agent for each user: one of the tastes that the user's events allow."""

    def predictions(
        self, users: Ints, candidates: Candidates, rng: np.random.Generator
    ) -> Iterator[tuple[slice, Floats]]:
        """Block by block, the chance that each candidate is a user's next, averaged over the user's agents."""
        for rows in blocks(len(users), candidates.n_items):
            draws = (self.affinity.of(self.draw(users[rows], rng)) + self.item_biases for _ in range(_DRAWS))
            yield rows, np.mean([among_candidates(logits, candidates, rows) for logits in draws], axis=0)


class CopiedTastes(Tastes):
    """For seats that share users. They were fitted to the users themselves, as copies would feign certainty."""

    def __init__(self, tastes: Tastes, origins: Ints) -> None:
        self._tastes, self._origins = tastes, origins
        self.affinity, self.item_biases = tastes.affinity, tastes.item_biases

    def draw(self, users: Ints, rng: np.random.Generator) -> Agents:
        return self._tastes.draw(self._origins[users], rng)


def among_candidates(logits: Floats, candidates: Candidates, rows: slice) -> Floats:
    """The softmax over each row's candidates, in place."""
    candidates.mask(logits, rows, -1e30)
    softmax(logits, np.zeros(logits.shape[1], np.float32))
    return logits
