"""SASRec's network and its loss, as functions of named tensors.

They are no torch modules, so that a model can keep its weights as arrays and take its random numbers from numpy.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from simrec.core.arrays import Floats

Dropout = Callable[[Tensor], Tensor]

START_DEVIATION = 0.05
"""The standard deviation of the random entries with which weights start."""
_NO_SCORE = -1e9  # finite, so that an event without any negative has a gradient of 0 and not NaN
_DROPOUT_LEVELS = 2**16


def initial_weights(dim: int, history: int, layers: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Return the weights of an untrained network, by name. Its table of items has no rows yet."""

    def random(*shape: int) -> Floats:
        return START_DEVIATION * rng.standard_normal(shape, dtype=np.float32)

    weights = {"items": random(0, dim), "positions": random(history, dim)}
    norms = ["final_norm"]
    for layer in range(layers):
        norms += [f"{layer}.attention_norm", f"{layer}.feed_norm"]
        for name in ("query", "key", "value", "mix", "feed_in", "feed_out"):
            weights[f"{layer}.{name}.weight"] = random(dim, dim)
        for name in ("feed_in", "feed_out"):
            weights[f"{layer}.{name}.bias"] = np.zeros(dim, np.float32)
    for name in norms:
        weights[f"{name}.weight"] = np.ones(dim, np.float32)
        weights[f"{name}.bias"] = np.zeros(dim, np.float32)
    return weights


def dropout(share: float, rng: np.random.Generator) -> Dropout:
    """Return a function that zeroes this share of a tensor's entries, and scales the others up to make up for it."""

    def drop(values: Tensor) -> Tensor:
        # Cutting each random number into four makes this several times as fast as torch's own dropout.
        bits = rng.integers(2**64, size=values.numel() // 4 + 1, dtype=np.uint64)
        levels = bits.view(np.uint16)[: values.numel()].reshape(values.shape)
        factors = (levels >= int(share * _DROPOUT_LEVELS)) * np.float32(1 / (1 - share))
        return values * torch.as_tensor(factors, device=values.device)

    return drop if share else _keep_all


def _keep_all(values: Tensor) -> Tensor:
    return values


@dataclass(frozen=True)
class Network:
    """A causal transformer, which turns a sequence of items into a state after each. States score items by dot product.

    Sequences are given as rows x length items, oldest first. A short row may be padded at its end with any item.
    """

    weights: Mapping[str, Tensor]
    layers: int
    heads: int
    drop: Dropout = _keep_all

    def states(self, items: Tensor) -> Tensor:
        """Return the state after each item, as rows x length x dimensions."""
        return self._norm("final_norm", self._through(self.layers, items))

    def last_states(self, items: Tensor, lengths: Tensor) -> Tensor:
        """Return the state after each row's last item, as rows x dimensions. The last layer computes only those."""
        states = self._layer(self.layers - 1, self._through(self.layers - 1, items), lengths)
        return self._norm("final_norm", states[:, 0])

    def losses(self, items: Tensor, targets: Tensor, negatives: Tensor, is_hidden: Tensor | None) -> Tensor:
        """Return the cross-entropy of each target in a softmax over itself and its row's negatives.

        Args:
            items: Rows x length items.
            targets: The item that follows each of those.
            negatives: Rows x negatives items.
            is_hidden: A mask of the negatives to leave out, which broadcasts to rows x length x negatives.

        Returns:
            Rows x length losses.
        """
        states = self.states(items)
        target_scores = (states * self._vectors(targets)).sum(dim=-1)
        negative_scores = states @ self._vectors(negatives).mT
        if is_hidden is not None:
            negative_scores = negative_scores.masked_fill(is_hidden, _NO_SCORE)
        return functional.softplus(negative_scores.logsumexp(dim=-1) - target_scores)

    def _vectors(self, items: Tensor) -> Tensor:
        return functional.embedding(items, self.weights["items"])

    def _through(self, n_layers: int, items: Tensor) -> Tensor:
        """Return the states after the first layers."""
        states = self.drop(self._vectors(items) + self.weights["positions"][: items.shape[1]])
        for layer in range(n_layers):
            states = self._layer(layer, states)
        return states

    def _layer(self, layer: int, states: Tensor, lengths: Tensor | None = None) -> Tensor:
        """Apply self-attention and a feed-forward step. With `lengths`, return only each row's last position."""
        normed = self._norm(f"{layer}.attention_norm", states)
        keys = self._by_head(self._linear(f"{layer}.key", normed))
        values = self._by_head(self._linear(f"{layer}.value", normed))
        is_visible = None
        if lengths is not None:
            last = (torch.arange(len(states), device=states.device), lengths - 1)
            is_visible = torch.arange(states.shape[1], device=states.device) < lengths[:, None, None, None]
            states = states[last][:, None]
            normed = normed[last][:, None]
        queries = self._by_head(self._linear(f"{layer}.query", normed))
        attended = functional.scaled_dot_product_attention(queries, keys, values, is_visible, is_causal=lengths is None)
        states = states + self.drop(self._linear(f"{layer}.mix", attended.transpose(1, 2).flatten(2)))

        hidden = self._linear(f"{layer}.feed_in", self._norm(f"{layer}.feed_norm", states)).relu()
        return states + self.drop(self._linear(f"{layer}.feed_out", hidden))

    def _by_head(self, values: Tensor) -> Tensor:
        """Split the dimensions among the heads, and return rows x heads x length x dimensions of a head."""
        return values.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def _linear(self, name: str, values: Tensor) -> Tensor:
        return functional.linear(values, self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias"))

    def _norm(self, name: str, values: Tensor) -> Tensor:
        scales = self.weights[f"{name}.weight"]
        return functional.layer_norm(values, scales.shape, scales, self.weights[f"{name}.bias"])
