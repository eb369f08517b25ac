"""The affinity of combined tastes. An agent's row is a record of its `vector`, `favourites` and `recent` items."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from simrec.audience.fitted.dot_product import DotProduct
from simrec.audience.fitted.favourites import drifted_favourites
from simrec.audience.fitted.neighbours import LIFT_STEP
from simrec.audience.tastes import Affinity, Agents
from simrec.core.arrays import NO_ITEM, Floats, Ints, kernel
from simrec.ranking import Query

N_FAVOURITES = 24
N_RECENT = 20
_LEAST_DENSITY = 0.1  # from which whole rows are added more quickly than their scattered entries


@dataclass(frozen=True)
class Lifts:
    """One term of the affinity: a weighted sum of the log lifts from an agent's row of items."""

    matrix: sparse.csr_array
    """Items x items: the log lifts from each item to its neighbours, with sorted indices."""
    weights: Floats
    """The weight of each place in an agent's row."""
    averaging: float
    """The sum is divided by the number of the agent's items to this power."""

    def add_to(self, table: Floats, items: Ints) -> None:
        """Add the term to an agents x items table. `items` has a row for each agent, which may end in `NO_ITEM`."""
        if not self.weights.any():
            return
        items = np.ascontiguousarray(items)
        if self._in_bytes is None:
            _add_rows(table, items, self._weights_by_length, self.matrix.indptr, self._columns, self.matrix.data)
        else:
            _add_whole_rows(table, items, LIFT_STEP * self._weights_by_length, self._in_bytes)

    def of_lists(self, items: Ints, lists: Ints) -> Floats:
        """Return the term for the items in each agent's list, as agents x k."""
        if not self.weights.any():
            return np.zeros(lists.shape, np.float32)
        listed = np.ravel(lists).astype(np.int32) % self.matrix.shape[1]
        by_column = self._by_column
        arguments = (np.ascontiguousarray(items), self._weights_by_length, by_column.indptr, by_column.indices)
        return _listed_sums(listed, np.argsort(listed), *arguments, by_column.data).reshape(lists.shape)

    def with_copies(self, originals: Ints) -> "Lifts":
        """Return the term for a catalogue of copies. A copy has its original's neighbours, but is none of its own."""
        copied = self.matrix[originals][:, originals].tocoo()
        copied.data *= (copied.row == copied.col) | (originals[copied.row] != originals[copied.col])
        return replace(self, matrix=copied.tocsr())

    @cached_property
    def _by_column(self) -> sparse.csr_array:
        """The matrix's transpose. A checkpoint can hold only this sparse format."""
        return self.matrix.T.tocsr()

    @cached_property
    def _weights_by_length(self) -> Floats:
        """Row n has the weights of the places, for an agent who has n items."""
        lengths = np.maximum(np.arange(len(self.weights) + 1), 1)
        return np.outer(lengths**-self.averaging, self.weights).astype(np.float32)

    @cached_property
    def _in_bytes(self) -> Ints | None:
        """The whole matrix in units of `LIFT_STEP`, or None if it is too sparse or bytes cannot hold it exactly."""
        steps = self.matrix / LIFT_STEP
        is_dense = steps.nnz >= _LEAST_DENSITY * steps.shape[0] ** 2
        return steps.toarray().astype(np.uint8) if is_dense and np.isin(steps.data, range(256)).all() else None

    @cached_property
    def _columns(self) -> Ints:
        """The matrix's indices in the smallest type, so that they stay in the cache."""
        return self.matrix.indices.astype(np.uint16 if self.matrix.shape[1] <= 2**16 else np.uint32)


@dataclass(frozen=True)
class CombinedAffinity(Affinity):
    """The sum of a dot product, of the lifts from an agent's favourites, and of those from its latest items."""

    low_rank: DotProduct
    favourites: Lifts
    recent: Lifts

    @property
    def has_short_term_interest(self) -> bool:
        return bool(self.recent.weights.any())

    def agents(self, vectors: Floats, favourites: Ints, recent: Ints | int) -> Agents:
        """Return the agents with these taste vectors, favourites, and latest items, of which the last comes first."""
        fields = [("vector", "f4", vectors.shape[1:]), ("favourites", "i4", N_FAVOURITES), ("recent", "i4", N_RECENT)]
        agents = np.empty(len(vectors), fields)
        agents["vector"] = vectors
        agents["favourites"] = favourites
        agents["recent"] = recent
        return agents

    def of(self, agents: Agents) -> Floats:
        table = self.low_rank.of(agents["vector"])
        self.favourites.add_to(table, agents["favourites"])
        self.recent.add_to(table, agents["recent"])
        return table

    def of_lists(self, agents: Agents, lists: Ints) -> Floats:
        lasting = self.low_rank.of_lists(_vectors(agents), lists) + self.favourites.of_lists(
            agents["favourites"], lists
        )
        return lasting + self.recent.of_lists(agents["recent"], lists)

    def remember(self, agents: Agents, consumers: Ints, items: Ints) -> None:
        _push_front(agents["recent"], consumers.astype(np.int32), items.astype(np.int32))

    def rewind(self, agents: Agents, query: Query) -> None:
        agents["recent"] = query.recent_events(N_RECENT).items

    def with_copies(self, items: Ints) -> Affinity:
        low_rank = DotProduct(self.low_rank.item_vectors[items])
        return CombinedAffinity(low_rank, self.favourites.with_copies(items), self.recent.with_copies(items))

    def drifted(self, agents: Agents, consumed: sparse.csr_array, kept: Floats, rng: np.random.Generator) -> Agents:
        """Turn the taste vector, and replace favourites."""
        vectors = self.low_rank.drifted(_vectors(agents), consumed, kept, rng)
        return self.agents(vectors, drifted_favourites(agents["favourites"], consumed, kept, rng), agents["recent"])

    def bored(self, agents: Agents, recent: Ints, nats: float) -> tuple[Affinity, Agents]:
        """Move each taste vector away from the agent's recent items."""
        _, vectors = self.low_rank.bored(_vectors(agents), recent, nats)
        return self, self.agents(vectors, agents["favourites"], agents["recent"])


def _vectors(agents: Agents) -> Floats:
    return np.ascontiguousarray(agents["vector"])


@kernel
def _add_rows(table: Floats, items: Ints, weights: Floats, starts: Ints, columns: Ints, values: Floats) -> None:
    """Add to each row of the table the weighted rows of a CSR matrix that its `items` name."""
    for row in range(len(table)):
        sums = table[row]
        length = _length(items[row])
        for place in range(length):
            item = items[row, place]
            weight = weights[length, place]
            if weight > 0:
                for index in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
                    sums[columns[index]] += weight * values[index]


@kernel
def _add_whole_rows(table: Floats, items: Ints, weights: Floats, matrix: Ints) -> None:
    """Do what `_add_rows` does, with a matrix that is not sparse."""
    for row in range(len(table)):
        length = _length(items[row])
        for place in range(length):
            item = np.uint64(items[row, place])
            weight = weights[length, place]
            for column in range(table.shape[1]):
                table[row, column] += weight * np.float32(matrix[item, column])


@kernel
def _listed_sums(
    listed: Ints, order: Ints, items: Ints, weights: Floats, starts: Ints, rows: Ints, values: Floats
) -> Floats:
    """Return what `_add_rows` would add for each slot of the flattened lists. `order` sorts the slots by their item.

    The matrix is in CSC form. Each listed item's column is spread out once, and all of its slots then read from that.
    """
    sums = np.zeros(len(listed), np.float32)
    lifts = np.zeros(len(starts) - 1, np.float32)
    column = NO_ITEM
    for slot in order:
        if listed[slot] != column:
            if column != NO_ITEM:
                for index in range(starts[column], starts[column + 1]):
                    lifts[rows[index]] = 0
            column = listed[slot]
            for index in range(starts[column], starts[column + 1]):
                lifts[rows[index]] = values[index]
        own_items = items[slot // (len(listed) // len(items))]
        length = _length(own_items)
        for place in range(length):
            sums[slot] += weights[length, place] * lifts[own_items[place]]
    return sums


@kernel
def _length(items: Ints) -> int:
    """Return how many items a row has before its unused places."""
    length = 0
    for item in items:
        length += item != NO_ITEM
    return length


@kernel
def _push_front(recent: Ints, rows: Ints, items: Ints) -> None:
    """Put each item at the front of its row, one after another. The row's other items move back."""
    for event, row in enumerate(rows):
        for place in range(recent.shape[1] - 1, 0, -1):
            recent[row, place] = recent[row, place - 1]
        recent[row, 0] = items[event]
