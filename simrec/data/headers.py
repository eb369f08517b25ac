"""Which column plays which role."""

import re
from collections.abc import Sequence

from simrec.base.errors import InputError, suggestion
from simrec.data.settings import Columns

ABSENT = "none"

_USUAL_NAMES = {
    "user": r"(user|viewer|customer|visitor|member|listener|reader|subscriber)(id)?|uid",
    "item": r"(item|movie|film|programme|program|product|content|video|track|song|book|article)(id)?|iid",
    "time": r"time|timestamp|date|datetime|ts|event(time|date)|(watched|viewed|played|rated)(at|on)",
    "rating": r"rating|stars",
}


def plain(header: str) -> str:
    """`User ID`, `userId` and `user_id:token` are one name."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", header.strip().casefold())


def called(given: str | None, header: Sequence[str]) -> list[str]:
    """The names in a header that a setting could mean."""
    exact = [name for name in header if name == given]
    return exact or [name for name in header if given and plain(name) == plain(given)]


def candidates(role: str, header: Sequence[str], columns: Columns) -> list[str]:
    """The names in a header that could play a role."""
    if given := getattr(columns, role):
        return called(given, header)
    taken = {plain(name) for name in columns.model_dump().values() if name}
    return [n for n in header if re.fullmatch(_USUAL_NAMES[role], plain(n)) and plain(n) not in taken]


def column_for(role: str, header: Sequence[str], columns: Columns, file: str) -> str | None:
    """The one column that plays a role, if there is one."""
    given = getattr(columns, role)
    if given == ABSENT:
        return None
    found = candidates(role, header, columns)
    if len(found) > 1:
        raise InputError(
            f"{file}: both '{found[0]}' and '{found[1]}' could be the {role} column. Name one in data.columns.{role}."
        )
    if given and not found:
        raise InputError(f"{file} has no column '{given}' (data.columns.{role}). {suggestion(given, header)}")
    return found[0] if found else None
