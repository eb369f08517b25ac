"""A run's results, and the folder that keeps them."""

from simrec.store.folder import check_folder, default_folder, load_results, save_results
from simrec.store.results import BASE_WORLD, COLUMNS, FORMAT_VERSION, Results, table
from simrec.store.verdicts import verdicts_of

__all__ = [
    "BASE_WORLD",
    "COLUMNS",
    "FORMAT_VERSION",
    "Results",
    "check_folder",
    "default_folder",
    "load_results",
    "save_results",
    "table",
    "verdicts_of",
]
