"""Keeping the rows of a log that are consumption, by `data.where`, by yes-or-no labels and by play counts."""

from collections.abc import Mapping, Sequence

import pandas as pd

from simrec.core.errors import InputError, suggestion
from simrec.data.ids import spellings
from simrec.data.io import headers
from simrec.data.io.values import NO, YES, as_numbers, describe_values, folded
from simrec.data.load_report import LoadReport

_LIKES = (*YES, "+1", "like", "liked", "up", "thumbs_up", "thumbs up", "thumbsup", "positive")
_DISLIKES = (*NO, "-1", "-1.0", "dislike", "disliked", "down", "thumbs_down", "thumbs down", "thumbsdown", "negative")


def keep_where(
    cells: pd.DataFrame,
    where: Mapping[str, Sequence[str | None]],
    missing_values: Sequence[str],
    load_report: LoadReport,
) -> pd.DataFrame:
    """Keep the rows that have one of the listed values in each of these columns. Letter case is ignored."""
    is_wanted = pd.Series(True, cells.index)
    for name, values in where.items():
        column = cells[name].fillna("")
        present = column.unique().tolist()
        matches = {value: _matching(value, present, missing_values) for value in values}
        if not any(matches.values()):
            raise InputError(
                f"data.where: no row has {_listed(values)} in the column '{name}'. {describe_values(column)}"
            )
        unmatched = [value for value, found in matches.items() if not found]
        for value in unmatched:
            load_report.notes.append(
                f"data.where: no row has '{value}' in '{name}'. {suggestion(value or '', present)}"
            )
        is_wanted &= column.isin([each for found in matches.values() for each in found])
    return load_report.keep(cells, is_wanted, "where")


def _matching(value: str | None, present: Sequence[str], missing_values: Sequence[str]) -> list[str]:
    """Return those of a column's values that a value in `data.where` means. An empty cell is an empty string."""
    names = [""] if value is None or value in missing_values else spellings([folded(value)])
    return [each for each in present if folded(each) in names]


def drop_negatives(cells: pd.DataFrame, labels: Sequence[str], file: str, load_report: LoadReport) -> pd.DataFrame:
    """Leave out the rows in which a label says that the item was not taken, or not liked.

    `labels` are the columns that might be labels. One counts if it holds yes and no, in any spelling.
    """
    negatives = {}
    for name in labels:
        if values := _negative_values(cells[name]):
            negatives[name] = values
    # A row that was clicked and not liked was still consumed, so a column of clicks decides where there is one.
    of_clicks = [name for name in labels if headers.is_about_clicks(name) and is_yes_or_no(cells[name])]
    deciding = of_clicks or list(negatives)
    if not set(deciding) & set(negatives):
        return cells
    if len(deciding) > 1:
        raise InputError(
            f"{file}: both '{deciding[0]}' and '{deciding[1]}' could say whether a row was consumed. "
            "Name one in data.columns.label, or set that to 'none' to keep all rows."
        )
    name = deciding[0]
    load_report.columns["label"] = name
    if "" not in negatives[name] and cells[name].hasnans:
        n_empty = cells[name].isna().sum()
        load_report.notes.append(f"{n_empty:,} row(s) say neither yes nor no in the column '{name}', and were kept.")
    return load_report.keep(cells, ~cells[name].fillna("").isin(negatives[name]), "negative")


def require_yes_or_no(column: pd.Series, file: str) -> None:
    """Refuse a column that the scenario names as the label, if it is none."""
    if not is_yes_or_no(column):
        raise InputError(
            f"{file}: data.columns.label names '{column.name}', which holds more than yes and no. "
            f"{describe_values(column.fillna(''))} Choose the rows with data.where instead."
        )


def is_yes_or_no(column: pd.Series) -> bool:
    """Say whether a column is a label. A stray word does not change that, but a rating of 2 shows a longer scale."""
    counts = column.value_counts()
    is_known = counts.index.str.casefold().isin([*_LIKES, *_DISLIKES])
    is_number = as_numbers(counts.index[~is_known].to_series()).notna()
    if headers.may_count_clicks(str(column.name)) and "0" in counts.index and is_number.all():
        return True
    is_a_scale = is_number.any() and not headers.is_about_clicks(str(column.name))
    return bool(2 * counts[is_known].sum() > counts.sum()) and not is_a_scale


def _negative_values(column: pd.Series) -> list[str]:
    """Return the spellings of no in a label. A rating that is 0 throughout only fills its column, and is no label."""
    if not is_yes_or_no(column):
        return []
    values = column.dropna().unique()
    negatives = [value for value in values if value.casefold() in _DISLIKES]
    if headers.is_about_clicks(str(column.name)):
        if not negatives and column.hasnans:  # where no cell says no, the empty ones do
            return [""]
        return negatives
    return negatives if len(negatives) < len(values) else []


def drop_zero_counts(cells: pd.DataFrame, name: str, load_report: LoadReport) -> pd.DataFrame:
    """Leave out the rows with no plays in a column of play counts, and say that the counts are not used otherwise."""
    values = pd.Series(cells[name].dropna().unique())
    counts = as_numbers(values)
    if counts.isna().mean() > 0.5 or not (counts > 0).any():
        return cells
    if (counts > 1).any():
        load_report.notes.append(f"The counts in the column '{name}' are not used as repeats: each row is one event.")
    return load_report.keep(cells, ~cells[name].isin(values[counts == 0]), "zero_count")


def _listed(values: Sequence[str | None]) -> str:
    return " or ".join(f"'{value or ''}'" for value in values)
