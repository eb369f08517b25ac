"""Metrics of how alike the items within one list are."""

import numpy as np
from scipy import sparse

from simrec.core.arrays import NO_ITEM, Floats, Ints, blocks
from simrec.data import Events
from simrec.metrics.metric import INDEX, NO_LISTS, Metric
from simrec.metrics.summaries import mean


def list_similarities(lists: Ints, item_vectors: Floats | None) -> Floats:
    """Return, for each list, the mean cosine similarity of the model's vectors. An item is also paired with itself."""
    similarities = np.full(len(lists), np.nan)
    if item_vectors is None:
        return similarities
    unit_vectors = item_vectors / np.maximum(np.linalg.norm(item_vectors, axis=1, keepdims=True), 1e-30)
    # The sum of all pairs' products is the squared length of the vectors' sum.
    total = sum(unit_vectors[slot] * (slot != NO_ITEM)[:, None] for slot in lists.T)
    lengths = (lists != NO_ITEM).sum(axis=1)
    return np.divide(np.square(total).sum(axis=1), lengths**2, out=similarities, where=lengths > 0)


def list_diversities(lists: Ints, train: Events) -> Floats:
    """Return, for each list, the mean cosine distance between the sets of users who had its items in training.

    An item that nobody had is at distance 1 from all others.
    """
    audiences = train.pairs().T.tocsr().astype(np.float32)
    unit_vectors = sparse.diags_array(np.maximum(np.diff(audiences.indptr), 1) ** -0.5) @ audiences
    by_user = unit_vectors.T.tocsr()
    listed_items = np.unique(lists[lists != NO_ITEM])
    similarity = np.zeros(len(lists))
    for block in blocks(len(listed_items), train.n_items):
        items = listed_items[block]
        cosines = (unit_vectors[items] @ by_user).toarray()
        rows, slots = np.nonzero((lists >= items[0]) & (lists <= items[-1]))
        item = lists[rows, slots][:, None]
        others = lists[rows]
        pairs = cosines[np.searchsorted(items, item), others] * ((others != NO_ITEM) & (others != item))
        similarity += np.bincount(rows, weights=pairs.sum(axis=1), minlength=len(lists))
    lengths = (lists != NO_ITEM).sum(axis=1)
    return 1 - np.divide(similarity, lengths * (lengths - 1), out=np.full(len(lists), np.nan), where=lengths > 1)


METRICS = [
    Metric(
        name="list_similarity",
        label="List similarity",
        better="neither",
        unit=INDEX,
        meaning="How alike a list's items are in the model's own eyes; not comparable between models.",
        empty_when=f"the model has no item vectors, or {NO_LISTS}",
        stages=("test",),
        measure=lambda lists: mean(lists.similarities),
    ),
    Metric(
        name="diversity",
        label="List diversity",
        better="higher",
        unit=INDEX,
        meaning="How little the audiences of a list's items overlap.",
        empty_when="no list has two items",
        stages=("test",),
        measure=lambda lists: mean(lists.diversities),
    ),
]
