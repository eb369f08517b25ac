"""LightGCN, from He et al., "LightGCN: Simplifying and Powering Graph Convolution Network for Recommendation"."""

import numpy as np
from scipy import sparse

from simrec.core.arrays import Floats, Ints
from simrec.core.settings import Count, NonNegative, OrAuto, Positive
from simrec.core.sparse_product import sparse_product
from simrec.models.factor.bpr import BPR, BPRSettings
from simrec.models.factor.kernels import add_pair_gradients, pair_scores
from simrec.models.interface import Training


class LightGCNSettings(BPRSettings):
    """LightGCN is BPR with vectors that are smoothed over the graph of who consumed what.

    In each layer, a user's vector becomes a weighted sum of their items' vectors, and an item's one of its users'. The
    score is the dot product of the two vectors' means over all layers.
    """

    name: str = "lightgcn"
    """The name by which a scenario chooses this model."""
    dim: Count = 64
    """The number of dimensions of each user's and each item's vector."""
    layers: Count = 3
    """The number of times that the vectors are passed along the graph's edges."""
    learning_rate: Positive = 0.05
    """The learning rate of the Adam optimiser."""
    l2: NonNegative = 0.5
    """The L2 penalty. Training minimises the loss summed over the log + `l2` / 2 x the squared norm of the
    parameters."""
    batch_size: OrAuto[Count] = "auto"
    """The number of events in a training step. Each step passes over the whole graph, so `auto` is 1/32 of the log
    however large that is, and at least 64."""

    def least_bytes(self, n_users: int, n_items: int, n_events: int) -> float:
        # A step holds four more copies of the vectors. Events may repeat, so the graph may have few edges.
        return super().least_bytes(n_users, n_items, n_events) + 16 * self.dim * (n_users + n_items)

    def build(self) -> "LightGCN":
        return LightGCN(self)


class LightGCN(BPR):
    """A model whose tables hold the vectors of layer 0. The graph has a node for each user, and then for each item."""

    settings: LightGCNSettings
    largest_auto_batch = np.inf

    def reset(self, training: Training) -> None:
        super().reset(training)
        self._user_vectors: Floats = self.users.weights.copy()
        self._item_vectors: Floats = self.items.weights.copy()
        self._links = sparse.csr_array((0, 0), dtype=bool)

    def grow(self, training: Training) -> None:
        """Add rows for new users and items, and links for new events. Those that left the training window stay."""
        super().grow(training)
        links = training.events.pairs()
        self._links.resize(links.shape)
        self._links = self._links + links
        self._graph = _normalised_graph(self._links)
        self._linked_users = np.flatnonzero(np.diff(self._links.indptr)).astype(np.int32)
        self._user_vectors = np.concatenate([self._user_vectors, self.users.weights[len(self._user_vectors) :]])
        self._item_vectors = np.concatenate([self._item_vectors, self.items.weights[len(self._item_vectors) :]])

    def factors(self) -> tuple[Floats, Floats]:
        return self._user_vectors, self._item_vectors

    def item_vectors(self) -> Floats:
        return self._item_vectors

    def add_gradients(self, users: Ints, items: Ints) -> None:
        user_rows, item_rows = self._smoothed(self.users.weights, self.items.weights)
        gradients = self.gradients(pair_scores(user_rows, item_rows, users, items), items)
        user_gradient = np.zeros_like(user_rows)
        item_gradient = np.zeros_like(item_rows)
        add_pair_gradients(user_rows, item_rows, users, items, gradients, user_gradient, item_gradient)
        # Smoothing multiplies by a symmetric matrix, so it is its own backward pass.
        user_gradient, item_gradient = self._smoothed(user_gradient, item_gradient)
        self.users.gradient += user_gradient
        self.items.gradient += item_gradient

    def step(self, users: Ints, items: Ints, epoch_share: float) -> None:
        """Move every item and every user with an event, since the gradient spreads over the graph."""
        super().step(self._linked_users, np.arange(len(self.items.weights), dtype=np.int32), epoch_share)

    def end_epoch(self) -> None:
        """Smooth the vectors for scoring."""
        self._user_vectors, self._item_vectors = self._smoothed(self.users.weights, self.items.weights)

    def _smoothed(self, user_rows: Floats, item_rows: Floats) -> tuple[Floats, Floats]:
        """Return the users' and the items' means over the layers, given their rows in layer 0."""
        layer = np.concatenate([user_rows, item_rows])
        total = layer
        for _ in range(self.settings.layers):
            layer = sparse_product(self._graph, layer)
            total += layer
        total /= self.settings.layers + 1
        return total[: len(user_rows)], total[len(user_rows) :]


def _normalised_graph(pairs: sparse.csr_array) -> sparse.csr_array:
    """Return the nodes x nodes matrix in which an edge weighs 1 / sqrt(the product of its two ends' degrees)."""
    graph = sparse.block_array([[None, pairs], [pairs.T, None]], format="csr", dtype=np.float32)
    degrees = np.diff(graph.indptr)
    scales = 1 / np.sqrt(np.maximum(degrees, 1), dtype=np.float32)
    graph.data = np.repeat(scales, degrees) * scales[graph.indices]
    return graph
