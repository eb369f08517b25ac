"""Which items of some lists are among those of a sparse matrix."""

import numpy as np
from scipy import sparse

from simrec.core.arrays import Bools, Ints, kernel


def hits(lists: Ints, wanted: sparse.csr_array) -> Bools:
    """Return a mask of the slots of `lists` (rows x k) whose item is in the same row of `wanted` (rows x items)."""
    return _hits(np.ascontiguousarray(lists), wanted.indptr, wanted.indices, wanted.shape[1])


@kernel
def _hits(lists: Ints, starts: Ints, wanted: Ints, n_items: int) -> Bools:
    """Compute `hits`, given the starts and columns of the CSR matrix of wanted items."""
    found = np.zeros(lists.shape, np.bool_)
    wanted_by = np.full(n_items + 1, -1)  # NO_ITEM reads the last entry, which is never set
    for row in range(len(lists)):
        for index in range(starts[row], starts[row + 1]):
            wanted_by[wanted[index]] = row
        for slot in range(lists.shape[1]):
            found[row, slot] = wanted_by[lists[row, slot]] == row
    return found
