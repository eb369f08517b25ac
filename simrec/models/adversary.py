"""DPR's adversary: a network that guesses an item's groups from one score."""

from itertools import chain, pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from simrec.base.arrays import NO_ITEM, Bools, Floats, Ints, kernel

_KNOTS = 96


class Adversary:
    """Its input is one number, so it is evaluated on a grid of scores and interpolated between them.

    A step then costs the same for any size of batch.
    """

    def __init__(self, members: Bools, hidden: tuple[int, ...], learning_rate: float, rng: np.random.Generator) -> None:
        self.members, self._learning_rate = members.astype(np.float32), learning_rate
        # Started from simrec's own stream; torch's generator is global.
        self._build(
            [
                rng.uniform(-1, 1, shape) / np.sqrt(n_in)
                for n_in, n_out in pairwise((1, *hidden, members.shape[1]))
                for shape in ((n_out, n_in), n_out)
            ]
        )

    def __getstate__(self) -> dict[str, Any]:
        """As arrays, which can be saved without a pickle."""
        moments = self._optimiser.state_dict()["state"]
        return {key: value for key, value in vars(self).items() if key not in ("network", "_optimiser")} | {
            "weights": [parameter.detach().numpy() for parameter in self.network.parameters()],
            "moments": {place: {name: t.numpy() for name, t in own.items()} for place, own in moments.items()},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.members, self._learning_rate = state["members"], state["_learning_rate"]
        self._build(state["weights"])
        moments = {place: {name: torch.tensor(a) for name, a in own.items()} for place, own in state["moments"].items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})

    def _build(self, weights: list[Floats]) -> None:
        """From each layer's matrix and biases in turn."""
        layers = [(nn.utils.skip_init(nn.Linear, *matrix.shape[::-1]), nn.ReLU()) for matrix in weights[::2]]
        self.network = nn.Sequential(*chain(*layers))[:-1]
        for parameter, values in zip(self.network.parameters(), weights, strict=True):
            parameter.data.copy_(torch.tensor(values))
        self._optimiser = torch.optim.Adam(self.network.parameters(), lr=self._learning_rate, fused=True)

    def play(self, scores: Floats, items: Ints) -> Floats:
        """Learn from a batch. Return the slope, in each score, of the loss that it had on that batch.

        The loss is cross-entropy with one sigmoid a group, averaged so that groups count equally.
        """
        low, high = float(scores.min()), float(scores.max())
        if not np.isfinite(high - low):
            return scores * np.nan  # diverged; ranking says so
        spacing = max(high - low, 1e-3) / (_KNOTS - 1)
        positions, flat_items = ((scores - low) / spacing).ravel(), items.ravel()
        weights = self._item_weights(flat_items)
        mass, member_mass = map(torch.tensor, _spread_over_knots(positions, flat_items, weights, self.members))

        logits = self.network(low + spacing * torch.arange(_KNOTS, dtype=torch.float32)[:, None])
        loss_of_outsider = nn.functional.softplus(logits).sum(dim=1)  # being in a group subtracts its logit
        self._optimiser.zero_grad()
        ((mass * loss_of_outsider).sum() - (member_mass * logits).sum()).backward()
        self._optimiser.step()

        rises = (np.diff(values.detach().numpy(), axis=0) / spacing for values in (loss_of_outsider, logits))
        return _slopes(positions, flat_items, weights, self.members, *rises).reshape(scores.shape)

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
    slopes = np.zeros(len(items), np.float32)
    for index, item in enumerate(items):
        if item != NO_ITEM:
            knot = min(int(positions[index]), _KNOTS - 2)
            rise = outsider_rise[knot]
            for group in range(members.shape[1]):
                rise -= members[item, group] * logit_rise[knot, group]
            slopes[index] = weights[item] * rise
    return slopes
