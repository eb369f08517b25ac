"""One side of a factorization machine, folded into a row for each user or item.

With inputs x (the id and the features), the row's vector is the sum of x_f v_f. Its bias is the sum of x_f w_f and
of x_f x_g <v_f, v_g> over the side's own pairs. The dot product of two such rows holds all pairs across the sides.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, kernel
from simrec.models.factor.embeddings import START_DEVIATION, Embeddings


class ComposedEmbeddings(Embeddings):
    """`weights` and `gradient` are of the folded rows. What is learned is `ids` and `features`: [v, w] for each."""

    def __init__(self, dim: int, bias_column: int) -> None:
        super().__init__(dim + 2)
        self._bias_column = bias_column
        self.ids, self.features = Embeddings(dim + 1), Embeddings(dim + 1)
        self._trained = np.zeros(0, dtype=bool)

    def describe(self, columns: Sequence[sparse.csr_array], with_events: Ints) -> None:
        """Before `grow`: every row's features, and the rows that have an event."""
        inputs = sparse.hstack(columns, format="csr", dtype=np.float32)
        self._inputs = (inputs.indptr.astype(np.int64), inputs.indices.astype(np.int32), inputs.data)
        self._usage = np.maximum(inputs.power(2).sum(axis=0), 1)
        self._trained = np.pad(self._trained, (0, inputs.shape[0] - len(self._trained)))
        self._trained[with_events] = True

    def grow(self, n_rows: int, rng: np.random.Generator, deviation: float = START_DEVIATION) -> None:
        self.ids.grow(n_rows, rng, deviation)
        self.features.grow(len(self._usage), rng, deviation)
        self.weights = np.ones((n_rows, self.weights.shape[1]), np.float32)
        self.gradient, self._marks = np.zeros_like(self.weights), np.zeros(n_rows, bool)

    def compose(self, rows: Ints) -> None:
        """Bring `rows` up to date. They may repeat."""
        self._composed = _distinct(rows.ravel(), self._marks)
        tables = (self.ids.weights, self.features.weights)
        _compose(self._composed, *self._inputs, *tables, self._bias_column, self.weights)

    def compose_all(self) -> None:
        """A row that has had no event gets the average id, so that only its features set it apart."""
        self.compose(np.arange(len(self.weights), dtype=np.int32))
        if self._trained.any() and not self._trained.all():
            ids = self.ids.weights[self._trained]
            average = ids.mean(axis=0)
            # An id also earns bias by pairing with its own features, which the average vector would not.
            of_features = self.weights[self._trained, :-2] - ids[:, :-1]
            average[-1] += np.vdot((ids - average)[:, :-1], of_features) / len(ids)
            self.ids.weights[~self._trained] = average
            self.compose(np.flatnonzero(~self._trained).astype(np.int32))

    def pass_gradient_back(self) -> Ints:
        """From the rows last composed to their ids and features. Returns the features that were reached."""
        tables = (self.ids.weights, self.features.weights, self.ids.gradient, self.features.gradient)
        return _pass_back(self._composed, *self._inputs, *tables, self._bias_column, self.weights, self.gradient)

    def step(self, rows: Ints, learning_rate: float, l2: float, epoch_share: float) -> None:
        """A feature pays the penalty for each row that has it. Paying once, it is all but free, and overfits."""
        features, reached = self.features, self.pass_gradient_back()
        penalties = l2 * self._usage[reached] * (features.unpaid_epochs(reached) + epoch_share)
        features.gradient[reached] += penalties[:, None] * features.weights[reached]
        features.step(reached, learning_rate, 0.0, epoch_share)
        self.ids.step(self._composed, learning_rate, l2, epoch_share)


@kernel
def _distinct(rows: Ints, marks: Bools) -> Ints:
    """`marks` has a false entry for every row, before and after, so that the work does not grow with the table."""
    distinct, count = np.empty(len(rows), np.int32), 0
    for row in rows:
        if row != NO_ITEM and not marks[row]:
            distinct[count], marks[row] = row, True
            count += 1
    for row in distinct[:count]:
        marks[row] = False
    return distinct[:count]


@kernel
def _compose(
    rows: Ints,
    starts: Ints,
    columns: Ints,
    values: Floats,
    ids: Floats,
    features: Floats,
    bias_column: int,
    composed: Floats,
) -> None:
    dim = ids.shape[1] - 1
    for row in rows:
        bias = ids[row, dim]
        for axis in range(dim):
            composed[row, axis] = ids[row, axis]
        for index in range(starts[row], starts[row + 1]):
            feature, value = columns[index], values[index]
            with_earlier = np.float32(0)
            for axis in range(dim):
                with_earlier += composed[row, axis] * features[feature, axis]
                composed[row, axis] += value * features[feature, axis]
            bias += value * (features[feature, dim] + with_earlier)
        composed[row, bias_column] = bias


@kernel
def _pass_back(
    rows: Ints,
    starts: Ints,
    columns: Ints,
    values: Floats,
    ids: Floats,
    features: Floats,
    id_gradient: Floats,
    feature_gradient: Floats,
    bias_column: int,
    composed: Floats,
    gradient: Floats,
) -> Ints:
    dim = ids.shape[1] - 1
    reached = np.zeros(len(features), np.bool_)
    for row in rows:
        slope = gradient[row, bias_column]
        for axis in range(dim):
            id_gradient[row, axis] += gradient[row, axis] + slope * (composed[row, axis] - ids[row, axis])
        id_gradient[row, dim] += slope
        for index in range(starts[row], starts[row + 1]):
            feature, value = columns[index], values[index]
            for axis in range(dim):
                others = composed[row, axis] - value * features[feature, axis]
                feature_gradient[feature, axis] += value * (gradient[row, axis] + slope * others)
            feature_gradient[feature, dim] += value * slope
            reached[feature] = True
        gradient[row] = 0
    return np.flatnonzero(reached).astype(np.int32)
