"""A log of items that were shown at random, which says what people take regardless of what they would come across."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simrec.core.arrays import Bools, Floats, Ints
from simrec.core.errors import InputError
from simrec.data.dataset import Dataset
from simrec.data.ids import parse_ids
from simrec.data.io import headers, tables
from simrec.data.io.typed import File
from simrec.data.io.values import NO, YES, CellError, as_numbers, refuse
from simrec.data.settings import Columns, DataSettings
from simrec.data.times import as_seconds, parse_times

_LEAST_KNOWN = 0.2  # of the rows; filters may drop many users and items from the log, but hardly more
_MOST_LOGGED = 0.8  # of the taken items
_RANKS = ("rank", "position", "slot")


@dataclass(frozen=True)
class RandomExposure:
    """Each array has an entry for each time that an item was shown. Users and items are the prepared log's indices."""

    users: Ints
    items: Ints
    taken: Bools
    ranks: Floats | None = None
    """The item's place in the list, from 1."""
    times: Floats | None = None
    """In seconds since 1970."""

    def __getitem__(self, rows: Ints | Bools) -> "RandomExposure":
        return replace(self, **{name: each[rows] for name, each in vars(self).items() if each is not None})

    @property
    def checksum(self) -> str:
        columns = [each for each in vars(self).values() if each is not None]
        return hashlib.sha256(np.array(columns, float).tobytes()).hexdigest()


def read_random_exposure(file: File, dataset: Dataset, settings: DataSettings) -> RandomExposure:
    """Read the rows that are about the prepared log's users and items, and leave a note on any others.

    Raises:
        InputError: If the table cannot be read, does not belong to the log, or is part of it.
    """
    where = f"evidence.random_exposure: {file}"
    rows = _read_rows(file, settings, where, with_times=dataset.period.dated)
    users = _indices(rows["user"], dataset.user_ids[: dataset.events.anonymous.start])
    items = _indices(rows["item"], dataset.item_ids)
    is_known = (users >= 0) & (items >= 0)
    if is_known.mean() < _LEAST_KNOWN:
        role, indices = min((("user", users), ("item", items)), key=lambda pair: (pair[1] >= 0).mean())
        raise InputError(
            f"{where}: {1 - is_known.mean():.0%} of its rows have an unknown id, such as the {role} "
            f"'{rows[role][indices < 0].iloc[0]}'. Its users and items must be spelled as in the prepared log."
        )
    optional = {name: rows[name].to_numpy() for name in ("ranks", "times") if name in rows}
    shown = RandomExposure(users, items, rows["taken"].to_numpy(), **optional)[is_known]
    if shown.taken.all() or not shown.taken.any():
        raise InputError(
            f"{where}: {'every' if shown.taken.all() else 'no'} item was taken. It needs a row for every item that was "
            "shown, with both those that were taken and those that were not."
        )

    is_logged = dataset.events.pairs()[shown.users, shown.items]
    if is_logged[shown.taken].mean() > _MOST_LOGGED > is_logged[~shown.taken].mean():
        raise InputError(
            f"{where}: {is_logged[shown.taken].mean():.0%} of what was taken is in the log too, so the agents would be "
            "tested on what they were fitted to. Take the events of the random exposure out of the log."
        )
    left_out = {"whose user or item is not in the prepared log": int((~is_known).sum())}
    if not dataset.load_report.keeps_repeats:
        left_out["whose user has the item in the log"] = int(is_logged.sum())
        shown = shown[~is_logged]
    dataset.load_report.notes += [
        f"{file.name}: left out {count:,} row(s) {why}." for why, count in left_out.items() if count
    ]
    # In a fixed order, the result does not depend on how the file was sorted.
    return shown[np.lexsort([each for each in vars(shown).values() if each is not None][::-1])]


def _read_rows(file: File, settings: DataSettings, where: str, with_times: bool) -> pd.DataFrame:
    """Return the parsed columns `user`, `item` and `taken`, and `ranks` and `times` if the table has them."""

    def named(role: str, header: Sequence[str]) -> list[str]:
        return headers.candidates(role, header, settings.columns) or headers.candidates(role, header, Columns())

    table = tables.read_headed(file, lambda header: all(named(role, header) for role in ("user", "item")), settings)
    if table is None:
        raise InputError(f"{where}: found no header with the columns user, item and taken.")
    header = list(table.cells.columns)
    found = {role: named(role, header) for role in ("user", "item")}
    found["taken"] = headers.called("taken", header) or [name for name in header if headers.is_about_clicks(name)]
    for role, names in found.items():
        if len(names) != 1:
            raise InputError(f"{where}: it needs one column called '{role}', and has {', '.join(header)}.")
    if table.short_lines or table.cells.empty:
        raise InputError(f"{where}: {'some lines have too few fields' if table.short_lines else 'it has no rows'}.")

    cells = table.cells.dropna(subset=[*found["user"], *found["item"]])
    try:
        rows = pd.DataFrame({role: parse_ids(cells[found[role][0]]) for role in ("user", "item")})
        rows["taken"] = _parse_taken(cells[found["taken"][0]])
        for name in [name for name in header if headers.plain(name) in _RANKS][:1]:
            rows["ranks"] = _parse_ranks(cells[name].fillna(""))
        for name in [name for name in named("time", header) if with_times and cells[name].notna().any()][:1]:
            rows["times"], are_dates = as_seconds(parse_times(cells[name].fillna(""), settings.time_format))
            if not are_dates:
                refuse(cells[name], "is not a date, although the log's times are.")
    except CellError as error:
        raise error.located(where, table) from None
    return rows


def _parse_taken(text: pd.Series) -> pd.Series:
    """Parse yes and no. Where no cell says no, the empty ones do."""
    words = text.fillna("").str.lower()
    is_no = words.isin(NO) if words.isin(NO).any() else words == ""
    refuse(text.fillna("")[~words.isin(YES) & ~is_no], "is neither yes nor no.")
    return ~is_no


def _parse_ranks(text: pd.Series) -> pd.Series:
    """Parse places in a list, which may be counted from 0 or from 1."""
    ranks = as_numbers(text)
    refuse(text[~((ranks >= 0) & (ranks % 1 == 0))], "is not a place in a list.")
    return ranks + (ranks.min() == 0)


def _indices(ids: pd.Series, known: list[str]) -> Ints:
    """Return the index of each id among the known ones, or -1. Accents may be saved in either way."""
    of_categories = (
        pd.Index(known, dtype="str").str.normalize("NFC").get_indexer(ids.cat.categories.str.normalize("NFC"))
    )
    return of_categories[ids.cat.codes]
