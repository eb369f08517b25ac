"""What a run has found while it is still under way. It is shown, and never stored."""

from dataclasses import dataclass

import pandas as pd

PROVISIONAL_METRICS = ("consumption", "titles_80", "top10_share")
"""The metrics that it has besides the goal's."""


@dataclass(frozen=True)
class Provisional:
    """The effects in the audiences whose arms have all finished. An audience is one replicate of one world."""

    effects: pd.DataFrame
    """A row for each audience, arm and metric, with the baseline's `level` and the arm's `difference` from it."""
    n_finished: int
    n_audiences: int
