"""Reading from the item table the windows of time in which each item is available."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from simrec.core.arrays import Floats
from simrec.core.errors import InputError
from simrec.data.availability import Availability
from simrec.data.io import headers
from simrec.data.io.tags import as_bars
from simrec.data.io.values import NA, CellError
from simrec.data.times import DAY, as_seconds, parse_times

WINDOWS = " windows"
"""The column that `with_windows` adds: a list of (opens, closes) for each item. No header starts with a space."""

_NAMES = {
    "available_from": r"(available|availability)(from|since|start|starts)",
    "available_until": r"(available|availability)(until|till|to|end|ends)|expires(at|on)?|expiry(date)?",
}
_ALWAYS = [(-np.inf, np.inf)]
# Where there is no limit, databases write their last or first possible time.
_NO_LIMIT = (
    r"9999[-/.]\d.*",
    r".*\w[-/., ]+9999( .*)?",
    r"9999123\d+",
    r"25340[12]\d{6}(\d{3}){0,2}",  # the year 9999 as a Unix time
    r"000[01]-0[01]-0[01].*",
    r"[-+]?(?i:inf|infinity)",
    NA,
)
_SEAMLESS = 1  # two windows with at most this many seconds between them are one


def window_columns(header: Sequence[str]) -> dict[str, str]:
    """Return the header's names for `available_from` and `available_until`, as far as it has them."""
    found = {
        key: [name for name in header if re.fullmatch(names, headers.plain(name))] for key, names in _NAMES.items()
    }
    for key, names in found.items():
        if len(names) > 1:
            raise InputError(f"The item table: both '{names[0]}' and '{names[1]}' could be {key}. Remove one.")
    return {key: names[0] for key, names in found.items() if names}


def one_row_each(table: pd.DataFrame) -> pd.DataFrame:
    """Join the rows of an item that differ only in their windows into one row, with `|` between the dates."""
    columns = list(window_columns(list(table.columns)).values())
    if not columns or not table.index.has_duplicates:
        return table
    joined = table[columns].fillna("").groupby(level=0).transform("|".join)
    table = table.assign(**{name: joined[name].to_numpy() for name in columns})
    return table[~table.reset_index().duplicated().to_numpy()]


def with_windows(table: pd.DataFrame, log_times: pd.Series | None, time_format: str | None) -> pd.DataFrame:
    """Add the column WINDOWS, on the scale of the log's times, if the item table limits any item's availability."""
    text = _window_rows(table)
    if text.isna().all(axis=None):
        return table
    if log_times is None:
        raise InputError("The item table says when items are available, but the log has no time column.")
    ids = text.index
    cells = text.reset_index(drop=True).stack().dropna().astype("str").rename("availability")
    try:
        times = _parsed(cells, time_format)
    except CellError as error:
        raise InputError(f"The item table, item '{ids[error.row[0]]}': {error} For no limit, leave it empty.") from None

    limits = pd.Series(_on_scale_of_log(cells, times, log_times), cells.index).unstack()
    limits = limits.reindex(index=range(len(ids)), columns=list(_NAMES))
    opens = limits["available_from"].fillna(-np.inf)
    closes = limits["available_until"].fillna(np.inf)
    backward = ids[opens > closes]
    if len(backward):
        raise InputError(f"The item table: item '{backward[0]}' has available_until before available_from.")
    windows = pd.Series(list(zip(opens, closes, strict=True)), ids).groupby(level=0).agg(list)
    return table.assign(**{WINDOWS: windows})


def _window_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Return the text of the limits, with a row for each window, indexed by item. No limit is an empty cell."""
    lists = {}
    for key, name in window_columns(list(table.columns)).items():
        with_bars = table[name].fillna("").map(partial(as_bars, column=name))
        lists[key] = with_bars.str.split("|")
    if not lists:
        return pd.DataFrame()
    return pd.DataFrame(lists).explode(list(lists)).astype("str").replace("", None).apply(_without_open_ends)


def _on_scale_of_log(cells: pd.Series, times: pd.Series, log_times: pd.Series) -> Floats:
    """Return the limits as numbers that compare with the log's times. `times` were parsed from the text in `cells`."""
    logged, log_is_dated = as_seconds(log_times)
    limits, is_dated = as_seconds(times)
    if is_dated != log_is_dated:
        raise InputError(
            f"The item table's availability, such as '{cells.iloc[np.argmin(limits)]}', and the log's times should "
            "both be dates, or both mere numbers. For no limit, leave a cell empty."
        )
    is_end = cells.index.get_level_values(1) == "available_until"
    if times.dtype.kind == "M":  # a date alone means the whole of that day
        is_last_day = is_end & ~cells.str.contains(":").to_numpy()
        limits = np.where(is_last_day, limits + (DAY - 1e-3), limits)
    if is_dated and not (logged % DAY).any():  # and so it does in the log
        limits = np.where(is_end, limits, limits // DAY * DAY)
    return limits


def _without_open_ends(text: pd.Series) -> pd.Series:
    """Empty the cells that mean no limit. A fraction is cut to microseconds, as nanoseconds end in the year 2262."""
    text = text.str.replace(r"(:\d\d\.\d{6})\d+", r"\1", regex=True)
    return text.mask(text.str.fullmatch("|".join(f"(?:{each})" for each in _NO_LIMIT)))


def availability_of(table: pd.DataFrame | None, ids: pd.Index, dated: bool) -> Availability | None:
    """Return these items' availability, or None if nothing limits it. An item without a row is always available.

    Windows that overlap or touch become one.
    """
    if table is None or WINDOWS not in table:
        return None
    items: list[int] = []
    opens: list[float] = []
    closes: list[float] = []
    longest_gap = _SEAMLESS if dated else 0
    for item, windows in enumerate(table[WINDOWS].reindex(ids)):
        for start, end in sorted(windows if isinstance(windows, list) else _ALWAYS):
            if items and items[-1] == item and start <= closes[-1] + longest_gap:
                closes[-1] = max(closes[-1], end)
            else:
                items.append(item)
                opens.append(start)
                closes.append(end)
    if not np.isfinite([opens, closes]).any():
        return None
    return Availability(np.array(items), np.array(opens), np.array(closes))


def _parsed(text: pd.Series, time_format: str | None) -> pd.Series:
    """Parse the table's times. If they are in doubt, try the log's format, and then that format's date alone."""
    errors = []
    formats = [None, time_format, time_format.split()[0]] if time_format else [None]
    for each in formats:
        try:
            return parse_times(text, each)
        except CellError as error:
            errors.append(error)
    raise errors[0]
