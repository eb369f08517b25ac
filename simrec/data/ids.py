"""Reading, checking and numbering the ids of users and items, which are always text."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from simrec.core.arrays import Ints
from simrec.data.io.cells import SAMPLE_ROWS, all_match
from simrec.data.io.values import NA, refuse

# A float holds whole numbers exactly up to about 9e15. Larger ones come with an exponent, or from JSON with `.0`.
_ROUNDED = r"\d[.,]\d+([Ee]\+\d\d|e[2-9]\d)|-?(9\d{15}|\d{17,})\.0"
_ZERO_DECIMALS = r"(-?\d+)[.,]0+"
_EXACT_WITH_ZERO_DECIMALS = r"-?(0*(\d{1,15}|[1-8]\d{15})\.0|\d+(,0+|\.00+))"
_IN_BRACKETS = r"\[(.*\S.*[,\s].*|\s*(\d+|'.*'|\".*\"))\s*\]|\{.*,.*\}"
_JOINED = r"[^\s|,;]+([|,;] ?[^\s|,;]+)+|\S*\d( \S*\d)+"
_LEAST_USERS = 5


def index_ids(ids: pd.Series, further: Sequence[str] = ()) -> tuple[Ints, list[str]]:
    """Return each row's index, and the distinct ids in order, with any `further` ones.

    Whole numbers go by value, so 2 comes before 10.
    """
    codes, distinct = pd.factorize(ids)
    names: list[str] = list(dict.fromkeys([*distinct.astype("str").tolist(), *further]))
    order = sorted(range(len(names)), key=lambda index: _id_order(names[index]))
    return np.argsort(order)[codes], [names[index] for index in order]


def _id_order(name: str) -> tuple[float, str, str]:
    """Return a key that sorts whole numbers by value, and before any other text."""
    digits = name.lstrip("0")
    return (len(digits), digits, name) if name.isdigit() else (np.inf, name, name)


def distinct_ids(ids: pd.Series) -> pd.Index:
    """Return each id once, as text."""
    return pd.Index(ids.unique()).astype("str")


def natural_order(name: str) -> list[tuple[float, str, str]]:
    """Return a key by which `part-2` sorts before `part-10`."""
    return [_id_order(token) for token in re.split(r"(\d+)", name)]


def without_zero_decimals(text: pd.Series, missing_values: Sequence[str] = ()) -> pd.Series:
    """Turn `104.0` into `104` where the whole column is written so, as pandas writes whole numbers with a gap.

    Words for an empty cell may stand among the numbers. Numbers that a float has rounded keep their telltale decimal.
    """
    first = text.iloc[0] if len(text) else None
    if isinstance(first, str) and first not in (*missing_values, NA) and not re.fullmatch(_ZERO_DECIMALS, first):
        return text  # as for nearly every column
    for cells in (text.head(SAMPLE_ROWS), text):
        filled = cells.dropna()
        others = filled[~filled.str.fullmatch(_EXACT_WITH_ZERO_DECIMALS)]
        if not others.isin([*missing_values, NA]).all():
            return text
    return text.str.replace(r"[.,]0+$", "", regex=True)


def spellings(values: list[str]) -> list[str]:
    """Return the values that a scenario names, and what `without_zero_decimals` may have made of them."""
    matches = (re.fullmatch(_ZERO_DECIMALS, value) for value in values)
    return values + [match[1] for match in matches if match]


def parse_ids(text: pd.Series) -> pd.Series:
    """Return a column of ids as categories, which are much faster to sort and count. Damaged ids are refused."""
    codes, names = pd.factorize(text)
    distinct = pd.Series(names)
    rounded = distinct[distinct.str.fullmatch(_ROUNDED)]
    if len(rounded):
        refuse(
            text[text.isin(rounded)],
            "is an id that a spreadsheet or a float has rounded, so different ids may have become one. "
            "Export ids as text.",
        )
    with_decimals = distinct[distinct.str.fullmatch(_ZERO_DECIMALS)]
    # Beside ids such as 1.1, the id 1.0 need not be a misspelling of 1.
    if len(with_decimals) and all_match(distinct[distinct != ""], r"-?\d+([.,]0+)?"):
        twins = with_decimals[without_zero_decimals(with_decimals).isin(distinct)]
        refuse(text[text.isin(twins)], "is also there without its decimals. Write each id in one way.")
    # An accent can be saved as part of its letter or after it, and two programs need not agree.
    if not distinct.str.isascii().all():
        spelling_codes = pd.factorize(distinct.str.normalize("NFC"))[0]
        codes = spelling_codes[codes]
        names = names[np.unique(spelling_codes, return_index=True)[1]]
    return pd.Series(pd.Categorical.from_codes(codes, names, validate=False), text.index)


def refuse_lists(items: pd.Series, users: pd.Series) -> None:
    """Refuse a log with a row for each user, whose item cells hold several items."""
    first = items.head(1000)
    is_list = first.str.fullmatch(_IN_BRACKETS)
    if is_list.mean() <= 0.5:
        is_list = first.str.fullmatch(_JOINED)
        if is_list.mean() <= 0.5 or len(users) < _LEAST_USERS or not users.is_unique:
            return
    refuse(
        first[is_list],
        "is a list of items, and a log has a row for each event. Give each item a row of its own, "
        "as pandas' DataFrame.explode does.",
    )
