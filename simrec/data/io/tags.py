"""Splitting cells that hold several labels, such as a film's genres."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from simrec.core.errors import InputError
from simrec.data.io.list_cells import LIST, list_entries
from simrec.data.load_report import LoadReport

BAR = "|"


_CHINESE_MARKS = ("\N{FULLWIDTH SEMICOLON}", "\N{FULLWIDTH COMMA}", "\N{IDEOGRAPHIC COMMA}")  # often mixed
_MARKS = (";", ",", *_CHINESE_MARKS, "/")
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
        separator: `data.separator`. Without one, lists are parsed, and a separator is sought in the other cells.
        load_report: Is told of a separator that was found.
        group_names: For the column of groups, those that the scenario names. Groups are never left in doubt.
    """
    if separator is None and str(cells.name).endswith(":token_seq"):  # RecBole's name for words between spaces
        separator = " "
    if separator:
        return cells.str.replace(separator, BAR, regex=False)
    is_list = cells.str.fullmatch(LIST)
    separated = cells
    if separator := _separator_in(cells[~is_list].dropna(), group_names):
        for mark in _CHINESE_MARKS if separator in _CHINESE_MARKS else [separator]:
            separated = separated.str.replace(mark, BAR, regex=False)
        load_report.notes.append(
            f"In the column '{cells.name}', '{separator}' separates several labels (data.separator)."
        )
    if not is_list.any():
        return separated
    parsed = {text: as_bars(text, str(cells.name)) for text in cells[is_list].unique()}
    return separated.mask(is_list, cells.map(parsed)).astype("str").replace("", None)


def as_bars(text: str, column: str) -> str:
    """Put `|` between the entries of a list in a cell of this column. Other text stays as it is."""
    try:
        return BAR.join(list_entries(text))
    except ValueError:
        raise InputError(
            f"{text[:60]!r} in the column '{column}' is not a list of names. Write the names with '{BAR}' between "
            f'them, as in Drama{BAR}Comedy. If the cell is one name, set data.separator to "{BAR}".'
        ) from None


def _separator_in(filled: pd.Series, group_names: Sequence[str] | None) -> str | None:
    """Find the mark that separates labels, and refuse a column of groups in which that is in doubt.

    `Drama, Comedy` is two labels if `Drama` also stands in other cells. Otherwise it may be one, as `Food, Drink and
    Travel` is.
    """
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
