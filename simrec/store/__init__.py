"""A run's results and checkpoints, and the folder that keeps them."""

from simrec.store.checkpoints import CheckpointStore
from simrec.store.files import LogTables, load_results
from simrec.store.folder import RunFolder
from simrec.store.results import FORMAT_VERSION, TABLES, Results, table
from simrec.store.verdicts import verdicts_of
from simrec.store.worlds import BASE_WORLD, Movement, Variation, WorldRecord

__all__ = [
    "BASE_WORLD",
    "FORMAT_VERSION",
    "TABLES",
    "CheckpointStore",
    "LogTables",
    "Movement",
    "Results",
    "RunFolder",
    "Variation",
    "WorldRecord",
    "load_results",
    "table",
    "verdicts_of",
]
