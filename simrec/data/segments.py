"""Segments of viewers: those that the columns of the user table name, and light and heavy viewers."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from simrec.core.arrays import Bools
from simrec.core.errors import InputError
from simrec.data.events import Events
from simrec.data.features import amounts_in
from simrec.data.groups import members_of
from simrec.data.io import tables
from simrec.data.io.tags import tags
from simrec.data.load_report import LoadReport
from simrec.data.settings import SegmentSettings

BUILT_IN_SEGMENTS = ("new", "light", "heavy")
NEW_FOR_ROUNDS = 3
"""A newcomer is in the segment `new` for this many rounds."""
_MOST_SEGMENTS = 30  # of one column

Segments = dict[str, Bools]
"""By each segment's name, a mask of the users who are in it."""


def declared_segments(segments: Sequence[SegmentSettings]) -> list[SegmentSettings]:
    """Return the entries that name a column. A scenario may also name the built-in segments, which changes nothing."""
    return [each for each in segments if each.column not in BUILT_IN_SEGMENTS]


def segments_by_activity(events: Events) -> Segments:
    """Return the third of the signed-in users with the fewest events, and the third with the most.

    Users with equally many events stay together, so `light` can be more than a third, and `heavy` less.
    """
    counts = events.user_counts()
    is_signed_in = ~events.is_anonymous(np.arange(events.n_users))
    most_of_light, most_below_heavy = np.quantile(counts[is_signed_in], [1 / 3, 2 / 3], method="lower")
    return {"light": is_signed_in & (counts <= most_of_light), "heavy": is_signed_in & (counts > most_below_heavy)}


def segments_in(user_table: pd.DataFrame | None, settings: SegmentSettings, load_report: LoadReport) -> Segments:
    """Return the segments of one column, each named `COLUMN=VALUE`. The table has a row for each user of the log."""
    cells = tables.column(user_table, "user", settings.column, "data.segments")
    by_value = _between_cuts(cells, settings) if settings.cuts else _by_label(cells)
    if not any(members.any() for members in by_value.values()):
        raise InputError(
            f"data.segments: the column '{settings.column}' says nothing about the logged users. "
            "Do the log and the user table spell their ids alike?"
        )
    if n_empty := int(cells.isna().sum()):
        load_report.notes.append(f"{n_empty:,} user(s) have no '{settings.column}', and are in none of its segments.")
    return {f"{settings.column}={value}": members for value, members in by_value.items()}


def _by_label(cells: pd.Series) -> Segments:
    names = sorted(tags(cells).unique())
    if len(names) > _MOST_SEGMENTS:
        raise InputError(
            f"data.segments: the column '{cells.name}' has {len(names):,} values, and the limit is {_MOST_SEGMENTS}. "
            "If it holds numbers, say where its segments begin, as in {column: age, cuts: [25, 55]}."
        )
    return dict(zip(names, members_of(cells, names).T, strict=True))


def _between_cuts(cells: pd.Series, settings: SegmentSettings) -> Segments:
    numbers = amounts_in(cells, "data.segments", "leave out its cuts").to_numpy(float, na_value=np.nan)
    cuts = sorted(set(settings.cuts))
    segments = {f"under {cuts[0]:.10g}": numbers < cuts[0]}
    for low, high in pairwise(cuts):
        segments[f"{low:.10g} to under {high:.10g}"] = (low <= numbers) & (numbers < high)
    return segments | {f"{cuts[-1]:.10g} or more": numbers >= cuts[-1]}
