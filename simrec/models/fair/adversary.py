"""DPR's adversary: a network that guesses an item's groups from one score."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, kernel
from simrec.core.exponentials import sigmoid
from simrec.models.factor.embeddings import ONLY_ROW, Embeddings

_KNOTS = 96  # the points of the grid of scores
# A plain ReLU that stops firing never learns again. Over the rounds whole layers would die, which ends the debiasing.
_LEAK = np.float32(0.1)


class Network:
    """A multi-layer perceptron with leaky ReLUs. It is so small that torch would spend most of a step on bookkeeping.

    Attributes:
        parameters: A table with one row, which holds each layer's matrix and then its biases.
    """

    def __init__(self, widths: tuple[int, ...], rng: np.random.Generator) -> None:
        self._widths = widths
        initial = [rng.uniform(-1, 1, (n_in + 1) * n_out) / np.sqrt(n_in) for n_in, n_out in pairwise(widths)]
        self.parameters = Embeddings(sum(map(len, initial)))
        self.parameters.grow(1, rng, deviation=0)
        self.parameters.weights[0] = np.concatenate(initial)

    def layers(self, table: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Yield each layer's matrix and biases, as views of `parameters.weights` or `parameters.gradient`."""
        start = 0
        for n_in, n_out in pairwise(self._widths):
            stop = start + (n_in + 1) * n_out
            layer = table[0, start:stop].reshape(-1, n_out)
            yield layer[:-1], layer[-1]
            start = stop

    def forward(self, inputs: Floats) -> list[Floats]:
        """Return the input of each layer, and then the logits. Each is an examples x width array."""
        values = [inputs]
        for matrix, biases in self.layers(self.parameters.weights):
            is_last = len(values) == len(self._widths) - 1
            values.append(_activated(values[-1] @ matrix, biases, np.float32(1) if is_last else _LEAK))
        return values

    def backward(self, values: list[Floats], gradients: Floats) -> None:
        """Set the parameters' gradient, from the result of `forward` and the gradient of the loss in each logit."""
        weights = self.layers(self.parameters.weights)
        weight_gradients = self.layers(self.parameters.gradient)
        layers = list(zip(values[:-1], weights, weight_gradients, strict=True))
        for inputs, (matrix, _), (matrix_gradient, bias_gradient) in reversed(layers):
            np.matmul(inputs.T, gradients, out=matrix_gradient)
            np.matmul(np.ones(len(gradients), np.float32), gradients, out=bias_gradient)
            gradients = _through_activation(gradients @ matrix.T, inputs)


class Adversary:
    """A classifier that learns to guess an item's groups from a score of that item.

    Its input is one number, so the network is evaluated only at evenly spaced scores, the knots, and interpolated
    between them. The network then costs the same for any size of batch.

    Attributes:
        members: An items x groups array, with 1 where the item is in the group and 0 elsewhere.
    """

    def __init__(self, members: Bools, hidden: tuple[int, ...], rng: np.random.Generator) -> None:
        self.members = members.astype(np.float32)
        self.network = Network((1, *hidden, members.shape[1]), rng)

    def backpropagate(self, scores: Floats, items: Ints, first_steps: Sequence[float] = ()) -> Floats:
        """Set the network's gradient on a batch, and return the gradient of its loss in each score.

        The loss is cross-entropy with one sigmoid a group, averaged so that groups count equally. `items` has the item
        of each score, or NO_ITEM. Before that, the network takes a step on the batch at each rate of `first_steps`.
        """
        low = float(scores.min())
        high = float(scores.max())
        if not np.isfinite(high - low):
            return scores * np.nan  # training has diverged, which is reported when lists are made
        spacing = max(high - low, 1e-3) / (_KNOTS - 1)
        positions = ((scores - low) / spacing).ravel()
        flat_items = items.ravel()
        weights = self._item_weights(flat_items)
        mass, member_mass = _spread_over_knots(positions, flat_items, weights, self.members)

        knots = low + spacing * np.arange(_KNOTS, dtype=np.float32)[:, None]

        def set_gradient() -> Floats:
            values = self.network.forward(knots)
            self.network.backward(values, mass[:, None] * sigmoid(values[-1]) - member_mass)
            return values[-1]

        for learning_rate in first_steps:
            set_gradient()
            self.step(learning_rate)
        logits = set_gradient()

        # This is the loss of an item in no group. Being in a group subtracts that group's logit.
        base_loss = np.logaddexp(0, logits).sum(axis=1)
        base_gradients = np.diff(base_loss, axis=0) / spacing
        logit_gradients = np.diff(logits, axis=0) / spacing
        gradients = _score_gradients(positions, flat_items, weights, self.members, base_gradients, logit_gradients)
        return gradients.reshape(scores.shape)

    def step(self, learning_rate: float) -> None:
        """Apply the network's gradient."""
        self.network.parameters.step(ONLY_ROW, learning_rate, l2=0.0, epoch_share=1.0)

    def _item_weights(self, items: Ints) -> Floats:
        """Return the weight of an example of each item, such that every group has the same total in this batch."""
        counts = np.bincount(items + 1, minlength=len(self.members) + 1)[1:]  # the shift drops NO_ITEM
        group_counts = counts.astype(np.float32) @ self.members
        return self.members @ (1 / np.maximum(group_counts, 1)) / len(group_counts)


@kernel
def _activated(sums: Floats, biases: Floats, leak: np.float32) -> Floats:
    """Add the biases in place, and multiply what is then below 0 by `leak`."""
    for row in range(len(sums)):
        for unit in range(len(biases)):
            value = sums[row, unit] + biases[unit]
            sums[row, unit] = value if value > 0 else leak * value
    return sums


@kernel
def _through_activation(gradients: Floats, outputs: Floats) -> Floats:
    """Turn the gradient in a leaky ReLU's outputs into that in its inputs, in place."""
    for row in range(len(gradients)):
        for unit in range(gradients.shape[1]):
            gradients[row, unit] *= np.float32(1) if outputs[row, unit] > 0 else _LEAK
    return gradients


@kernel
def _spread_over_knots(positions: Floats, items: Ints, weights: Floats, members: Floats) -> tuple[Floats, Floats]:
    """Split each example's weight between the two nearest knots. `positions` are the scores in units of knots.

    Returns:
        The weight at each knot, and a knots x groups array of the weight of each group's members.
    """
    mass = np.zeros(_KNOTS, np.float32)
    member_mass = np.zeros((_KNOTS, members.shape[1]), np.float32)
    for index, item in enumerate(items):
        if item != NO_ITEM:
            knot = min(int(positions[index]), _KNOTS - 2)
            above = weights[item] * (positions[index] - np.float32(knot))
            below = weights[item] - above
            mass[knot] += below
            mass[knot + 1] += above
            for group in range(members.shape[1]):
                member_mass[knot, group] += below * members[item, group]
                member_mass[knot + 1, group] += above * members[item, group]
    return mass, member_mass


@kernel
def _score_gradients(
    positions: Floats,
    items: Ints,
    weights: Floats,
    members: Floats,
    base_gradients: Floats,
    logit_gradients: Floats,
) -> Floats:
    """Return the gradient of the loss in each example's score, from the gradients between each two knots."""
    gradients = np.zeros(len(items), np.float32)
    for index, item in enumerate(items):
        if item != NO_ITEM:
            knot = min(int(positions[index]), _KNOTS - 2)
            gradient = base_gradients[knot]
            for group in range(members.shape[1]):
                gradient -= members[item, group] * logit_gradients[knot, group]
            gradients[index] = weights[item] * gradient
    return gradients
