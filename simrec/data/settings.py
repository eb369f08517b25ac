"""The `data` part of a scenario."""

import codecs
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from simrec.core.settings import Count, NonNegative, Settings, Several, Share, mistake

FRAME = "(data frame)"
"""Stands in a scenario where Python gave a data frame in place of a file."""
NO_LOG = "(supplied audience)"
"""Stands in a scenario whose audience is a plug-in, and which therefore has no log."""
FILE_KEYS = ("source", "items", "users", "friends")
NOBODY = ""
"""The user of every anonymous row."""
MISSING_VALUES = (
    *("NULL", "null", "Null", "(null)", "\\N", "(not set)", "undefined"),  # databases and web analytics
    *("None", "NaN", "nan", "NaT", "<NA>", "N/A", "#N/A"),  # pandas and spreadsheets
)
"""What exports write in the place of an empty cell. `NA` is not among them, as it is also a code and a name."""

_Value = Annotated[str | None, BeforeValidator(lambda given: str(given) if isinstance(given, bool) else given)]


class Columns(Settings):
    """Header names or positions, for the roles that are not recognised. `none` says that the log lacks one."""

    user: str | None = None
    item: str | None = None
    time: str | Annotated[tuple[str, ...], Field(min_length=2, max_length=4)] | None = None
    rating: str | None = None
    duration: str | None = None
    title: str | None = None
    from_list: str | None = None
    event: str | None = None
    label: str | None = None
    count: str | None = None

    @property
    def positions(self) -> list[str]:
        """Those of its names that are numbers, and so may count columns from 1."""
        return [name for role in Columns.model_fields for name in self.names(role) if name.isdecimal()]

    def names(self, role: str) -> tuple[str, ...]:
        given = getattr(self, role) or ()
        return (given,) if isinstance(given, str) else given


class GroupSettings(Settings):
    column: str
    values: tuple[str, ...] | None = Field(default=None, min_length=2)
    drop_others: bool = False


class DataSettings(Settings):
    source: str = Field(min_length=1)
    columns: Columns = Columns()
    header: Annotated[bool, Field(strict=True)] | None = None
    encoding: str | None = None
    quotes: Literal["auto", "doubled", "backslash", "bare"] = "auto"
    missing_values: Several[str] = MISSING_VALUES
    order: Literal["random", "rows"] = "random"
    where: dict[str, Annotated[Several[_Value], Field(min_length=1)]] = Field(default_factory=dict)
    time_format: str | None = None
    sheet: str | None = None
    list_values: Several[str] = ()
    items: str | None = None
    users: str | None = None
    friends: str | None = None
    providers: str | None = None
    categories: Several[str] = ()
    separator: Annotated[str, Field(min_length=1)] | None = None
    groups: GroupSettings | None = None
    merge_items_by: str | None = None
    min_rating: float | None = None
    min_watch: NonNegative | None = None
    anonymous: Several[str | None] = ()
    top_items: Count | None = None
    drop_top_items: Annotated[int, Field(ge=0, strict=True)] | None = None
    min_item_events: Count | None = None
    min_user_events: Count | None = None
    short_head_from: Share = 0.6
    long_tail_below: Share = 0.2

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError:
            raise mistake(f"unknown encoding '{encoding}'.") from None

    @model_validator(mode="after")
    def _cuts_in_order(self) -> Self:
        if self.long_tail_below > self.short_head_from:
            raise mistake("cannot be above data.short_head_from.", "long_tail_below")
        return self
