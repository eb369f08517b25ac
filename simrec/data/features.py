"""Encoding columns of the user and item tables as the inputs of a factorization machine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import sparse

from simrec.core.arrays import Ints
from simrec.core.errors import InputError
from simrec.data.io import headers, tables
from simrec.data.io.tags import tags
from simrec.data.io.values import as_numbers, maybe_thousands
from simrec.data.load_report import LoadReport

# A number such as 1,200 counts as an amount, so that its column is refused and not silently read as categories.
_WITH_SEPARATORS = "[0-9]{1,3}([.,' \xa0\u202f][0-9]{3})+([.,][0-9]+)?"

Encoded = Mapping[str, sparse.csr_array]
"""A mapping from a column's name to a matrix with a row for each user or item."""


@dataclass(frozen=True)
class Features:
    """The encoded columns of the user table and of the item table, and the ids of the items."""

    users: Encoded = field(default_factory=dict)
    items: Encoded = field(default_factory=dict)
    item_ids: tuple[str, ...] = ()

    def of_users(self, rows: Ints) -> Features:
        """Return the features of an audience in which user n is like the log's user `rows[n]`."""
        return replace(self, users={name: matrix[rows] for name, matrix in self.users.items()})


def encode_columns(
    table: pd.DataFrame | None,
    role: tables.Role,
    names: Sequence[str],
    categories: Sequence[str],
    load_report: LoadReport,
) -> Encoded:
    """Encode the named columns. One of numbers gives one feature, and any other a feature for each category.

    Args:
        table: The user or item table, with a row for each user or item of the log.
        role: Which of the two it is.
        names: The columns to encode.
        categories: The columns whose numbers are codes, and not amounts.
        load_report: Is told how each column was read.
    """
    encoded = {}
    for name in names:
        cells = tables.column(table, role, name, f"{role}_features")
        if holds_labels(cells, categories):
            encoded[name] = _categories(cells)
            kind = f"{encoded[name].shape[1]:,} categories"
        else:
            encoded[name] = _ranks(amounts_in(cells, f"{role}_features", "list the column in data.categories"))
            kind = "a number"
        if not encoded[name].nnz:
            raise InputError(
                f"{role}_features: the column '{name}' says nothing about the logged {role}s. "
                f"Do the log and the {role} table spell their ids alike?"
            )
        load_report.notes.append(f"The {role} feature '{name}' was read as {kind}.")
    return encoded


def holds_labels(cells: pd.Series, categories: Sequence[str]) -> bool:
    """Say whether a column holds labels, and not amounts."""
    n_like_numbers = (as_numbers(cells).notna() | cells.str.fullmatch(_WITH_SEPARATORS)).sum()
    return bool(headers.called(str(cells.name), categories)) or 2 * n_like_numbers <= cells.count()


def amounts_in(cells: pd.Series, setting: str, way_out: str) -> pd.Series:
    """Return a column as numbers, and refuse any cell that is not clearly one. `way_out` makes them labels instead."""
    numbers = as_numbers(cells)
    words = cells[cells.notna() & numbers.isna()]
    if len(words):
        raise InputError(
            f"{setting}: the column '{cells.name}' holds numbers, but also '{words.iloc[0][:60]}'. Leave "
            f"unknown values empty and write no separators, or {way_out}."
        )
    doubtful = maybe_thousands(cells)
    if len(doubtful):
        raise InputError(
            f"{setting}: '{doubtful.iloc[0]}' in the column '{cells.name}' could hold a thousands separator or a "
            "decimal mark. Save its numbers without separators, and with decimal points."
        )
    return numbers


def _categories(cells: pd.Series) -> sparse.csr_array:
    """Return a feature for each category. A row's categories share a weight of 1, so that having many does not make its
    scores more extreme.
    """
    found = tags(cells)
    codes, names = pd.factorize(found, sort=True)
    present = sparse.csr_array((np.ones(len(codes), bool), (found.index, codes)), shape=(len(cells), len(names)))
    return sparse.csr_array(present / np.maximum(present.sum(axis=1), 1)[:, None], dtype=np.float32)


def _ranks(numbers: pd.Series) -> sparse.csr_array:
    """Return centred ranks with deviation 1, so that neither units nor outliers matter. An empty cell is average."""
    ranks = numbers.rank()
    standard = (ranks - ranks.mean()) / ranks.std(ddof=0)
    return sparse.csr_array(standard.fillna(0).to_numpy(np.float32)[:, None])
