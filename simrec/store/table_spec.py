"""A result table describes itself, so that the writer, the loader and the manual need no list of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

_DTYPES = {"name": "str", "user text": "str", "integer": "Int64", "number": "float64"}


@dataclass(frozen=True)
class Column:
    """One column of a result table."""

    name: str
    kind: Literal["name", "user text", "integer", "number"]
    """A name is simrec's own or a scenario's. User text comes from the data, and a spreadsheet might run it."""
    meaning: str
    holds_item: bool = False
    """Whether its values are item ids. A dynamic gives them as indices, which are then replaced by the ids."""
    in_every_folder: bool = True
    """False for a column that was added to a released table. It is empty in a folder that was written before."""


@dataclass(frozen=True)
class TableSpec:
    """What a table holds, and its columns in the order of its CSV file."""

    description: str
    columns: Sequence[Column]

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def item_columns(self) -> list[str]:
        return [column.name for column in self.columns if column.holds_item]

    @property
    def user_text(self) -> list[str]:
        return [column.name for column in self.columns if column.kind == "user text"]

    def frame(self, rows: Sequence[dict[str, Any]] | pd.DataFrame = ()) -> pd.DataFrame:
        """Return the rows with exactly this table's columns and types. A value that a row lacks is empty."""
        dtypes = {column.name: _DTYPES[column.kind] for column in self.columns}
        return pd.DataFrame(rows, columns=self.column_names).astype(dtypes)


def result_table(description: str, *columns: Column) -> Any:
    """Declare a field of `Results` as a table, which is stored as a CSV file of the field's name.

    The table is empty in a folder that was written before it was declared. If a dynamic fills it, the columns `world`,
    `arm` and `replicate` are filled for it. Without `world` it holds only the base world, and without `replicate` only
    the first replicate.
    """
    spec = TableSpec(description, columns)
    return field(default_factory=spec.frame, metadata={"spec": spec})
