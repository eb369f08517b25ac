"""Reading one log as rows of user, item, time and whatever else the run needs."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from simrec.core.errors import InputError
from simrec.data.ids import parse_ids, refuse_lists, spellings
from simrec.data.io import adjacency, event_kinds, headers, netflix, row_filters
from simrec.data.io.cells import OpenTable, Table
from simrec.data.io.delimited import Layout, open_delimited
from simrec.data.io.header_row import NoHeaderError, advice_on_naming, header_by_position, names_user_and_item
from simrec.data.io.opening import Wanted, open_table, with_empty_cells
from simrec.data.io.roles import Roles, roles_in
from simrec.data.io.text_file import TextFile
from simrec.data.io.typed import File, Frame
from simrec.data.io.unused_times import refuse_unused_times
from simrec.data.io.values import CellError, are_yes_or_no, parse_durations, parse_from_list, parse_ratings
from simrec.data.load_report import LoadReport
from simrec.data.settings import NOBODY, Columns, DataSettings
from simrec.data.times import joined_time, parse_times

NCF_SUFFIXES = (".train.rating", ".test.rating")
_MOVIELENS_COLUMNS = ("user", "item", "rating", "time")
_NEEDED_IN_EVERY_ROW = ("user", "item", "time", "rating", "duration")


def read_log(
    file: File,
    settings: DataSettings,
    load_report: LoadReport,
    parts: Sequence[Path] = (),
    split_part: str | None = None,
) -> pd.DataFrame:
    """Read the events of a file, a data frame or a folder.

    Args:
        file: The log.
        settings: How to read it.
        load_report: Is told what was left out, and which columns were taken.
        parts: The files to read from a folder; by default all.
        split_part: `train`, `valid` or `test` if the log belongs to a given split.

    Returns:
        The columns `user` and `item`; `time`, `title` and `from_list` if the log has them; and `rating`, `duration`
        and `programme` where the settings need them.
    """
    opened = _open(file, settings, parts, partial(_known_layout, split_part=split_part, load_report=load_report))
    roles = roles_in(opened.header, settings, str(file), is_of_a_split=split_part is not None)
    table = with_empty_cells(opened.read(roles.needed), settings.missing_values, roles.numeric)
    if table.cells.empty:
        raise InputError(f"{file} has a header but no complete rows.")
    load_report.note_odd_lines(file.name, table)
    load_report.dropped += Counter(too_few_fields=len(table.short_lines))
    _note_where_columns(opened, settings, file, load_report)

    others = table.sample.drop(columns=[*roles.taken, *roles.where])
    _check_from_list(roles, table, settings, load_report)
    load_report.columns |= {role: " + ".join(names) for role, names in roles.read.items()}
    cells = _without_repeated_headers(table.cells, roles, load_report)
    cells = row_filters.keep_where(cells, roles.where, settings.missing_values, load_report)
    cells = _complete_rows(cells, table, roles, settings, file, load_report)
    cells = _consumption(cells, roles, settings, str(file), load_report)
    if roles.may_hide_events:
        _refuse_hidden_events(opened, others, roles, str(file))
    load_report.sampled_items = table.sample[roles.read["item"][0]]
    load_report.others = others.loc[:, ~others.columns.isin(["", load_report.columns.get("label")])]

    try:
        refuse_lists(cells[roles.read["item"][0]], cells[roles.read["user"][0]])
        columns = {role: _reader(role, settings)(_text(cells, names)) for role, names in roles.read.items()}
    except CellError as error:
        raise error.located(str(file), table) from None
    if not settings.columns.time:
        refuse_unused_times(columns.get("time"), load_report.columns.get("time"), others, str(file))
    return pd.DataFrame(columns, copy=False)


def _note_where_columns(opened: OpenTable, settings: DataSettings, file: File, load_report: LoadReport) -> None:
    """Record which columns of `data.where` the file has. Only a file of a given split may lack one."""
    for name in settings.where:
        if headers.called(name, opened.header):
            load_report.where_found.add(name)
        else:
            load_report.note_unused(f"data.where had no effect on {file.name}, as it has no column '{name}'.")


def _refuse_hidden_events(opened: OpenTable, others: pd.DataFrame, roles: Roles, file: str) -> None:
    """Refuse a log in whose first rows an unused column holds kinds of event, whatever that column is called."""
    if any(headers.is_about_clicks(name) and row_filters.is_yes_or_no(others[name]) for name in roles.labels):
        return  # the clicks say which rows are consumption
    for name, column in others.items():
        if name not in roles.event_kinds and event_kinds.holds_actions(column, is_label=name in roles.labels):
            whole_column = opened.read([name]).cells.iloc[:, 0]
            event_kinds.refuse_mixed_events(whole_column, file)


def read_pairs(
    name: str, rows: pd.DataFrame, columns: Columns, has_header: bool | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the user and the item of every row of a data frame, and the first rows of its other columns.

    Args:
        name: What to call the rows in a message, in the plural.
        rows: The data frame, of which no row may lack a user or an item.
        columns: The scenario's `data.columns`, which apply as far as the data frame has them.
        has_header: The scenario's `data.header`.
    """
    header = [str(each) for each in (*rows.index.names, *rows.columns)]
    named = {role: getattr(columns, role) for role in ("user", "item") if headers.candidates(role, header, columns)}
    ids_only = Columns(**named, **dict.fromkeys(("time", "event", "label", "count"), headers.ABSENT))
    load_report = LoadReport()
    settings = DataSettings(source=name, columns=ids_only, header=has_header, missing_values=())
    pairs = read_log(Frame(name, rows), settings, load_report)
    if len(pairs) < len(rows):
        raise InputError(f"{name} have {len(rows) - len(pairs):,} row(s) without a user or an item.")
    return pairs[["user", "item"]], load_report.others


def _open(
    file: File, settings: DataSettings, parts: Sequence[Path], known_layout: Callable[[TextFile], OpenTable | None]
) -> OpenTable:
    """Open a log by the positions or by the names of its columns, and explain it if there is no header."""
    columns = settings.columns
    if columns.user in columns.positions and columns.item in columns.positions:
        wanted = Wanted(bool, find_header=partial(header_by_position, settings=settings), sheet=settings.sheet)
    else:
        wanted = Wanted(partial(names_user_and_item, columns=columns), known_layout, sheet=settings.sheet)
    try:
        return open_table(file, wanted, settings, parts)
    except NoHeaderError as error:
        advice = advice_on_naming(error, columns)
        if error.file is not file:
            advice += f" The files in {file} were taken for the parts of one log. If they are not, name the log's file."
        raise InputError(advice) from None


def _known_layout(text: TextFile, split_part: str | None, load_report: LoadReport) -> OpenTable | None:
    """Open text that needs no header, as it has the layout of a public data set. Otherwise return None."""
    if netflix.has_layout(text):
        return netflix.open_ratings_by_movie(text)
    if re.fullmatch(r"[^:]+::[^:]+::[\d.]+::\d+", text.first_line):
        return open_delimited(text, Layout("::", _MOVIELENS_COLUMNS))
    is_named_so = text.path.name == "u.data" or text.path.name.endswith(NCF_SUFFIXES)
    if is_named_so and re.search(r"\t[\d.]+(\t|$)", text.first_line):
        return open_delimited(text, Layout("\t", _MOVIELENS_COLUMNS))
    # A test file of `user item rating` has one line for each user too, so the training file decides.
    may_be_equally_long = split_part == "train" or load_report.has_item_lists
    if not adjacency.has_layout(text, split_part is not None, may_be_equally_long):
        return None
    load_report.has_item_lists |= adjacency.has_several_items(text)
    return adjacency.open_adjacency(text)


def _check_from_list(roles: Roles, table: Table, settings: DataSettings, load_report: LoadReport) -> None:
    """Give up a `from_list` column that nobody asked for, if its values cannot be understood."""
    is_unasked = "from_list" in roles.read and not (settings.columns.from_list or settings.list_values)
    if is_unasked and not are_yes_or_no(table.cells[roles.read["from_list"][0]]):
        load_report.notes.append(
            f"The column '{roles.read.pop('from_list')[0]}' is not used, as it holds more than yes and no. "
            "Name the values that mean the recommendation list in data.list_values."
        )


def _without_repeated_headers(cells: pd.DataFrame, roles: Roles, load_report: LoadReport) -> pd.DataFrame:
    """Drop the rows that repeat the header, as files that were joined end to end have them."""
    user = roles.read["user"][0]
    item = roles.read["item"][0]
    if user.isdigit():  # a position
        return cells
    return load_report.keep(cells, (cells[user] != user) | (cells[item] != item), "repeated_header")


def _consumption(
    cells: pd.DataFrame, roles: Roles, settings: DataSettings, file: str, load_report: LoadReport
) -> pd.DataFrame:
    """Keep the rows that say that someone consumed something."""
    for name in roles.event_kinds:
        event_kinds.refuse_mixed_events(cells[name], file)
    if settings.columns.label and roles.labels:
        row_filters.require_yes_or_no(cells[roles.labels[0]], file)
    cells = row_filters.drop_negatives(cells, roles.labels, file, load_report)
    for name in roles.counts[:1]:
        cells = row_filters.drop_zero_counts(cells, name, load_report)
    return cells


def _complete_rows(
    cells: pd.DataFrame, table: Table, roles: Roles, settings: DataSettings, file: File, load_report: LoadReport
) -> pd.DataFrame:
    """Mark the anonymous rows, and drop those that lack something that is needed."""
    if settings.anonymous:
        users = cells[roles.read["user"][0]]
        names = spellings([name for name in settings.anonymous if name])
        is_anonymous = users.isna() | users.isin(names)
        cells = cells.assign(**{str(users.name): users.mask(is_anonymous, NOBODY)})
    for role in _NEEDED_IN_EVERY_ROW:
        if role not in roles.read:
            continue
        missing = cells[roles.read[role]].isna().any(axis=1)
        if missing.all():
            raise InputError(f"{file}: the {role} column, '{load_report.columns[role]}', is empty.")
        load_report.note_rows_without(file.name, table, role, cells.index[missing])
        cells = load_report.keep(cells, ~missing, f"no_{role}")
    return cells


def _reader(role: str, settings: DataSettings) -> Callable[[pd.Series], pd.Series]:
    """Return the function that parses the text of a role's column."""
    readers: dict[str, Callable[[pd.Series], pd.Series]] = {
        "user": parse_ids,
        "item": parse_ids,
        "time": partial(parse_times, time_format=settings.time_format),
        "rating": parse_ratings,
        "duration": parse_durations,
        "from_list": partial(parse_from_list, list_values=settings.list_values),
    }
    return readers.get(role, pd.Series)


def _text(cells: pd.DataFrame, names: list[str]) -> pd.Series:
    """Return the text of a role's column, or of the several columns that make up a time."""
    if len(names) == 1:
        return cells[names[0]]
    return joined_time([cells[name] for name in names]).rename(" + ".join(names))
