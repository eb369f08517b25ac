"""The settings under `data` in a scenario, which say where the log is and how to read and filter it."""

import codecs
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from simrec.core.settings import Count, NonNegative, Settings, Several, Share, mistake

FRAME = "(data frame)"
"""The source that a scenario names where Python gave a data frame in the place of a file."""
NO_LOG = "(supplied audience)"
"""The source that a scenario names if its audience is a plug-in, and it therefore has no log."""
FILE_KEYS = ("source", "items", "users", "friends")
"""The keys of `data` whose values are paths."""
NOBODY = ""
"""The user id that every anonymous row is given."""
MISSING_VALUES = (
    # Databases and web analytics write these.
    "NULL",
    "null",
    "Null",
    "(null)",
    "\\N",
    "(not set)",
    "undefined",
    # pandas and spreadsheets write these.
    "None",
    "NaN",
    "nan",
    "NaT",
    "<NA>",
    "N/A",
    "#N/A",
)
"""The words that exports write for an empty cell. `NA` is not among them, as it is also a code and a name."""

_Value = Annotated[str | None, BeforeValidator(lambda given: str(given) if isinstance(given, bool) else given)]


class Columns(Settings):
    """The log's column for each role, where simrec does not recognise it by its name.

    A column is given by its name in the header, or by its position counted from 1. `none` says that the log has no such
    column.
    """

    user: str | None = None
    """The column that holds the user's id."""
    item: str | None = None
    """The column that holds the item's id."""
    time: str | Annotated[tuple[str, ...], Field(min_length=2, max_length=4)] | None = None
    """The column that holds the time of the event. A list joins several columns: either a date and a time of day, as in
    `[day, hour]`, or a year, a month, a day and optionally a time of day.
    """
    rating: str | None = None
    """The column of ratings, which `data.min_rating` filters."""
    duration: str | None = None
    """The column that says how long an item was played, which `data.min_watch` filters."""
    title: str | None = None
    """The column of the log or of the item table that holds the items' titles."""
    from_list: str | None = None
    """The column that says whether an event came from the recommendation list."""
    event: str | None = None
    """The column that names the kind of each event, such as `play` or `impression`. If it has several values,
    `data.where` must say which of them count. With `none`, all of them count.
    """
    label: str | None = None
    """The column that says with yes or no whether the item was consumed. The rows that say no are left out. With
    `none`, they are kept.
    """
    count: str | None = None
    """The column that says how often the item was played. The rows with a count of 0 are left out, and any other row is
    one event. With `none`, all rows are kept.
    """

    @property
    def positions(self) -> list[str]:
        """The given names that are numbers, and so may be positions."""
        return [name for role in Columns.model_fields for name in self.names(role) if name.isdecimal()]

    def names(self, role: str) -> tuple[str, ...]:
        """Return the columns that are given for a role: none, one, or for the time possibly several."""
        given = getattr(self, role) or ()
        return (given,) if isinstance(given, str) else given


class GroupSettings(Settings):
    """The groups of items that one column of the item table names, such as genres."""

    column: str
    """The column of the item table that names each item's groups."""
    values: tuple[str, ...] | None = Field(default=None, min_length=1)
    """The groups to use, and by default all that the column names. The first column needs two or more."""
    drop_others: bool = False
    """Whether to leave out the items that are in none of these groups, together with their events."""


class SegmentSettings(Settings):
    """The segments of viewers that one column of the user table names, such as regions."""

    column: str
    """The column of the user table that names each user's segment."""
    cuts: Several[float] = ()
    """For a column of numbers, these are where a new segment begins. `[25, 55]` makes three segments of an age."""


def _one_for_each_column(given: Any) -> Any:
    """Spell out the short forms: one entry for a list, a name for a mapping, and several columns in one mapping."""
    entries: list[Any] = []
    for entry in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        if isinstance(entry, Mapping) and isinstance(entry.get("column"), list):
            entries += [{**entry, "column": column} for column in entry["column"]]
        else:
            entries.append(entry if isinstance(entry, Mapping | Settings) else {"column": entry})
    return entries


class DataSettings(Settings):
    """Where the log and its tables are, and how they are read and filtered."""

    source: str = Field(min_length=1)
    """The log to read. It is the name of a built-in data set, a log file or a folder."""
    columns: Columns = Columns()
    """The header name or the position of each column that simrec does not recognise by itself, as in `{user: who, item:
    what}` or `{user: 1, item: 2}`.
    """
    header: Annotated[bool, Field(strict=True)] | None = None
    """Whether a log whose columns are given by position has a header. By default, simrec judges this from the first
    rows. For a data frame whose columns are called 0, 1 and so on, true makes the numbers in `data.columns` these
    names, and false makes them positions.
    """
    encoding: str | None = None
    """The encoding of text files. It is needed only for encodings other than UTF-8, UTF-16 and Windows-1252, which are
    recognised.
    """
    quotes: Literal["auto", "doubled", "backslash", "bare"] = "auto"
    """How a text file writes a quote inside a field: twice (`doubled`), after a backslash (`backslash`), or as it is
    (`bare`). With `auto`, simrec takes the first way that makes every line part of a whole row.
    """
    missing_values: Several[str] = MISSING_VALUES
    """The words that count as an empty cell, in the log and in the tables. `NA` also does among times, numbers and
    yes-or-no labels. An empty list keeps every word.
    """
    order: Literal["random", "rows"] = "random"
    """The order of events that have the same time, or no time. With `random`, the scenario's seed shuffles them. `rows`
    says that the file's rows are oldest first.
    """
    where: dict[str, Annotated[Several[_Value], Field(min_length=1)]] = Field(default_factory=dict)
    """The rows to keep, given as the wanted values of any columns, such as `{event_type: [play]}`. By default, all rows
    are kept.
    """
    time_format: str | None = None
    """The format of the times, as for Python's `strptime`, such as `"%d/%m/%Y %H:%M"`. By default, it is recognised."""
    sheet: str | None = None
    """The sheet to read from an Excel workbook. By default, it is the one sheet that holds a log."""
    list_values: Several[str] = ()
    """The values of the `from_list` column that mean the recommendation list. If none are given, they are yes, true
    and 1."""
    items: str | None = None
    """The item table, which is a file with a row for each item. By default, it is the one in the source's folder, if
    any.
    """
    users: str | None = None
    """The user table, which is a file with a row for each user. By default, it is the one in the source's folder, if
    any.
    """
    friends: str | None = None
    """A table of who knows whom, with a row for each pair of users. Word of mouth spreads along these pairs."""
    providers: str | None = None
    """The column of the item table that names each item's provider, such as its studio or publisher."""
    categories: Several[str] = ()
    """The columns of the item and user tables whose numbers are codes, and not amounts."""
    separator: Annotated[str, Field(min_length=1)] | None = None
    """The text that stands between several groups or categories in one cell. By default, it is recognised. If it is
    given, cells such as `['Drama', 'News']` are not parsed as lists.
    """
    groups: Annotated[tuple[GroupSettings, ...], BeforeValidator(_one_for_each_column)] = ()
    """The columns of the item table that put items into groups, such as `[genre, language]`. Each is a name or a
    mapping. Every group's share of plays and of list slots is measured. RSP, REO, quotas and the fair models use the
    groups of the first column, and by default the item clusters.
    """
    segments: Annotated[tuple[SegmentSettings, ...], BeforeValidator(_one_for_each_column)] = ()
    """The columns of the user table that put viewers into segments, such as `[region]`. Each is a name or a mapping.
    Every segment has its own effects, as the built-in segments `new`, `light` and `heavy` always do.
    """
    merge_items_by: str | None = None
    """A column of the log or of the item table that names each episode's programme. If it is given, the programmes
    become the items.
    """
    min_rating: float | None = None
    """If this is given, only the events with this rating or a higher one are kept."""
    min_watch: NonNegative | None = None
    """If this is given, only the plays of this duration or longer are kept. It is in the unit of the `duration` column.
    """
    anonymous: Several[str | None] = ()
    """The user ids that stand for nobody in particular, such as `guest`. If any are given, blank ids count as anonymous
    too.
    """
    top_items: Count | None = None
    """If this is given, only this many of the most consumed items are kept."""
    drop_top_items: Annotated[int, Field(ge=0, strict=True)] | None = None
    """If this is given, this many of the most consumed items are dropped."""
    min_item_events: Count | None = None
    """If this is given, the items with fewer events are dropped. This happens before `data.min_user_events` applies."""
    min_user_events: Count | None = None
    """If this is given, the users with fewer events are dropped. This happens after `data.min_item_events` applies."""
    short_head_from: Share = 0.6
    """A user is in the Short Head cluster if at least this share of their training events are with Blockbusters, the
    most popular items.
    """
    long_tail_below: Share = 0.2
    """A user is in the Long Tail cluster if less than this share of their training events are with Blockbusters, the
    most popular items.
    """

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        if not encoding:
            return encoding
        try:
            return codecs.lookup(encoding).name
        except LookupError:
            raise mistake(f"unknown encoding '{encoding}'.") from None

    @field_validator("groups", "segments")
    @classmethod
    def _each_column_once(cls, entries: tuple[Any, ...]) -> tuple[Any, ...]:
        if len({entry.column.casefold() for entry in entries}) < len(entries):
            raise mistake("names a column twice.")
        return entries

    @model_validator(mode="after")
    def _cuts_in_order(self) -> Self:
        if self.long_tail_below > self.short_head_from:
            raise mistake("cannot be above data.short_head_from.", "long_tail_below")
        return self
