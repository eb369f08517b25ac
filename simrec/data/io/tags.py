"""Cells that hold several labels, such as a film's genres."""

import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from simrec.core.errors import InputError
from simrec.data.load_report import LoadReport

BAR = "|"
_LIST = r"\[.*\]|\{.*\}"
_ENTRY = r"""u?'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^,\s][^,]*)"""
_MARKS = (";", ",", "/")
_WITHIN_A_NAME = "/"  # as in Sci-Fi/Fantasy


def tags(labels: pd.Series, spelled_as: Sequence[str] = ()) -> pd.Series:
    """Return each label's parts between `|`, indexed by the label's position. Letter case makes no difference."""
    parts = labels.reset_index(drop=True).str.normalize("NFKC").str.split(BAR).explode().dropna()
    parts = parts.astype("str").str.strip()
    parts = parts[parts != ""]
    spellings = {name.casefold(): name for name in (*parts.unique()[::-1], *spelled_as)}
    return parts.map(lambda name: spellings[name.casefold()])


def with_bars(
    cells: pd.Series, separator: str | None, load_report: LoadReport, group_names: Sequence[str] | None = None
) -> pd.Series:
    """Rewrite a column so that `|` separates the labels in each cell.

    Args:
        cells: The column, under its name in the table.
        separator: `data.separator`. Without one, it is found from the cells.
        account: Is told of a separator that was found.
        group_names: For the column of groups, those that the scenario names. Groups are never left in doubt.
    """
    filled = cells.dropna()
    if filled.str.fullmatch(_LIST).mean() > 0.5:
        return cells.map(as_bars, na_action="ignore").astype("str").replace("", None)
    if str(cells.name).endswith(":token_seq"):  # RecBole's name for words with spaces between them
        separator = separator or " "
    if separator is None and (separator := _separator_in(filled, group_names)):
        load_report.notes.append(
            f"In the column '{cells.name}', '{separator}' separates several labels (data.separator)."
        )
    return cells.str.replace(separator, BAR, regex=False) if separator else cells


def as_bars(text: str) -> str:
    """Put `|` between the entries of a list as Python, JSON or PostgreSQL writes it. Other text stays as it is."""
    if not re.fullmatch(_LIST, text):
        return text
    entries = ("".join(spellings) for spellings in re.findall(_ENTRY, text[1:-1]))
    return BAR.join(map(_unescaped, entries))


def _unescaped(text: str) -> str:
    return re.sub(r"\\(u[0-9a-f]{4}|.)", lambda code: chr(int(code[1][1:], 16)) if code[1][1:] else code[1], text)


def _separator_in(filled: pd.Series, group_names: Sequence[str] | None) -> str | None:
    """`Drama, Comedy` is two labels if `Drama` also stands in other cells. `Food, Drink and Travel` is one."""
    distinct = filled.str.casefold().unique().tolist()
    if any(BAR in cell for cell in distinct):
        return None
    for mark in _MARKS:
        marked = [cell for cell in distinct if mark in cell]
        if not marked or any(mark in name for name in group_names or ()):
            continue
        counts = Counter(part for cell in distinct for part in {part.strip() for part in cell.split(mark)})
        recurs = any(counts[part.strip()] > 1 for cell in marked for part in cell.split(mark) if part.strip())
        if recurs and mark != _WITHIN_A_NAME:
            return mark
        if group_names is not None and (recurs or mark != _WITHIN_A_NAME):
            example = filled[filled.str.contains(mark, regex=False)].iloc[0]
            raise InputError(
                f"data.groups: '{example[:60]}' in the column '{filled.name}' could be one group or several. "
                f'Set data.separator to "{mark}" if it is several, or to "{BAR}" if it is one.'
            )
    return None
