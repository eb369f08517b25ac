"""Refusing a log whose real times are in a column that was not taken. It would be split wrongly."""

import re
import warnings

import numpy as np
import pandas as pd

from simrec.core.errors import InputError
from simrec.data.io import headers
from simrec.data.io.values import CellError
from simrec.data.times import DAY, as_seconds, look_like_dates, parse_times

_CLOCK = r"([01]?\d|2[0-4])(:[0-5]\d){1,2}(\.\d+)?( ?[AaPp]\.?[Mm]\.?)?"
_OF_A_LENGTH = r"duration|length|runtime|position|(watch|play|view|listen|dwell|running|total).*time"
_HOUR = r"hour(ofday|min)?|hora|heure|stunde"
_OF_A_TIME = r".*(time|date|stamp|unix|epoch)"
_UNIX_SECONDS = r"[3-9]\d{8}|[12]\d{9}"  # from 1979; nine digits could be an id, so the column's name must agree
_SECONDS_IN_AN_HOUR = 3600
_LEAST_AGREEMENT = 0.9


def refuse_unused_times(times: pd.Series | None, name: str | None, others: pd.DataFrame, file: str) -> None:
    """Refuse a log if a column without a role seems to hold its real times, or finer ones.

    Args:
        times: The times that were read, or None if the log has no time column.
        name: The column from which they were read.
        others: The first rows of the columns without a role.
        file: The log's name, for the message.
    """
    if times is not None:
        seconds, is_dated = as_seconds(times)
        if is_dated:
            _refuse_finer_times(pd.Series(seconds, times.index), name, others, file)
            return
    otherwise = f"or to '{headers.ABSENT}' if the log has none."
    for other, column in others.items():
        if _holds_times(column):
            raise InputError(
                f"{file}: the column '{other}' seems to hold times. Set data.columns.time to it, {otherwise}"
            )
    by_unit = {headers.plain(other): other for other in others.columns}
    if {"year", "month", "day"} <= set(by_unit):
        listed = ", ".join(by_unit[unit] for unit in ("year", "month", "day", "hour") if unit in by_unit)
        raise InputError(
            f"{file}: the columns {listed} seem to hold times. Set data.columns.time to [{listed}], {otherwise}"
        )


def _holds_times(text: pd.Series) -> bool:
    """Say whether a column looks like dates or Unix times."""
    if look_like_dates(text):
        return True
    values = text.dropna()
    if values.empty or not re.fullmatch(_OF_A_TIME, headers.plain(str(text.name))):
        return False
    return bool(values.str.fullmatch(_UNIX_SECONDS).mean() > _LEAST_AGREEMENT)


def _refuse_finer_times(seconds: pd.Series, name: str | None, others: pd.DataFrame, file: str) -> None:
    """Refuse times that are whole days or hours, where another column tells them apart."""
    first = seconds.head(len(others))
    # Local midnight moves in summer, so whole days may have two times of day.
    is_daily = all((each % DAY).nunique() <= 2 for each in (first, seconds))
    if not is_daily and (first % _SECONDS_IN_AN_HOUR).nunique() > 1:
        return
    precision = "dates" if is_daily else "hours"
    for other, column in others.items():
        problem = f"{file}: the column '{name}' has {precision} alone, and '{other}' seems to hold"
        text = column.dropna()
        if any(_is_finer(reading, seconds, is_daily) for reading in _readings(text)):
            raise InputError(f"{problem} the same times more finely. Name one of them in data.columns.time.")
        if is_daily and _is_time_of_day(text):
            raise InputError(
                f"{problem} the time of day. Set data.columns.time to [{name}, {other}] to use both, or to {name}."
            )


def _readings(text: pd.Series) -> list[pd.Series]:
    """Return the times that a column may mean, in seconds. There are two readings if day and month could swap."""
    if not _holds_times(text):
        return []
    try:
        readings = [parse_times(text, None)]
    except CellError:
        with warnings.catch_warnings(action="ignore"):
            readings = [
                pd.to_datetime(text, format="mixed", dayfirst=is_day_first, utc=True, errors="coerce").dropna()
                for is_day_first in (True, False)
            ]
    return [pd.Series(as_seconds(times)[0], times.index) for times in readings]


def _is_finer(fine: pd.Series, coarse: pd.Series, is_daily: bool) -> bool:
    """Say whether `fine` holds the times of `coarse` more exactly. The two may be in different time zones."""
    gaps = (fine - coarse.reindex(fine.index)).dropna()
    step = DAY if is_daily else _SECONDS_IN_AN_HOUR
    if gaps.nunique() < 2 or not (fine % step).any():
        return False
    agrees = gaps.between(-DAY, 2 * DAY)
    if not is_daily:
        agrees &= (gaps - gaps.median()).abs() < step
    return bool(np.mean(agrees) > _LEAST_AGREEMENT)


def _is_time_of_day(text: pd.Series) -> bool:
    """Say whether a column's name and cells are those of a time of day, and not of a duration."""
    name = headers.plain(str(text.name))
    if text.nunique() < 2 or re.search(_OF_A_LENGTH, name):
        return False
    if re.fullmatch(_HOUR, name):
        return bool(text.str.fullmatch(rf"{_CLOCK}|\d{{1,4}}").all())
    return bool(re.search("time|clock|start", name) and text.str.fullmatch(_CLOCK).all())
