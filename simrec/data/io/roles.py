"""Deciding which of a log's columns are read, and in which role."""

from dataclasses import dataclass

from simrec.core.errors import InputError, suggestion
from simrec.data.io import event_kinds, headers
from simrec.data.io.cells import Header
from simrec.data.io.header_row import is_counting
from simrec.data.settings import Columns, DataSettings

_SETTINGS_THAT_NEED = {"min_rating": "rating", "min_watch": "duration", "list_values": "from_list"}


@dataclass(frozen=True)
class Roles:
    """The columns of one log that matter."""

    read: dict[str, list[str]]
    """The column of each role, such as user or time, that the log has and the run needs. A time may have several."""
    where: dict[str, tuple[str | None, ...]]
    """The entries of `data.where`, under the header's own names."""
    event_kinds: list[str]
    """Columns that may name kinds of event."""
    labels: list[str]
    """Columns that may say whether a row was consumed."""
    counts: list[str]
    """Columns that may say how often it was."""
    may_hide_events: bool
    """Whether no setting says which rows are consumption, so that the unused columns need a look."""

    @property
    def taken(self) -> list[str]:
        """The columns that have a role."""
        return [name for names in self.read.values() for name in names]

    @property
    def needed(self) -> list[str]:
        """The columns that have to be read in full."""
        return [*self.taken, *self.where, *self.event_kinds, *self.labels, *self.counts]

    @property
    def numeric(self) -> list[str]:
        """The columns that hold times, numbers, or yes and no, and so no names."""
        measured = [name for role in ("time", "rating", "duration") for name in self.read.get(role, ())]
        return [*measured, *self.labels, *self.counts]


def roles_in(header: Header, settings: DataSettings, file: str, is_of_a_split: bool) -> Roles:
    """Decide which of a log's columns are read, and as what.

    A file of a given split may lack the column that a filter needs, as it has usually been filtered already.
    """
    columns = _by_name(settings, header, file)
    read = _columns_to_read(header, settings, columns, file, is_of_a_split)
    where = {
        _column_called(name, header, file): values
        for name, values in settings.where.items()
        if not is_of_a_split or headers.called(name, header)
    }
    settled = [*where, *(name for role, names in read.items() if role != "title" for name in names)]
    free = [name for name in header if name not in settled and header.count(name) == 1]

    def possible(role: str) -> list[str]:
        if columns.names(role):
            return [name for name in headers.columns_for(role, header, columns, file) if name in free]
        return headers.candidates(role, free, columns)

    is_chosen = any(_chooses_consumption(name, values, columns) for name, values in settings.where.items())
    labels = possible("label")
    if not columns.label and columns.rating != headers.ABSENT:
        labels += headers.candidates("rating", free, columns)
    if is_chosen and not columns.label:  # a play that was not liked is still a play
        labels = [name for name in labels if headers.is_about_clicks(name)]
    may_hide_events = not (is_chosen or columns.event or columns.label)
    return Roles(read, where, possible("event"), labels, possible("count"), may_hide_events)


def _chooses_consumption(name: str, values: tuple[str | None, ...], columns: Columns) -> bool:
    """Say whether an entry of `data.where` chooses clicks or kinds of event, rather than a device or a country."""
    if headers.is_about_clicks(name) or any(event_kinds.event_words(value or "") - {"search"} for value in values):
        return True
    return bool(headers.candidates("event", [name], columns)) and not event_kinds.has_vague_name(name)


def _numbers_are_names(settings: DataSettings, header: Header, file: str) -> bool:
    """Say whether a number in `data.columns` means the column of that name, where the header has one."""
    numbers = set(settings.columns.positions)
    if not numbers or not is_counting(header) or "0" in numbers:
        return True
    if not numbers <= set(header):
        return False
    if settings.header is None:
        raise InputError(
            f"{file} has columns called 0, 1 and so on, so the numbers in data.columns could be these names or "
            "positions counted from 1. Set data.header to true for names, or to false for positions."
        )
    return settings.header


def _by_name(settings: DataSettings, header: Header, file: str) -> Columns:
    """Return `data.columns` with each position replaced by the name that the header has there."""
    columns = settings.columns
    numbers_are_names = _numbers_are_names(settings, header, file)

    def name_at(given: str) -> str:
        if given not in columns.positions or (numbers_are_names and given in header):
            return given
        if not 1 <= int(given) <= len(header):
            raise InputError(f"{file} has the columns 1 to {len(header)}, and data.columns names column {given}.")
        return header[int(given) - 1]

    named = {role: [name_at(given) for given in columns.names(role)] for role in Columns.model_fields}
    return Columns.model_validate(
        {role: names if len(names) > 1 else names[0] for role, names in named.items() if names}
    )


def _column_called(name: str, header: Header, file: str) -> str:
    found = headers.called(name, header)
    if len(found) != 1:
        hint = "" if found else suggestion(name, header)
        raise InputError(f"data.where: {file} has {len(found) or 'no'} columns called '{name}'. {hint}".strip())
    return found[0]


def _columns_to_read(
    header: Header, settings: DataSettings, columns: Columns, file: str, is_of_a_split: bool
) -> dict[str, list[str]]:
    """Return the columns of each role that the log has and the run needs, and refuse a log that lacks one."""
    programmes = headers.called(settings.merge_items_by, header)
    if len(programmes) > 1:
        raise InputError(f"{file}: both '{programmes[0]}' and '{programmes[1]}' could be data.merge_items_by.")
    free = [name for name in header if name not in programmes]
    if not headers.candidates("item", free, columns):  # the programmes are the only items
        free = list(header)
    asked_for = {role: key for key, role in _SETTINGS_THAT_NEED.items() if getattr(settings, key) not in (None, ())}
    wanted = dict.fromkeys(["user", "item", "time", "from_list", *asked_for])
    read = {}
    for role in wanted:
        if names := headers.columns_for(role, free, columns, file):
            read[role] = names
    taken = [name for names in read.values() for name in names]
    if len(set(taken)) < len(taken):
        raise InputError("data.columns gives one column two roles.")
    for role in ("user", "item"):
        if role not in read:
            raise InputError(f"{file} has no {role} column. Name it in data.columns.{role}.")
    for role, key in asked_for.items():
        if role not in read and (role == "from_list" or not is_of_a_split):
            raise InputError(
                f"data.{key} is set, but {file} has no {role} column. "
                f"Name it in data.columns.{role}, or remove the setting."
            )
    # A title that the log lacks may be in the item table.
    titles = [name for name in headers.candidates("title", header, columns) if header.count(name) == 1]
    if titles:
        read["title"] = titles[:1]
    if programmes:
        read["programme"] = programmes
    return read
