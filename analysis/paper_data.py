"""The papers' data sets, read as their authors read them: events with the same time keep the file's order."""

from simrec.data import DataSettings

ML_1M = DataSettings(source="ml-1m", order="rows", min_rating=4, min_item_events=6, min_user_events=6)
"""MovieLens 1M as Gómez Duran et al. filtered it."""

ALL_OF_ML_1M = DataSettings(source="ml-1m", order="rows")


def given_split(folder: str) -> DataSettings:
    """Return the settings of a given split whose items have a `group` column, as those of Zhu et al. have."""
    return DataSettings(source=folder, order="rows", groups={"column": "group"})
