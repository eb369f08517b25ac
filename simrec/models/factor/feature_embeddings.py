"""The user side or the item side of a factorization machine with features, as one row for each user or item.

Each input f (the id, or a feature) has a value x_f, a learned vector v_f and a learned weight w_f. To compose a row is
to sum these up: its vector is the sum of x_f v_f, and its bias is the sum of x_f w_f and of x_f x_g <v_f, v_g> over the
side's own pairs of inputs. The dot product of a user's row and an item's row then holds all pairs across the sides.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, kernel
from simrec.models.factor.embeddings import START_DEVIATION, Embeddings


class FeatureEmbeddings(Embeddings):
    """A table whose rows are composed from an id and features. `weights` and `gradient` belong to the composed rows.

    Attributes:
        ids: The learned vector, followed by the learned weight, of each user or item.
        features: The same for each feature.
    """

    def __init__(self, dim: int, bias_column: int) -> None:
        super().__init__(dim + 2)
        self._bias_column = bias_column
        self.ids = Embeddings(dim + 1)
        self.features = Embeddings(dim + 1)
        self._trained = np.zeros(0, dtype=bool)

    def set_features(self, columns: Sequence[sparse.csr_array], with_events: Ints) -> None:
        """Set the feature values of all rows. Call this before `grow`.

        Args:
            columns: A rows x features matrix for each column of the user or item table.
            with_events: The rows that have a training event.
        """
        inputs = sparse.hstack(columns, format="csr", dtype=np.float32)
        self._starts = inputs.indptr.astype(np.int64)
        self._columns = inputs.indices.astype(np.int32)
        self._values = inputs.data
        self._usage = np.maximum(inputs.power(2).sum(axis=0), 1)
        self._trained = np.pad(self._trained, (0, inputs.shape[0] - len(self._trained)))
        self._trained[with_events] = True

    def grow(self, n_rows: int, rng: np.random.Generator, deviation: float = START_DEVIATION) -> None:
        self.ids.grow(n_rows, rng, deviation)
        self.features.grow(len(self._usage), rng, deviation)
        self.weights = np.ones((n_rows, self.weights.shape[1]), np.float32)
        self.gradient = np.zeros_like(self.weights)
        self._marks = np.zeros(n_rows, bool)

    def compose(self, rows: Ints) -> None:
        """Bring these rows of `weights` up to date with their ids and features. Rows may repeat."""
        self._composed = _distinct(rows.ravel(), self._marks)
        _compose(
            self._composed,
            self._starts,
            self._columns,
            self._values,
            self.ids.weights,
            self.features.weights,
            self._bias_column,
            self.weights,
        )

    def compose_all(self) -> None:
        """Compose every row. One that has had no event gets the average id, so that only its features set it apart."""
        self.compose(np.arange(len(self.weights), dtype=np.int32))
        if self._trained.any() and not self._trained.all():
            ids = self.ids.weights[self._trained]
            average = ids.mean(axis=0)
            # An id also gains bias by pairing with its own features, which the average vector would not.
            feature_sums = self.weights[self._trained, :-2] - ids[:, :-1]
            average[-1] += np.vdot((ids - average)[:, :-1], feature_sums) / len(ids)
            self.ids.weights[~self._trained] = average
            self.compose(np.flatnonzero(~self._trained).astype(np.int32))

    def pass_gradient_back(self) -> Ints:
        """Move the gradient of the rows last composed to their ids and features, and return those features."""
        return _pass_back(
            self._composed,
            self._starts,
            self._columns,
            self._values,
            self.ids.weights,
            self.features.weights,
            self.ids.gradient,
            self.features.gradient,
            self._bias_column,
            self.weights,
            self.gradient,
        )

    def step(self, rows: Ints, learning_rate: float, l2: float, epoch_share: float) -> None:
        """Take one step of Adam in the ids and features of the rows last composed.

        A feature's penalty counts once for each row that has it. Counted only once, it would be too weak to stop
        overfitting.
        """
        reached = self.pass_gradient_back()
        features = self.features
        penalties = l2 * self._usage[reached] * (features.epochs_since_step(reached) + epoch_share)
        features.gradient[reached] += penalties[:, None] * features.weights[reached]
        features.step(reached, learning_rate, 0.0, epoch_share)
        self.ids.step(self._composed, learning_rate, l2, epoch_share)


@kernel
def _distinct(rows: Ints, marks: Bools) -> Ints:
    """Return each of `rows` once, without NO_ITEM.

    `marks` has a false entry for every row of the table, before and after. Reusing it keeps the work independent of the
    table's size.
    """
    distinct = np.empty(len(rows), np.int32)
    count = 0
    for row in rows:
        if row != NO_ITEM and not marks[row]:
            distinct[count] = row
            marks[row] = True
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
    """Write these rows of `composed`. `starts`, `columns` and `values` are the rows x features matrix in CSR form."""
    dim = ids.shape[1] - 1
    for row in rows:
        bias = ids[row, dim]
        for axis in range(dim):
            composed[row, axis] = ids[row, axis]
        for index in range(starts[row], starts[row + 1]):
            feature = columns[index]
            value = values[index]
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
    """Run the backward pass of `_compose`, clear the rows' `gradient`, and return the features that were reached."""
    dim = ids.shape[1] - 1
    reached = np.zeros(len(features), np.bool_)
    for row in rows:
        bias_gradient = gradient[row, bias_column]
        for axis in range(dim):
            id_gradient[row, axis] += gradient[row, axis] + bias_gradient * (composed[row, axis] - ids[row, axis])
        id_gradient[row, dim] += bias_gradient
        for index in range(starts[row], starts[row + 1]):
            feature = columns[index]
            value = values[index]
            for axis in range(dim):
                others = composed[row, axis] - value * features[feature, axis]
                feature_gradient[feature, axis] += value * (gradient[row, axis] + bias_gradient * others)
            feature_gradient[feature, dim] += value * bias_gradient
            reached[feature] = True
        gradient[row] = 0
    return np.flatnonzero(reached).astype(np.int32)
