"""Handling double quotes in delimited text, which programs write in three ways.

`doubled` is the standard: `"The ""107"" show"`. Spark writes `backslash`: `"The \\"107\\" show"`. Programs that know
nothing of quoting write `bare` quotes: `"The "107" show"`, or a title that begins with a quote and never closes it.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import pandas as pd

Quotes = Literal["doubled", "backslash", "bare"]

_LONGEST_BARE_FIELD = 10_000
_MOST_PROSE = 0.1  # the share of swallowed fields that may look like prose


class MultilineCell(NamedTuple):
    """A quoted field that runs over several lines."""

    row: int
    column: int
    text: str


class _ColumnStyle(NamedTuple):
    """What the cells of a column look like."""

    has_spaces: bool
    has_plain_numbers: bool
    always_has_digits: bool
    shortest: int


def with_doubled_quotes(text: str, delimiter: str) -> str:
    """Rewrite bare quotes in the standard way. A field then never runs over the end of its line."""
    mark = re.escape(delimiter)
    start = rf"(?:^|(?<={mark})) *"
    end = rf"(?= *(?:{mark}|$))"
    within = r"[^\t\n]" if delimiter == "\t" else "."
    standard = r'"(?:[^"\n]|"")*+"'
    enclosed = rf'"(?P<enclosed>{within}{{0,{_LONGEST_BARE_FIELD}}}?)"'
    unclosed = r'(?P<unclosed>".*?)'

    def rewritten(field: re.Match[str]) -> str:
        content = field["enclosed"] or field["unclosed"]
        return field[0] if content is None else '"' + re.sub(r'\\?"', '""', content) + '"'

    return re.sub(rf"{start}(?:{standard}|{enclosed}|{unclosed}){end}", rewritten, text, flags=re.MULTILINE)


def swallowing_row(cells: Sequence[MultilineCell], delimiter: str, sample: pd.DataFrame, is_padded: bool) -> int | None:
    """Find a row in which a stray quote has joined several rows into one. Each cell is judged by itself.

    Args:
        cells: The fields that run over several lines.
        delimiter: What separates the fields.
        sample: The table's first rows, which show what a row looks like.
        is_padded: Whether the file has a space after each delimiter, as prose has after a comma.

    Returns:
        The first such row's number, or None if all of the cells are ordinary text, such as reviews.
    """
    styles = [_style_of(column.dropna()) for _, column in sample.items()]
    for cell in cells:
        fields = _as_fields(cell, delimiter, styles)
        if len(fields) >= min(2, len(styles) - 1) and _fit_their_columns(fields, is_padded):
            return cell.row
    return None


def _style_of(cells: pd.Series) -> _ColumnStyle:
    if cells.empty:
        return _ColumnStyle(has_spaces=True, has_plain_numbers=True, always_has_digits=False, shortest=0)
    return _ColumnStyle(
        has_spaces=cells.str.contains(r"\s").any(),
        has_plain_numbers=cells.str.isdecimal().any(),
        always_has_digits=cells.str.contains(r"\d").all(),
        shortest=cells.str.len().min(),
    )


def _as_fields(cell: MultilineCell, delimiter: str, styles: list[_ColumnStyle]) -> list[tuple[str, _ColumnStyle]]:
    """Cut a cell as if it held rows, and return the filled fields that would belong to the other columns.

    Such a cell has the end of one row, any number of whole rows, and a last row up to the cell's own column.
    """
    first, *further = cell.text.split("\n")
    if further[-1].count(delimiter) != cell.column:
        return []
    fields = []
    for line in [delimiter * cell.column + first, *further]:
        for column, (field, style) in enumerate(zip(line.split(delimiter), styles, strict=False)):
            if column != cell.column and field.strip():
                fields.append((field, style))
    return fields


def _fit_their_columns(fields: list[tuple[str, _ColumnStyle]], is_padded: bool) -> bool:
    """Say whether fields look like their columns' cells. Half may lack the usual digits, as the id `guest` does."""
    n_like_prose = sum(_is_like_prose(field, style, is_padded) for field, style in fields)
    has_digits = [bool(re.search(r"\d", field)) for field, style in fields if style.always_has_digits]
    return n_like_prose <= _MOST_PROSE * len(fields) and 2 * sum(has_digits) >= len(has_digits)


def _is_like_prose(field: str, style: _ColumnStyle, is_padded: bool) -> bool:
    """Say whether a field has spaces that its column has not, or seems to be cut from a number such as 1,000,000."""
    if field.startswith(" ") and not is_padded:
        return True
    if field.isdecimal():
        return 2 * len(field) < style.shortest or (style.always_has_digits and not style.has_plain_numbers)
    return " " in field.strip() and not style.has_spaces
