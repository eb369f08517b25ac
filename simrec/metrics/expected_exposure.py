"""Expected exposure, from Diaz et al., "Evaluating Stochastic Rankings with Expected Exposure".

An item's exposure to a user is the attention that it gets, on average over the lists that a policy would draw. The
target is its exposure under an ideal policy, which lists the user's test items first and treats equal items alike.
"""

from typing import NamedTuple

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats
from simrec.metrics.metric import NON_NEGATIVE, NUMBER, Metric
from simrec.metrics.summaries import mean
from simrec.metrics.views import OfflineLists
from simrec.ranking import hits

_PATIENCE = 0.5  # the probability of reading on after a slot


class _Parts(NamedTuple):
    """Each has an entry for each user with a test item. The loss is disparity - relevance + target."""

    disparity: Floats
    relevance: Floats
    target: Floats


def _parts(lists: OfflineLists) -> _Parts:
    n_wanted = np.diff(lists.wanted.indptr)
    tested = np.flatnonzero(n_wanted)
    n_wanted = n_wanted[tested]
    n_others = np.maximum(lists.candidates.sizes()[tested] - n_wanted, 0)
    k = lists.items.shape[1]
    attention = _PATIENCE ** np.arange(k)
    totals = np.concatenate([[0], np.cumsum(attention)])
    of_wanted = totals[np.minimum(n_wanted, k)] / n_wanted
    of_others = (totals[np.minimum(n_wanted + n_others, k)] - n_wanted * of_wanted) / np.maximum(n_others, 1)

    first = lists.items[tested]
    second = first if lists.redrawn is None else lists.redrawn[tested]
    # The product of two independent draws estimates the square of an expected exposure without bias.
    disparity = sum(
        attention[slot] * (first[:, slot] != NO_ITEM) * ((second == first[:, [slot]]) @ attention) for slot in range(k)
    )
    relevance = np.zeros(len(tested))
    for draw in (first, second):
        targets = np.where(hits(draw, lists.wanted[tested]), of_wanted[:, None], of_others[:, None])
        relevance += (targets * (draw != NO_ITEM)) @ attention
    return _Parts(np.asarray(disparity), relevance, n_wanted * of_wanted**2 + n_others * of_others**2)


def _loss(lists: OfflineLists) -> float:
    parts = _parts(lists)
    return mean(parts.disparity - parts.relevance + parts.target)


_NO_TEST = "none of these users has a test item"

METRICS = [
    Metric(
        name="ee_loss",
        label="Expected exposure loss",
        better="lower",
        unit=NUMBER,
        meaning="The squared distance between the items' expected exposure to a user and an ideal policy's.",
        empty_when=_NO_TEST,
        stages=("test",),
        measure=_loss,
    ),
    Metric(
        name="ee_disparity",
        label="Expected exposure disparity",
        better="lower",
        unit=NON_NEGATIVE,
        meaning="How much a user's attention goes to the same few items in every draw of their list.",
        empty_when=_NO_TEST,
        stages=("test",),
        measure=lambda lists: mean(_parts(lists).disparity),
    ),
    Metric(
        name="ee_relevance",
        label="Expected exposure relevance",
        better="higher",
        unit=NON_NEGATIVE,
        meaning="How much of a user's attention goes to the items that an ideal policy would show.",
        empty_when=_NO_TEST,
        stages=("test",),
        measure=lambda lists: mean(_parts(lists).relevance),
    ),
]
