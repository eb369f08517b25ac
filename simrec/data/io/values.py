"""Parsing numbers, durations, and yes or no from their text."""

import unicodedata
from collections.abc import Sequence

import pandas as pd

from simrec.core.errors import InputError
from simrec.data.io.cells import Table

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_VALUES_SHOWN = 12
NA = "NA"
"""R's word for an empty cell. It is also a code and a name, so it is empty only among numbers, times and labels."""
YES = ("1", "1.0", "1,0", "true", "t", "yes", "y", "sí", "si", "verdadero", "oui", "vrai", "ja", "wahr")
NO = ("0", "0.0", "0,0", "false", "f", "no", "n", "falso", "non", "faux", "nein", "falsch")


class CellError(Exception):
    """A cell that cannot be read. Whoever knows its file says where it is."""

    def __init__(self, faulty: pd.Series, fault: str) -> None:
        super().__init__(f"'{faulty.iloc[0][:60]}' in the column '{faulty.name}' {fault}")
        self.row = faulty.index[0]

    def located(self, file: str, table: Table) -> InputError:
        """Return the error for the user, which names the file and the line."""
        return InputError(f"{file}, {table.places([self.row])}: {self}")


def refuse(faulty: pd.Series, fault: str) -> None:
    """Raise a CellError about the first of these cells, if there are any. `fault` completes the sentence."""
    if len(faulty):
        raise CellError(faulty, fault)


def as_numbers(text: pd.Series) -> pd.Series:
    """Parse numbers with a decimal point or a decimal comma. Any other text becomes NaN."""
    numbers = text.str.replace(",", ".")
    return numbers.where(numbers.str.fullmatch(_NUMBER)).astype("float64[pyarrow]").astype("float64")


def maybe_thousands(numbers: pd.Series) -> pd.Series:
    """Return the cells whose mark may separate thousands.

    These are cells like 1,200. If other cells show that the comma is decimal, they are cells like 1.200 instead.
    """
    grouped = numbers.str.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
    decimal_commas = numbers[~grouped].str.contains(",").any()
    return numbers[grouped & numbers.str.contains("." if decimal_commas else ",", regex=False)]


def parse_ratings(text: pd.Series) -> pd.Series:
    """Parse a column of numbers, and refuse any other text."""
    numbers = as_numbers(text)
    refuse(text[numbers.isna()], "is not a number.")
    return numbers


def parse_durations(text: pd.Series) -> pd.Series:
    """Parse numbers in the column's own unit, or hours:minutes:seconds as seconds."""
    if not text.str.contains(":").any():
        refuse(maybe_thousands(text), "could hold a thousands separator or a decimal mark. Save it without separators.")
        return parse_ratings(text)
    in_two_parts = text.str.fullmatch(r"\d+:\d\d")
    if in_two_parts.all():
        refuse(text, "could be hours and minutes, or minutes and seconds. Write durations as H:MM:SS, or as numbers.")
    with_hours = text.mask(in_two_parts, "0:" + text)
    codes, distinct = pd.factorize(with_hours.where(text.str.contains(":"), "?"))  # a plain number must not parse
    seconds = pd.Series(pd.to_timedelta(distinct, errors="coerce").total_seconds()[codes], text.index)
    refuse(text[seconds.isna()], "is not a duration like the others.")
    return seconds


def are_yes_or_no(text: pd.Series) -> bool:
    """Say whether every filled cell is a yes or a no, or repeats the column's name."""
    return bool(text.dropna().str.lower().isin([*YES, *NO, str(text.name).lower()]).all())


def parse_from_list(text: pd.Series, list_values: Sequence[str]) -> pd.Series:
    """Return 1 for an event that came from the list, 0 for one that did not, and NaN where that is unknown.

    An empty cell is unknown if other cells say no, and is otherwise a no.
    """
    words = text.str.lower()
    yes = words.isin([value.lower() for value in list_values] or YES)
    if not list_values:
        advice = "Name the values that mean the list in data.list_values."
        refuse(text[text.notna() & ~yes & ~words.isin(NO)], f"is neither yes nor no. {advice}")
    says_no = (text.notna() & ~yes).any()
    return yes.astype("float32").where(text.notna() | (not says_no))


def folded(value: str) -> str:
    """Return a value in the form in which it is compared: without letter case or surrounding space."""
    return unicodedata.normalize("NFKC", value).strip().casefold()


def describe_values(column: pd.Series) -> str:
    """Return a sentence that lists a column's most frequent values with their counts."""
    counts = column.value_counts()
    shown = [f"'{value[:40]}' ({count:,} rows)" for value, count in counts.head(_VALUES_SHOWN).items()]
    if len(counts) > _VALUES_SHOWN:
        shown.append("...")
    return f"It has {', '.join(shown)}."
