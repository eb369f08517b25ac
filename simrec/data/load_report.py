"""The record of what was left out of a log while it was read and prepared, and why."""

from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from simrec.core.errors import InputError
from simrec.data.io.cells import Table, listing

_PLACES_SHOWN = 5
_REASONS = {
    "too_few_fields": "with too few fields",
    "repeated_header": "that repeat the header",
    "negative": "whose label or rating says no; set data.columns.label to none to keep them",
    "zero_count": "with a count of 0; set data.columns.count to none to keep them",
    "no_user": "without a user",
    "no_item": "without an item",
    "no_time": "without a time",
    "no_rating": "without a rating",
    "no_duration": "without a duration",
    "unavailable": "from a time when their item was not available",
    "repeated": "that repeat a user's earlier event with the same item",
    "in_no_group": "of items in none of data.groups",
}


def describe_dropped(reason: str, count: int) -> str:
    """Return a sentence that says how many rows were dropped for a reason in `LoadReport.dropped`."""
    return f"Dropped {count:,} row(s) {_why(reason)}."


def _why(reason: str) -> str:
    return _REASONS.get(reason, f"for data.{reason}")


@dataclass
class LoadReport:
    """A record of what was left out of a log, and of what else the user should know about it."""

    dropped: Counter[str] = field(default_factory=Counter)
    """The number of dropped rows by reason, which is a key of _REASONS or the name of a setting."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the user."""
    unused_settings: list[str] = field(default_factory=list)
    """Those of the notes that are about a setting with no effect."""
    columns: dict[str, str] = field(default_factory=dict)
    """The header name that was taken for each role."""
    others: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The first rows of the columns that have no role."""
    item_columns: list[str] = field(default_factory=list)
    """The columns of the item table."""
    is_split: bool = False
    """Whether the source was a given split."""
    has_item_lists: bool = False
    """Whether a file was read that has a user and several of that user's items on each line."""
    where_found: set[str] = field(default_factory=set)
    """The keys of `data.where` for which some file had a column."""
    sampled_items: pd.Series | None = None
    """The item of each row in `others`."""
    repeat_share: float = 0
    """The share of signed-in views that repeat the user's earlier view of the item."""
    keeps_repeats: bool = False
    outsized_users: dict[str, int] = field(default_factory=dict)
    """Ids with far more rows than a person has, and their numbers of rows."""

    def keep(self, rows: pd.DataFrame, wanted: pd.Series, reason: str) -> pd.DataFrame:
        """Return the wanted rows, and count the others under `reason`. It is an error if none are wanted."""
        if not wanted.any():
            raise InputError(f"No events are left after dropping the rows {_why(reason)}.")
        if wanted.all():
            return rows
        self.dropped[reason] += int((~wanted).sum())
        return rows[wanted]

    def note_unused(self, note: str) -> None:
        """Say that a setting had no effect."""
        self.notes.append(note)
        self.unused_settings.append(note)

    def note_odd_lines(self, file: str, table: Table) -> None:
        """Account for the lines of a file that did not become a row each."""
        if lines := table.short_lines:
            self._note_rows(file, len(lines), _REASONS["too_few_fields"], listing("line", lines[:_PLACES_SHOWN]))
        if table.n_continued_lines:
            self.notes.append(
                f"{file}: {table.n_continued_lines:,} line(s) continue a quoted field from the line above, and are not "
                "rows of their own. If they should be, set data.quotes to bare."
            )

    def note_rows_without(self, file: str, table: Table, role: str, rows: pd.Index) -> None:
        """Say where the rows are that lack a value for this role, and which words were taken for empty."""
        if len(rows):
            fault = _REASONS[f"no_{role}"]
            self._note_rows(file, len(rows), fault, table.places(rows[:_PLACES_SHOWN].tolist()))
        if words := table.missing_words.get(self.columns[role]):
            self.notes.append(
                f"In the column '{self.columns[role]}', these count as empty: {', '.join(words)}. "
                "To keep such values, set data.missing_values to []."
            )

    def _note_rows(self, file: str, count: int, fault: str, places: str) -> None:
        if count > _PLACES_SHOWN:
            places += ", ..."
        self.notes.append(f"{file}: left out {count:,} row(s) {fault} ({places}).")
