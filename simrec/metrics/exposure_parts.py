"""Expected exposure, from Diaz et al., "Evaluating Stochastic Rankings with Expected Exposure".

An item's exposure to a user is the attention that it gets, on average over the lists that a policy would draw. The
target is its exposure under an ideal policy, which lists the user's test items first and treats equal items alike.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.ranking import hits

_PATIENCE = 0.5  # the probability of reading on after a slot


class ExposureParts(NamedTuple):
    """Each has an entry for each user with a test item. The loss is disparity - relevance + target."""

    disparity: Floats
    relevance: Floats
    target: Floats


def exposure_parts(lists: Ints, redrawn: Ints | None, wanted: sparse.csr_array, n_candidates: Ints) -> ExposureParts:
    """Return the parts of the loss. `redrawn` is a second draw of the lists, or None if they are deterministic."""
    n_wanted = np.diff(wanted.indptr)
    tested = np.flatnonzero(n_wanted)
    n_wanted = n_wanted[tested]
    n_others = np.maximum(n_candidates[tested] - n_wanted, 0)
    k = lists.shape[1]
    attention = _PATIENCE ** np.arange(k)
    totals = np.concatenate([[0], np.cumsum(attention)])
    of_wanted = totals[np.minimum(n_wanted, k)] / n_wanted
    of_others = (totals[np.minimum(n_wanted + n_others, k)] - n_wanted * of_wanted) / np.maximum(n_others, 1)

    first = lists[tested]
    second = first if redrawn is None else redrawn[tested]
    # The product of two independent draws estimates the square of an expected exposure without bias.
    disparity = sum(
        attention[slot] * (first[:, slot] != NO_ITEM) * ((second == first[:, [slot]]) @ attention) for slot in range(k)
    )
    relevance = np.zeros(len(tested))
    for draw in (first, second):
        targets = np.where(hits(draw, wanted[tested]), of_wanted[:, None], of_others[:, None])
        relevance += (targets * (draw != NO_ITEM)) @ attention
    return ExposureParts(np.asarray(disparity), relevance, n_wanted * of_wanted**2 + n_others * of_others**2)
