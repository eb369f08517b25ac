"""How alike the items of one list are. Each function gives a value for each list."""

import numpy as np
from scipy import sparse

from simrec.core.arrays import NO_ITEM, Floats, Ints, blocks
from simrec.data import Events


def list_similarities(lists: Ints, item_vectors: Floats | None) -> Floats:
    """Mean cosine similarity of the model's own vectors, each item with itself included."""
    similarities = np.full(len(lists), np.nan)
    if item_vectors is None:
        return similarities
    units = item_vectors / np.maximum(np.linalg.norm(item_vectors, axis=1, keepdims=True), 1e-30)
    total = sum(units[column] * (column != NO_ITEM)[:, None] for column in lists.T)
    lengths = (lists != NO_ITEM).sum(axis=1)
    return np.divide(np.square(total).sum(axis=1), lengths**2, out=similarities, where=lengths > 0)


def list_diversities(lists: Ints, train: Events) -> Floats:
    """Mean pairwise cosine distance of the items' training columns. An empty column is at distance 1."""
    columns = train.pairs().T.tocsr().astype(np.float32)
    units = sparse.diags_array(np.maximum(np.diff(columns.indptr), 1) ** -0.5) @ columns
    by_user = units.T.tocsr()
    listed = np.unique(lists[lists != NO_ITEM])
    similarity = np.zeros(len(lists))
    for run in blocks(len(listed), train.n_items):
        items = listed[run]
        cosines = (units[items] @ by_user).toarray()
        rows, slots = np.nonzero((lists >= items[0]) & (lists <= items[-1]))
        item, others = lists[rows, slots][:, None], lists[rows]
        pairs = cosines[np.searchsorted(items, item), others] * ((others != NO_ITEM) & (others != item))
        similarity += np.bincount(rows, weights=pairs.sum(axis=1), minlength=len(lists))
    lengths = (lists != NO_ITEM).sum(axis=1)
    return 1 - np.divide(similarity, lengths * (lengths - 1), out=np.full(len(lists), np.nan), where=lengths > 1)
