"""Times and numbers from their text."""

import pandas as pd

from simrec.base.errors import InputError

DATE_PATTERN = r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:\D|$)|\d\d?[-/.]\d\d?[-/.]\d{2,4}(?:\D|$)"

_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


def as_numbers(text: pd.Series) -> pd.Series:
    """With a decimal point or comma; NaN for any other text."""
    numbers = text.str.replace(",", ".")
    return numbers.where(numbers.str.fullmatch(_NUMBER)).astype("float64")


def maybe_thousands(numbers: pd.Series) -> pd.Series:
    """Those like 1,200 unless others show that the comma is decimal, and in that case those like 1.200."""
    grouped = numbers.str.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
    decimal_commas = numbers[~grouped].str.contains(",").any()
    return numbers[grouped & numbers.str.contains("." if decimal_commas else ",", regex=False)]


def parse_ratings(text: pd.Series, file: str) -> pd.Series:
    numbers = as_numbers(text)
    _refuse(text[numbers.isna()], file, "is not a number.")
    return numbers


def parse_times(text: pd.Series, time_format: str | None, file: str) -> pd.Series:
    """Values that sort as the times do. Only their order is used, so Unix times need no unit."""
    if time_format:
        try:
            times = pd.to_datetime(text, format=time_format, utc=True, errors="coerce")
        except ValueError as error:
            raise InputError(f"data.time_format: {error}.") from None
        _refuse(text[times.isna()], file, f"does not fit data.time_format, '{time_format}'.")
        return times
    if text.str.fullmatch(r"-?\d{1,18}").all():
        return text.astype("int64")
    if text.str.fullmatch(r"-?\d+([.,]\d+)?").all():
        return text.str.replace(",", ".").astype("float64")

    if text.iloc[0][:4].isdigit():
        iso = text.str.replace(r" ?(UTC|GMT)$", "Z", regex=True)
        readings = [pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce")]
    else:
        readings = [_parse_dates(text, order) for order in ("%d/%m", "%m/%d")]
    readings.sort(key=lambda times: times.isna().sum())
    advice = "Give the format in data.time_format, such as '%d/%m/%Y %H:%M'."
    _refuse(text[readings[0].isna()], file, f"cannot be read as a time like the others. {advice}")
    if readings[-1].notna().all():
        _refuse(text[readings[0] != readings[-1]], file, f"could be day-first or month-first. {advice}")
    return readings[0]


def _parse_dates(text: pd.Series, order: str) -> pd.Series:
    slashed = text.str.replace(r"^(\d\d?)[-.](\d\d?)[-.]", r"\1/\2/", regex=True).str.replace(", ", " ")
    times = pd.Series(pd.NaT, index=text.index, dtype="datetime64[us]")
    for layout in (f"{order}/{year}{clock}" for year in ("%y", "%Y") for clock in _CLOCKS):
        unread = slashed[times.isna()]
        times = times.fillna(pd.to_datetime(unread, format=layout, errors="coerce").dt.as_unit("us"))
    return times


def _refuse(faulty: pd.Series, file: str, fault: str) -> None:
    if len(faulty):
        raise InputError(f"{file}: '{faulty.iloc[0][:60]}' in the column '{faulty.name}' {fault}")
