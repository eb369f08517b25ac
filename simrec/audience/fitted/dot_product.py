"""The affinity of low-rank tastes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from simrec.audience.tastes import Affinity, Agents
from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel


@dataclass(frozen=True)
class DotProduct(Affinity):
    """An affinity that is the dot product of an agent's row, which is its taste vector, and an item's vector."""

    item_vectors: Floats

    def of(self, agents: Agents) -> Floats:
        return agents @ self._item_columns

    @cached_property
    def _item_columns(self) -> Floats:
        """A matrix product would otherwise transpose the vectors for each block of agents."""
        return np.ascontiguousarray(self.item_vectors.T)

    def of_lists(self, agents: Agents, lists: Ints) -> Floats:
        return _dots(agents, self.item_vectors, lists)

    def with_copies(self, items: Ints) -> Affinity:
        return DotProduct(self.item_vectors[items])

    def drifted(self, agents: Agents, consumed: sparse.csr_array, kept: Floats, rng: np.random.Generator) -> Agents:
        """Turn each taste vector toward the consumed items. It keeps its length, which averaging would wear down."""
        toward = consumed @ _unit_vectors(self.item_vectors) / consumed.sum(axis=1)[:, None]
        directions = _unit_vectors(kept[:, None] * _unit_vectors(agents) + (1 - kept[:, None]) * toward)
        lengths = np.linalg.norm(agents, axis=1, keepdims=True)
        return (directions * lengths).astype(np.float32)

    def bored(self, agents: Agents, recent: Ints, nats: float) -> tuple[Affinity, Agents]:
        """Move each taste vector away from the agent's recent items."""
        squared_lengths = np.square(self.item_vectors).sum(axis=1)
        # An item with a short vector says little about taste, and must not be blown up to say much.
        divisors = np.maximum(squared_lengths, max(np.median(squared_lengths), 1e-12))
        steps = self.item_vectors / divisors[:, None]
        away = sum(steps[items] * (items != NO_ITEM)[:, None] for items in recent.T)
        return self, agents - np.float32(nats) * away


@kernel
def _dots(agents: Agents, vectors: Floats, lists: Ints) -> Floats:
    """Return the dot product of each agent's row with the vector of each item in its list."""
    dots = np.empty(lists.shape, np.float32)
    for row in range(len(lists)):
        for slot in range(lists.shape[1]):
            vector = vectors[lists[row, slot]]
            total = np.float32(0)
            for column in range(len(vector)):
                total += agents[row, column] * vector[column]
            dots[row, slot] = total
    return dots


def _unit_vectors(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
