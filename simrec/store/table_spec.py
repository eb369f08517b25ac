"""A result table describes itself, so that the writer, the loader and the manual need no list of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

_DTYPES = {"name": "str", "user text": "str", "integer": "Int64", "number": "float64"}


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["name", "user text", "integer", "number"]
    """A name is simrec's own or a scenario's. User text comes from the data, and a spreadsheet might run it."""
    meaning: str


@dataclass(frozen=True)
class TableSpec:
    """What a table holds, and its columns in the order of its CSV file."""

    description: str
    columns: Sequence[Column]

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    def frame(self, rows: Sequence[dict[str, Any]] | pd.DataFrame = ()) -> pd.DataFrame:
        """Return the rows with exactly this table's columns and types. A value that a row lacks is empty."""
        dtypes = {column.name: _DTYPES[column.kind] for column in self.columns}
        return pd.DataFrame(rows, columns=self.column_names).astype(dtypes)


def result_table(description: str, *columns: Column) -> Any:
    """Declare a field of `Results` as a table, which is stored as a CSV file of the field's name."""
    spec = TableSpec(description, columns)
    return field(default_factory=spec.frame, metadata={"spec": spec})
