"""Plays by where they began. A run with a page of rows has one such metric for each row, and one for browsing."""

import numpy as np

from simrec.core.arrays import Ints
from simrec.metrics.metric import NON_NEGATIVE, Metric
from simrec.metrics.summaries import ratio

_PREFIX = "row_plays:"
_BROWSING = "browsing"


def row_metrics(n_rows: int) -> dict[str, Metric]:
    """Return the metrics of a scenario whose longest page has this many rows. They add up to `consumption`."""
    places = {str(number): f"row {number}" for number in range(1, n_rows + 1)} | {_BROWSING: _BROWSING}
    return {
        _PREFIX + name: Metric(
            name=_PREFIX + name,
            label=f"Plays from {place}",
            better="neither",
            unit=NON_NEGATIVE,
            meaning=f"Items consumed per visit from {place}. A plain list counts as row 1.",
            empty_when="these agents made no visit",
            stages=("round",),
            plain=f"number of plays from {place}",
            is_main=True,
            per_agent=True,
        )
        for name, place in places.items()
        if n_rows
    }


def row_plays(ranks: Ints, n_visits: int, layout: tuple[int, ...], n_rows: int) -> dict[str, float]:
    """Return the values of `row_metrics`, from each event's rank on the page, which is 0 if it was browsed."""
    rows = np.searchsorted(np.cumsum(layout or (np.inf,)), ranks[ranks > 0])
    counts = [*np.bincount(rows, minlength=n_rows), (ranks == 0).sum()]
    return {name: ratio(count, n_visits) for name, count in zip(row_metrics(n_rows), counts, strict=False)}
