"""DPR's adversary: a network that guesses an item's groups from one score."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, kernel
from simrec.core.exponentials import sigmoid
from simrec.models.factor.embeddings import ONLY_ROW, Embeddings

_KNOTS = 96
# A plain ReLU that stops firing never learns again. Over the rounds whole layers would go, and the debiasing with them.
_LEAK = np.float32(0.1)


class Network:
    """A perceptron with leaky ReLUs. It is so small that torch would spend most of a step on bookkeeping."""

    def __init__(self, widths: tuple[int, ...], rng: np.random.Generator) -> None:
        self._widths = widths
        starts = [rng.uniform(-1, 1, (n_in + 1) * n_out) / np.sqrt(n_in) for n_in, n_out in pairwise(widths)]
        self.parameters = Embeddings(sum(map(len, starts)))
        self.parameters.grow(1, rng, deviation=0)
        self.parameters.weights[0] = np.concatenate(starts)

    def layers(self, table: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Each layer's matrix and biases, as views of the parameters' weights or gradient."""
        rest = table[0]
        for n_in, n_out in pairwise(self._widths):
            layer, rest = rest[: (n_in + 1) * n_out].reshape(-1, n_out), rest[(n_in + 1) * n_out :]
            yield layer[:-1], layer[-1]

    def forward(self, inputs: Floats) -> list[Floats]:
        """What goes into each layer, and then the logits."""
        values = [inputs]
        for matrix, biases in self.layers(self.parameters.weights):
            sums = values[-1] @ matrix + biases
            values.append(sums if len(values) == len(self._widths) - 1 else np.maximum(sums, _LEAK * sums))
        return values

    def backward(self, values: list[Floats], gradients: Floats) -> None:
        """Set the gradient, from the loss's slope in each logit."""
        layers = zip(values, self.layers(self.parameters.weights), self.layers(self.parameters.gradient), strict=False)
        for inputs, (matrix, _), (of_matrix, of_biases) in reversed(list(layers)):
            of_matrix[:], of_biases[:] = inputs.T @ gradients, gradients.sum(axis=0)
            gradients = gradients @ matrix.T * np.maximum(np.sign(inputs), _LEAK)


class Adversary:
    """Its input is one number, so it is evaluated on a grid of scores and interpolated between them.

    A step then costs the same for any size of batch.
    """

    def __init__(self, members: Bools, hidden: tuple[int, ...], rng: np.random.Generator) -> None:
        self.members, self.network = members.astype(np.float32), Network((1, *hidden, members.shape[1]), rng)

    def play(self, scores: Floats, items: Ints) -> Floats:
        """Set the network's gradient on a batch, and return its loss's slope in each score.

        The loss is cross-entropy with one sigmoid a group, averaged so that groups count equally.
        """
        low, high = float(scores.min()), float(scores.max())
        if not np.isfinite(high - low):
            return scores * np.nan  # diverged; ranking says so
        spacing = max(high - low, 1e-3) / (_KNOTS - 1)
        positions, flat_items = ((scores - low) / spacing).ravel(), items.ravel()
        weights = self._item_weights(flat_items)
        mass, member_mass = _spread_over_knots(positions, flat_items, weights, self.members)

        *_, logits = values = self.network.forward(low + spacing * np.arange(_KNOTS, dtype=np.float32)[:, None])
        self.network.backward(values, mass[:, None] * sigmoid(logits) - member_mass)
        loss_of_outsider = np.logaddexp(0, logits).sum(axis=1)  # being in a group subtracts its logit
        rises = (np.diff(each, axis=0) / spacing for each in (loss_of_outsider, logits))
        return _slopes(positions, flat_items, weights, self.members, *rises).reshape(scores.shape)

    def step(self, learning_rate: float) -> None:
        self.network.parameters.step(ONLY_ROW, learning_rate, l2=0.0, epoch_share=1.0)

    def _item_weights(self, items: Ints) -> Floats:
        counts = np.bincount(items + 1, minlength=len(self.members) + 1)[1:]  # the shift drops NO_ITEM
        group_counts = counts.astype(np.float32) @ self.members
        return self.members @ (1 / np.maximum(group_counts, 1)) / len(group_counts)


@kernel
def _spread_over_knots(positions: Floats, items: Ints, weights: Floats, members: Floats) -> tuple[Floats, Floats]:
    """The weight of the examples at each knot: of all, and of each group's members."""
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
def _slopes(
    positions: Floats,
    items: Ints,
    weights: Floats,
    members: Floats,
    outsider_rise: Floats,
    logit_rise: Floats,
) -> Floats:
    gradients = np.zeros(len(items), np.float32)
    for index, item in enumerate(items):
        if item != NO_ITEM:
            knot = min(int(positions[index]), _KNOTS - 2)
            rise = outsider_rise[knot]
            for group in range(members.shape[1]):
                rise -= members[item, group] * logit_rise[knot, group]
            gradients[index] = weights[item] * rise
    return gradients
