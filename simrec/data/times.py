"""Times from their text, and the period that they cover."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from simrec.base.errors import InputError
from simrec.data.cells import CHUNK_ROWS
from simrec.data.values import refuse

DATE_PATTERN = r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:\D|$)|\d\d?[-/.]\d\d?[-/.]\d{2,4}(?:\D|$)"

_ISO = "ISO8601"
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_UNIX_SECONDS = (10**8, 42 * 10**8)  # 1973 to 2103; smaller numbers only give an order
_TICKS_IN_A_SECOND = (1, 10**3, 10**6, 10**9)
_STRAY_SHARE = 0.01


@dataclass(frozen=True)
class Period:
    first: pd.Timestamp
    last: pd.Timestamp
    duration: pd.Timedelta
    """How long the log took at the pace of its middle 98%, which a few stray dates do not change."""


def period_of(times: pd.Series) -> Period | None:
    """None for numbers that are not Unix times."""
    ends = times.quantile([0, _STRAY_SHARE, 1 - _STRAY_SHARE, 1], interpolation="nearest")
    if ends.dtype.kind != "M":
        in_units = (ends / ticks for ticks in _TICKS_IN_A_SECOND)
        seconds = next((each for each in in_units if each.iloc[1:].between(*_UNIX_SECONDS).all()), None)
        if seconds is None:
            return None
        ends = pd.to_datetime(seconds.clip(lower=0), unit="s")
    first, early, late, last = ends.dt.tz_localize(None).dt.as_unit("us")
    return Period(first.floor("s"), last.floor("s"), (late - early) / (1 - 2 * _STRAY_SHARE))


def parse_times(text: pd.Series, time_format: str | None) -> pd.Series:
    """Numbers stay numbers. Dates become times in UTC."""
    if time_format:
        try:
            times = _in_format(text, time_format)
        except ValueError as error:
            raise InputError(f"data.time_format: {error}.") from None
        refuse(text[times.isna()], f"does not fit data.time_format, '{time_format}'.")
        return times
    if text.str.fullmatch(r"-?\d{1,18}|[1-8]\d{18}").all():
        return _in_one_unit(text.astype("int64[pyarrow]").astype("int64"))
    is_number = text.str.fullmatch(r"-?\d+([.,]\d+)?")
    if is_number.all():
        return _in_one_unit(text.str.replace(",", ".").astype("float64[pyarrow]").astype("float64"))

    advice = "Give the format in data.time_format, such as '%d/%m/%Y %H:%M'."
    unreadable = "cannot be read as a time like the others."
    if is_number.mean() > 0.5:
        refuse(text[~is_number], unreadable)
    if text.head(1000).str.match(r"\d{4}").mean() > 0.5:
        readings = [_in_format(text, _ISO)]
    else:
        readings = _day_first_and_month_first(text)
    readings.sort(key=lambda times: times.isna().sum())
    refuse(text[readings[0].isna()], f"{unreadable} {advice}")
    if readings[-1].notna().all():
        refuse(text[readings[0] != readings[-1]], f"could be day-first or month-first. {advice}")
    return readings[0]


def _in_format(text: pd.Series, time_format: str) -> pd.Series:
    """A chunk at a time, as pandas makes a Python string of every cell."""
    times = []
    for start in range(0, len(text), CHUNK_ROWS):
        chunk = text.iloc[start : start + CHUNK_ROWS]
        chunk = chunk.where(chunk.str.contains(r"\d"))  # pandas takes "now" and "today" for times
        chunk = chunk.str.replace(r" ?(UTC|GMT)$", "Z", regex=True) if time_format == _ISO else chunk
        times.append(pd.to_datetime(chunk, format=time_format, utc=True, errors="coerce").dt.as_unit("us"))
    return pd.concat(times)


def _in_one_unit(numbers: pd.Series) -> pd.Series:
    """Where exports in seconds and in milliseconds were joined, the seconds would all sort first."""
    in_seconds, in_milliseconds = numbers.between(*_UNIX_SECONDS), (numbers / 1000).between(*_UNIX_SECONDS)
    mixed = in_milliseconds.any() and (in_seconds | in_milliseconds).all()
    return numbers.mask(in_seconds, numbers * 1000) if mixed else numbers


def _day_first_and_month_first(text: pd.Series) -> list[pd.Series]:
    """Dates and clocks are read apart, as even a huge log has few of either."""
    date_codes, dates = pd.factorize(text.str.replace(r",? .*", "", regex=True))
    clock_codes, clocks = pd.factorize(text.str.replace(r"^[^ ]* *", "", regex=True))
    dates = dates.str.replace(r"[-.]", "/", regex=True)
    clocks = clocks.where(clocks != "", "0:00").str.replace(r"(?i)\W?([ap])\W{0,2}m\.?$", r" \1m", regex=True)
    since_midnight = (_first_fitting(clocks, _CLOCKS) - np.datetime64("1900-01-01")).to_numpy()[clock_codes]
    days = (_first_fitting(dates, (f"{order}/%y", f"{order}/%Y")).to_numpy() for order in ("%d/%m", "%m/%d"))
    return [pd.Series(each[date_codes] + since_midnight, text.index).dt.tz_localize("UTC") for each in days]


def _first_fitting(texts: pd.Index, formats: Sequence[str]) -> pd.Series:
    readings = (_in_format(pd.Series(texts), each) for each in formats)
    return reduce(pd.Series.fillna, readings).dt.tz_localize(None)
