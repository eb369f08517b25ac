"""A run's results and saved work, and the folder that keeps them."""

from simrec.store.checkpoints import CheckpointStore
from simrec.store.files import Parts, load_results
from simrec.store.folder import RunFolder
from simrec.store.results import BASE_WORLD, COLUMNS, FORMAT_VERSION, Results, table
from simrec.store.verdicts import verdicts_of

__all__ = [
    "BASE_WORLD",
    "COLUMNS",
    "FORMAT_VERSION",
    "CheckpointStore",
    "Parts",
    "Results",
    "RunFolder",
    "load_results",
    "table",
    "verdicts_of",
]
