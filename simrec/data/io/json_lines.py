"""Reading JSON that has an object for each row, either one on each line or all in one array."""

import re
from collections.abc import Sequence
from functools import partial

from simrec.core.errors import InputError
from simrec.data.io.cells import CHUNK_ROWS, Header, OpenTable, Table, collect, listing
from simrec.data.io.delimited import in_duckdb
from simrec.data.io.text_file import TextFile

_OBJECTS = "read_json_objects($path, format = 'auto')"


def is_json(file: TextFile) -> bool:
    """Say whether the text begins with a JSON object, or with an array of them."""
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', "\n".join(file.head)))


def refuse_python_dictionaries(file: TextFile) -> None:
    """Refuse text that only looks like JSON, as Amazon's older review files do."""
    if re.match(r"\[?\{u?'", file.first_line):
        raise InputError(
            f"{file.path} holds Python dictionaries, with single quotes, which are not JSON. Read each line with "
            "ast.literal_eval, and save the rows as JSON lines, CSV or Parquet."
        )


def open_json(file: TextFile) -> OpenTable:
    """Open JSON as a table. Its header has the keys of all objects, as a key without a value is often left out."""
    with in_duckdb(file, file.blocks()) as (database, path):
        query = f"SELECT DISTINCT unnest(json_keys(json)) FROM {_OBJECTS} ORDER BY 1"
        keys = [key for (key,) in database.execute(query, {"path": path}).fetchall()]
    return OpenTable(keys, partial(_read, file, keys))


def _read(file: TextFile, keys: Header, needed: Sequence[str]) -> Table:
    """Read the needed keys as text, so that DuckDB guesses no types."""
    pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in keys]
    columns = ", ".join(f"cells[{number}] AS c{number}" for number in range(1, len(keys) + 1))
    query = f"SELECT {columns} FROM (SELECT json_extract_string(json, $pointers) AS cells FROM {_OBJECTS})"
    with in_duckdb(file, file.blocks()) as (database, path):
        batches = database.sql(query, params={"path": path, "pointers": pointers}).to_arrow_reader(CHUNK_ROWS)
        cells, sample = collect((batch.to_pandas() for batch in batches), keys, needed)
    return Table(cells, sample, lambda rows: listing("object", (row + 1 for row in rows)))
