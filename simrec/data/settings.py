"""The `data` part of a scenario."""

import codecs
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from simrec.base.settings import Count, NonNegative, Settings, Several, Share, mistake

FRAME = "(data frame)"
"""Stands in a scenario where Python gave a data frame in place of a file."""
NO_LOG = "(supplied audience)"
"""Stands in a scenario whose audience is a plug-in, and which therefore has no log."""
FILE_KEYS = ("source", "items", "users", "friends")
NOBODY = ""
"""The user of every anonymous row."""


class Columns(Settings):
    """Header names, for the roles that are not recognised. `none` says that the log lacks one."""

    user: str | None = None
    item: str | None = None
    time: str | tuple[str, str] | None = None
    rating: str | None = None
    duration: str | None = None
    title: str | None = None
    from_list: str | None = None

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
    encoding: str | None = None
    time_format: str | None = None
    sheet: str | None = None
    list_values: Several[str] = ()
    items: str | None = None
    users: str | None = None
    friends: str | None = None
    providers: str | None = None
    categories: Several[str] = ()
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
