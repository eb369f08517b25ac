"""This package reads an interaction log, and prepares, splits and clusters it. Start at `load_dataset`."""

from simrec.data.availability import Availability
from simrec.data.clusters import (
    ITEM_CLUSTERS,
    USER_CLUSTERS,
    Groups,
    Providers,
    cluster_items,
    populations,
    top10_share,
)
from simrec.data.dataset import Dataset
from simrec.data.diagnostics import Diagnostics, diagnose
from simrec.data.events import Events
from simrec.data.features import Features
from simrec.data.impressions import Impressions
from simrec.data.io.friends import friendship_matrix
from simrec.data.io.layouts import SPLIT_PARTS
from simrec.data.io.logs import read_pairs
from simrec.data.load_report import describe_dropped
from simrec.data.loading import load_dataset
from simrec.data.sampling import with_users
from simrec.data.segments import BUILT_IN_SEGMENTS, NEW_FOR_ROUNDS, Segments
from simrec.data.settings import FILE_KEYS, FRAME, NO_LOG, Columns, DataSettings
from simrec.data.sources.reading import BUILT_IN, Frames
from simrec.data.split import Split, at_random, by_time, leave_one_out
from simrec.data.times import Period
from simrec.data.users import invented_ids

__all__ = [
    "BUILT_IN",
    "BUILT_IN_SEGMENTS",
    "FILE_KEYS",
    "FRAME",
    "ITEM_CLUSTERS",
    "NEW_FOR_ROUNDS",
    "NO_LOG",
    "SPLIT_PARTS",
    "USER_CLUSTERS",
    "Availability",
    "Columns",
    "DataSettings",
    "Dataset",
    "Diagnostics",
    "Events",
    "Features",
    "Frames",
    "Groups",
    "Impressions",
    "Period",
    "Providers",
    "Segments",
    "Split",
    "at_random",
    "by_time",
    "cluster_items",
    "describe_dropped",
    "diagnose",
    "friendship_matrix",
    "invented_ids",
    "leave_one_out",
    "load_dataset",
    "populations",
    "read_pairs",
    "top10_share",
    "with_users",
]
