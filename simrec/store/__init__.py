"""A run's results and saved work, and the folder that keeps them."""

from simrec.store.files import Parts, load_results
from simrec.store.folder import RunFolder
from simrec.store.results import BASE_WORLD, COLUMNS, FORMAT_VERSION, Results, table
from simrec.store.verdicts import verdicts_of
from simrec.store.work import SavedWork

__all__ = [
    "BASE_WORLD", "COLUMNS", "FORMAT_VERSION", "Parts", "Results", "RunFolder", "SavedWork", "load_results", "table",
    "verdicts_of",
]  # fmt: skip
