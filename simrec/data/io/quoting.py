"""Double quotes in delimited text, which programs write in three ways.

`doubled` is the standard: `"The ""107"" show"`. Spark writes `backslash`: `"The \\"107\\" show"`. Programs that know
nothing of quoting write `bare` quotes: `"The "107" show"`, or a title that begins with a quote and never closes it.
"""

import re
from collections.abc import Sequence
from typing import Literal

import pandas as pd

Quotes = Literal["doubled", "backslash", "bare"]

_LONGEST_BARE_FIELD = 10_000
_MOST_LINES_LIKE_ROWS = 0.2  # a line of prose seldom has just as many delimiters as a row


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


def swallowing_row(records: Sequence[str], delimiter: str, sample: pd.DataFrame) -> int | None:
    """Find a record in which a stray quote has joined several rows into one.

    Args:
        records: The rows that run over several lines, each with its fields joined by the delimiter.
        delimiter: What separates the fields.
        sample: The table's first rows, which show what a row looks like.

    Returns:
        The record's position, or None if the further lines are ordinary text, such as a review's.
    """
    has_digits = [column.dropna().str.contains(r"\d").all() for _, column in sample.items()]

    def is_like_a_row(line: str) -> bool:
        fields = line.split(delimiter)
        if len(fields) != len(has_digits):
            return False
        numbered = (field for field, has_digit in zip(fields, has_digits, strict=True) if has_digit and field)
        return all(re.search(r"\d", field) for field in numbered)

    further_lines = [[line for line in record.split("\n")[1:] if line.strip()] for record in records]
    n_like_rows = [sum(map(is_like_a_row, lines)) for lines in further_lines]
    if sum(n_like_rows) <= _MOST_LINES_LIKE_ROWS * sum(map(len, further_lines)):
        return None
    return n_like_rows.index(max(n_like_rows))
