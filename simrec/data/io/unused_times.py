"""Refusing a log whose real times are in a column that was not taken. It would be split wrongly."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from simrec.core.errors import InputError
from simrec.data.io import headers
from simrec.data.io.values import CellError
from simrec.data.times import DAY, look_like_dates, moments_of, parse_times

_CLOCK = r"([01]?\d|2[0-4])(:[0-5]\d){1,2}(\.\d+)?( ?[AaPp]\.?[Mm]\.?)?"
_OF_A_LENGTH = r"duration|length|runtime|position|(watch|play|view|listen|dwell|running|total).*time"
_HOUR = r"hour(ofday|min)?|hora|heure|stunde"
_LEAST_AGREEMENT = 0.9


def refuse_unused_times(times: pd.Series | None, name: str | None, others: pd.DataFrame, file: str) -> None:
    """Check the columns without a role against the times that were read from the column `name`, if there are any."""
    if times is None or not moments_of(times)[1]:
        for other, column in others.items():
            if look_like_dates(column):
                raise InputError(
                    f"{file}: the column '{other}' seems to hold times. Set data.columns.time to it, "
                    f"or to '{headers.ABSENT}' if the log has none."
                )
        return
    days = pd.Series(moments_of(times)[0], times.index)
    if (days.head(len(others)) % DAY).nunique() > 2 or (days % DAY).nunique() > 2:  # local midnight moves in summer
        return
    for other, column in others.items():
        problem = f"{file}: the column '{name}' has dates alone, and '{other}' seems to hold"
        if _is_finer(column.dropna(), days):
            raise InputError(f"{problem} the same times more finely. Name one of them in data.columns.time.")
        if _is_time_of_day(column.dropna()):
            raise InputError(
                f"{problem} the time of day. Set data.columns.time to [{name}, {other}] to use both, or to {name}."
            )


def _is_finer(text: pd.Series, days: pd.Series) -> bool:
    if not look_like_dates(text):
        return False
    with suppress(CellError):
        moments = pd.Series(moments_of(parse_times(text, None))[0], text.index)
        gaps = (moments - days.reindex(moments.index)).dropna()
        # Either may be in another time zone than the other.
        return bool(
            gaps.nunique() > 1 and (moments % DAY).any() and np.mean(gaps.between(-DAY, 2 * DAY)) > _LEAST_AGREEMENT
        )
    return bool(text.str.contains(":").all())  # its dates could be day-first or month-first


def _is_time_of_day(text: pd.Series) -> bool:
    name = headers.plain(str(text.name))
    if text.nunique() < 2 or re.search(_OF_A_LENGTH, name):
        return False
    if re.fullmatch(_HOUR, name):
        return bool(text.str.fullmatch(rf"{_CLOCK}|\d{{1,4}}").all())
    return bool(re.search("time|clock|start", name) and text.str.fullmatch(_CLOCK).all())
