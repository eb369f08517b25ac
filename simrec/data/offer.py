"""When each item is on offer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simrec.base.arrays import Bools, Floats, Ints
from simrec.base.errors import InputError
from simrec.data import headers
from simrec.data.times import moments_of, parse_times
from simrec.data.values import CellError

OPENS, CLOSES = " opens", " closes"
"""The columns that `with_windows` adds. No header starts with a space."""

_COLUMNS = {OPENS: "available_from", CLOSES: "available_until"}
_DAY = 86_400


@dataclass(frozen=True)
class Offer:
    """An item is on offer from `opens` to `closes`, both included. They are infinite where there is no limit."""

    opens: Floats
    closes: Floats

    def at(self, moment: float) -> Bools:
        return (self.opens <= moment) & (moment <= self.closes)

    def holds(self, items: Ints, moments: Floats) -> Bools:
        return (self.opens[items] <= moments) & (moments <= self.closes[items])

    def counts(self, moments: Floats) -> Ints:
        """For each item, at how many of these moments it is on offer."""
        ordered = np.sort(moments)
        return np.searchsorted(ordered, self.closes, "right") - np.searchsorted(ordered, self.opens)

    def eras(self, moments: Floats) -> Ints:
        """The same number for moments between which no item opens or closes."""
        return np.searchsorted(np.sort(self.opens), moments, "right") + np.searchsorted(np.sort(self.closes), moments)


def offer_of(table: pd.DataFrame | None, ids: pd.Index) -> Offer | None:
    """An item without a row is always on offer."""
    if table is None or OPENS not in table:
        return None
    windows = table[[OPENS, CLOSES]].reindex(ids).fillna({OPENS: -np.inf, CLOSES: np.inf})
    return Offer(*windows.to_numpy(float).T.copy()) if np.isfinite(windows).any(axis=None) else None


def with_windows(table: pd.DataFrame, dated: bool | None, time_format: str | None) -> pd.DataFrame:
    """Adds OPENS and CLOSES, on the scale of the log's times. `dated` is None for a log without times."""
    found = {key: names[0] for key, name in _COLUMNS.items() if (names := headers.called(name, list(table.columns)))}
    if not found or (text := pd.concat({key: table[name] for key, name in found.items()}).dropna()).empty:
        return table
    if dated is None:
        raise InputError("The item table says when items are available, but the log has no time column.")
    times = _parsed(text.rename(" or ".join(found.values())), time_format)
    moments, own_dated = moments_of(times)
    if own_dated != dated:
        raise InputError("The log and the item table's availability need the same kind of times: dates, or numbers.")
    ends = pd.Series(moments, text.index)
    if CLOSES in text.index and times.dtype.kind == "M":
        # A date alone means the whole of that day. Typed files write one as midnight.
        whole_day = ~text.str.contains(":") | (ends[CLOSES] % _DAY == 0).all()
        ends = ends.mask(whole_day & (text.index.get_level_values(0) == CLOSES), ends + _DAY - 1e-3)
    windows = ends.unstack(0).reindex(index=table.index, columns=[OPENS, CLOSES])
    if len(backward := windows.index[windows[OPENS] > windows[CLOSES]]):
        raise InputError(f"The item table: item '{backward[0]}' has available_until before available_from.")
    return pd.concat([table, windows.fillna({OPENS: -np.inf, CLOSES: np.inf})], axis=1)


def _parsed(text: pd.Series, time_format: str | None) -> pd.Series:
    """The log's format settles what the table leaves open. The table may have dates where the log has times."""
    errors = []
    for each in (None, *([time_format, time_format.split()[0]] if time_format else [])):
        try:
            return parse_times(text, each)
        except CellError as error:
            errors.append(error)
    raise InputError(f"The item table, item '{errors[0].row[1]}': {errors[0]}")
