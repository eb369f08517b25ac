"""Reading the Netflix Prize's layout: a line `MOVIE:`, and then a line `user,rating,date` for each rating."""

import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simrec.core.errors import InputError
from simrec.data.io.cells import OpenTable, Table, listing
from simrec.data.io.text_file import TextFile

_MOVIE = r'"?\d+:"?[,;\t ]*'  # a spreadsheet pads the line to three fields
_RATING = r'^"?(?P<user>\d+)"? *[,;\t] *"?(?P<rating>\d(?:\.\d+)?)"? *[,;\t] *"?(?P<time>[^,;\t"]+)"?$'
_NOT_RATINGS = ("probe", "qualifying", "judging", "movie_titles", "readme")


def rating_files(folder: Path) -> list[Path]:
    """List a folder's files that may hold ratings.

    A download has either combined_data_N.txt or training_set/mv_N.txt, beside files that are not ratings.
    """
    found = (file for pattern in ("*.txt", "*.txt.gz") for file in folder.glob(pattern))
    files = sorted(file for file in found if not file.name.casefold().startswith((*_NOT_RATINGS, ".")))
    if not files and (folder / "training_set").is_dir():
        return rating_files(folder / "training_set")
    return files


def has_layout(file: TextFile) -> bool:
    """Say whether the text begins with a line `MOVIE:`."""
    return bool(re.match(rf"[\s,;]*{_MOVIE}\n", "\n".join(file.head)))


def open_ratings_by_movie(file: TextFile) -> OpenTable:
    """Open the ratings as a table in which each row has the movie above it as its item."""
    return OpenTable(("user", "rating", "time", "item"), lambda _: _parse(file))


def _parse(file: TextFile) -> Table:
    with file.open() as text:
        lines = pc.split_pattern(pa.array([text.read()], pa.large_string()), "\n").flatten()
    lines = pd.Series(pd.array(lines, dtype="str")).str.strip(" \t,;\x1a")
    lines = lines[lines != ""]
    is_movie = lines.str.fullmatch(_MOVIE)
    movies = lines[is_movie].str.strip('":').reindex(lines.index).ffill()[~is_movie]
    ratings = lines[~is_movie]
    fields = pc.extract_regex(pa.array(ratings), _RATING)
    faulty = ratings[fields.is_null().to_numpy(zero_copy_only=False)]
    if len(faulty):
        raise InputError(
            f"{file.path}, line {faulty.index[0] + 1}: {faulty.iloc[0][:60]!r} is neither 'MOVIE:' nor "
            "'user,rating,date', as the lines of a Netflix Prize file are."
        )
    cells = pa.Table.from_struct_array(fields).to_pandas().astype("str").set_axis(ratings.index).assign(item=movies)
    return Table(cells, cells.head(), lambda rows: listing("line", (row + 1 for row in rows)))
