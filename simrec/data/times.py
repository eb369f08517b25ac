"""Parsing times from their text, and measuring the period that they cover."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from simrec.core.arrays import Floats
from simrec.core.errors import InputError
from simrec.data.io.cells import CHUNK_ROWS, SAMPLE_ROWS, all_match
from simrec.data.io.values import refuse

DAY = 86_400
_COMPACT = r"(199|20\d)\d(0[1-9]|1[0-2])[0-3]\d(\d\d){0,3}"
_YEAR_LAST = r"\d{3,4}(199|20\d)\d"
_AMAZON_DATE = r"(0[1-9]|1[0-2]) \d\d?, \d{4}"  # 09 13, 2009
_LIKE_A_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(\D.*)?",
    r"\d\d?[-/.]\d\d?[-/.]\d{2,4}(\D.*)?",
    r"([A-Za-z]+,? )?(\d\d?[- ][A-Za-z]{3,10}\.?|[A-Za-z]{3,10} \d\d?,?)[- ]\d{2,4}(\D.*)?",
    r"(?i:[a-z]+,? )?(?i:\d\d?[-/ ]?[a-z]{3,9}[-/ ]?\d{4}|[a-z]{3} +\d\d? [\d:]+ .*\d{4})(\D.*)?",
    r"[12]\d{9}(\d{3}|\d{6}|\d{9})?([.,]\d+)?",
    _AMAZON_DATE,
    _COMPACT,
)
_MONTH = r"(?i)(?:^|[^a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_CLOCK_IN_TEXT = r"(?i)\b\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[ap]\.?m\.?)?(?: ?(?:Z|UTC|GMT)\b)?(?: ?[+-]\d\d:?\d\d\b)?"
_MIDNIGHT = r"[ T]00:00:00(\.0+)?$"
_ISO = "ISO8601"
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_UNIX_SECONDS = (10**8, 42 * 10**8)  # 1973 to 2103; smaller numbers only give an order
_TICKS_IN_A_SECOND = (1, 10**3, 10**6, 10**9)
_STRAY_SHARE = 0.01
_UNREADABLE = "cannot be read as a time like the others."
_ADVICE = "Give the format in data.time_format, such as '%d/%m/%Y %H:%M'."


@dataclass(frozen=True)
class Period:
    """The stretch of time that a log covers."""

    start: float
    """The time of the first event."""
    end: float
    """The time of the last event, not counting stray ones after a long pause."""
    duration: float
    """How long the log took at the pace of its middle 98%, which a few stray dates do not change."""
    dated: bool
    """Whether times are in seconds since 1970. Otherwise they are the log's own numbers, or count its rows."""
    resolution: float = 0.0
    """The shortest step between two different times, which is a day in a log without times of day."""

    @classmethod
    def of(cls, times: Floats, dated: bool) -> "Period":
        """Return the period of events with these times."""
        times = np.sort(times, kind="stable")
        early, late = np.around(np.array([_STRAY_SHARE, 1 - _STRAY_SHARE]) * (len(times) - 1)).astype(int)
        duration = float(times[late] - times[early]) / (1 - 2 * _STRAY_SHARE)
        gaps = np.diff(times)
        usual_gaps = gaps[early:late]
        # The log ends before the first pause that is both far longer than any within it, and not trifling.
        longest_pause = min(max(3 * usual_gaps.max(initial=0), _STRAY_SHARE * duration), duration / 2)
        is_stray = (gaps[late:] > longest_pause) | (times[late + 1 :] > times[late] + duration / 2)
        end = times[late + is_stray.argmax()] if is_stray.any() else times[-1]
        resolution = usual_gaps.min(initial=duration, where=usual_gaps > 0)
        return cls(float(times[0]), float(end), duration, dated, float(resolution))

    @property
    def spans_dates(self) -> bool:
        """Whether the times are dates, and not all the same."""
        return bool(self.dated and self.duration)

    def resolves(self, seconds: float) -> bool:
        """Return whether the times are fine enough to be cut into stretches of this length."""
        return self.resolution <= seconds

    def in_words(self, time: float) -> str:
        """Return a time as text, which is a date if the log has dates."""
        return str(np.datetime64(int(time), "s")).replace("T", " ") if self.dated else f"{time:g}"


def as_seconds(times: pd.Series) -> tuple[Floats, bool]:
    """Return parsed times as seconds since 1970, and True. Numbers that are no Unix times stay, with False."""
    if times.dtype.kind == "M":
        return times.dt.as_unit("us").astype("int64").to_numpy() / 1e6, True
    numbers = times.to_numpy(float)
    early, median = np.quantile(numbers, [_STRAY_SHARE, 0.5], method="nearest")
    for ticks in _TICKS_IN_A_SECOND:
        if _UNIX_SECONDS[0] <= early / ticks and median / ticks <= _UNIX_SECONDS[1]:
            return numbers / ticks, True
    return numbers, False


def look_like_dates(text: pd.Series) -> bool:
    """Say whether nearly all filled cells look like dates or Unix times."""
    values = text.dropna()
    return bool(len(values)) and values.str.fullmatch("|".join(f"(?:{each})" for each in _LIKE_A_DATE)).mean() > 0.9


def parse_times(text: pd.Series, time_format: str | None) -> pd.Series:
    """Parse a column of times. Numbers stay numbers, and dates become timestamps in UTC.

    Raises:
        CellError: If a cell cannot be read, or could be read in two ways.
    """
    if time_format:
        return _in_given_format(text, time_format)
    if all_match(text, _COMPACT):
        compact = _in_format(text.str.ljust(14, "0"), "%Y%m%d%H%M%S")
        if compact.notna().all():
            return compact
    if all_match(text, _AMAZON_DATE):
        return _in_given_format(text, "%m %d, %Y")
    if all_match(text, _YEAR_LAST):
        refuse(text, f"could be a date without separators. {_ADVICE}")
    if all_match(text, r"-?\d{1,18}|[1-8]\d{18}"):  # these fit in 64 bits
        return _in_one_unit(text.astype("int64[pyarrow]").astype("int64"))
    is_number = text.str.fullmatch(r"-?\d+([.,]\d+)?")
    if is_number.all():
        return _in_one_unit(text.str.replace(",", ".").astype("float64[pyarrow]").astype("float64"))
    if is_number.mean() > 0.5:
        refuse(text[~is_number], _UNREADABLE)

    readings = sorted(_readings_as_dates(text), key=lambda times: times.isna().sum())
    best = readings[0]
    refuse(text[best.isna()], f"{_UNREADABLE} {_ADVICE}")
    if readings[-1].notna().all():
        refuse(text[best != readings[-1]], f"could be day-first or month-first. {_ADVICE}")
    return best


def _in_given_format(text: pd.Series, time_format: str) -> pd.Series:
    """Parse times in one format, and refuse any cell that does not fit it."""
    if not re.search("%[HIXTc]", time_format):  # a typed date comes as its midnight
        text = text.str.replace(_MIDNIGHT, "", regex=True)
    try:
        times = _in_format(text, time_format)
    except ValueError as error:
        raise InputError(f"data.time_format: {error}.") from None
    refuse(text[times.isna()], f"does not fit data.time_format, '{time_format}'.")
    return times


def _readings_as_dates(text: pd.Series) -> list[pd.Series]:
    """Return the one or two ways in which the cells may be dates. A cell that does not fit a way is missing in it."""
    first = text.head(SAMPLE_ROWS)
    if first.str.contains(_MONTH).mean() > 0.5:
        return [_with_month_names(text)]
    if first.str.match(r"\d{4}").mean() > 0.5:
        return [_in_format(text, _ISO)]
    day_first, month_first, year_first = _in_each_order(text)
    if year_first.notna().all():
        # Taking days for years spreads a log over decades, so the shortest span is the likeliest reading.
        spans = [_span(each) for each in (day_first, month_first) if each.notna().all()]
        if all(_span(year_first) < span for span in spans):
            refuse(text, f"could have its year first. {_ADVICE}")
    return [day_first, month_first]


def joined_time(columns: Sequence[pd.Series]) -> pd.Series:
    """Return as one text a date and a time of day, or a year, a month, a day and optionally a time of day."""
    if len(columns) == 2:
        return _joined_with_clock(columns[0], columns[1])
    years, months, days, *clocks = columns
    dates = years + "-" + months.str.zfill(2) + "-" + days.str.zfill(2)
    return _joined_with_clock(dates, clocks[0]) if clocks else dates


def _joined_with_clock(dates: pd.Series, clocks: pd.Series) -> pd.Series:
    """Return the text of a date and a time of day. That may be an hour, or an hour and minutes as in 2015."""
    if all_match(clocks, r"\d{1,4}"):
        digits = clocks.str.zfill(2) + "00" if clocks.str.len().max() <= 2 else clocks.str.zfill(4)
        clocks = digits.str[:2] + ":" + digits.str[2:]
    return dates.str.replace(_MIDNIGHT, "", regex=True) + " " + clocks


def _with_month_names(text: pd.Series) -> pd.Series:
    """Read dates such as `15 Nov 2023`. pandas reads these one by one, so dates and clocks are read apart."""
    date_codes, dates = pd.factorize(text.str.replace(_CLOCK_IN_TEXT, "", regex=True))
    around_the_clock = rf"(?i)^.*?({_CLOCK_IN_TEXT.removeprefix('(?i)')}).*$|^.*$"
    clock_codes, clocks = pd.factorize(text.str.replace(around_the_clock, r"\1", regex=True))
    dates = pd.Series(dates).str.replace(r"(?i)\bat\b|[:,]", " ", regex=True)
    # Without a month's name, a day and a year, pandas would guess what is missing.
    dates = dates.where(dates.str.contains(_MONTH) & dates.str.fullmatch(r"\D*\d+\D+\d+\W*"))
    clocks = pd.Series("1970-01-01 " + clocks.str.replace(r"(?i)(?:UTC|GMT)([+-])", r"\1", regex=True))
    with warnings.catch_warnings(action="ignore"):  # of a zone that pandas does not know, and that fails the row
        days = _in_format(dates, "mixed").dt.tz_localize(None).to_numpy()
        since_midnight = (_in_format(clocks, "mixed").dt.tz_localize(None) - np.datetime64(0, "s")).to_numpy()
    return pd.Series(days[date_codes] + since_midnight[clock_codes], text.index).dt.tz_localize("UTC")


def _in_format(text: pd.Series, time_format: str) -> pd.Series:
    """Parse times in one format, a chunk at a time, as pandas makes a Python string of every cell."""
    times = []
    for start in range(0, len(text), CHUNK_ROWS):
        chunk = text.iloc[start : start + CHUNK_ROWS]
        chunk = chunk.where(chunk.str.contains(r"\d"))  # pandas takes "now" and "today" for times
        chunk = chunk.str.replace(r" ?(UTC|GMT)$", "Z", regex=True) if time_format == _ISO else chunk
        times.append(pd.to_datetime(chunk, format=time_format, utc=True, errors="coerce").dt.as_unit("us"))
    return pd.concat(times)


def _in_one_unit(numbers: pd.Series) -> pd.Series:
    """Turn seconds into milliseconds where exports in both were joined, or the seconds would all sort first."""
    in_seconds = numbers.between(*_UNIX_SECONDS)
    in_milliseconds = (numbers / 1000).between(*_UNIX_SECONDS)
    mixed = in_milliseconds.any() and (in_seconds | in_milliseconds).mean() > 0.9
    return numbers.mask(in_seconds, numbers * 1000) if mixed else numbers


def _span(times: pd.Series) -> pd.Timedelta:
    return times.max() - times.min()


def _in_each_order(text: pd.Series) -> list[pd.Series]:
    """Return the times as read with the day first, with the month first, and with the year first.

    Dates and times of day are parsed apart, as even a huge log has few distinct ones of either.
    """
    date_codes, dates = pd.factorize(text.str.replace(r",? .*", "", regex=True))
    clock_codes, clocks = pd.factorize(text.str.replace(r"^[^ ]* *", "", regex=True))
    dates = dates.str.replace(r"[-.]", "/", regex=True)
    clocks = clocks.where(clocks != "", "0:00").str.replace(r"(?i)\W?([ap])\W{0,2}m\.?$", r" \1m", regex=True)
    since_midnight = (_first_fitting(clocks, _CLOCKS) - np.datetime64("1900-01-01")).to_numpy()[clock_codes]
    orders = (("%d/%m/%y", "%d/%m/%Y"), ("%m/%d/%y", "%m/%d/%Y"), ("%y/%m/%d",))
    days = (_first_fitting(dates, formats).to_numpy() for formats in orders)
    return [pd.Series(each[date_codes] + since_midnight, text.index).dt.tz_localize("UTC") for each in days]


def _first_fitting(texts: pd.Index, formats: Sequence[str]) -> pd.Series:
    """Parse each text in the first of the formats that fits it."""
    readings = (_in_format(pd.Series(texts), each) for each in formats)
    return reduce(pd.Series.fillna, readings).dt.tz_localize(None)
