"""Reading, preparing, splitting and clustering interaction logs."""

from simrec.data.account import describe_dropped
from simrec.data.clusters import ITEM_CLUSTERS, USER_CLUSTERS, Groups, cluster_items, populations, top10_share
from simrec.data.dataset import Dataset, load_dataset
from simrec.data.events import Events
from simrec.data.features import Features
from simrec.data.logs import read_pairs
from simrec.data.settings import FRAME, DataSettings
from simrec.data.sources import BUILT_IN, SPLIT_PARTS, Frames
from simrec.data.split import Split, at_random, leave_one_out

__all__ = [
    "BUILT_IN",
    "FRAME",
    "ITEM_CLUSTERS",
    "SPLIT_PARTS",
    "USER_CLUSTERS",
    "DataSettings",
    "Dataset",
    "Events",
    "Features",
    "Frames",
    "Groups",
    "Split",
    "at_random",
    "cluster_items",
    "describe_dropped",
    "leave_one_out",
    "load_dataset",
    "populations",
    "read_pairs",
    "top10_share",
]
