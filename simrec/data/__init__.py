"""Reading, preparing, splitting and clustering interaction logs."""

from simrec.data.clusters import ITEM_CLUSTERS, USER_CLUSTERS, Groups, cluster_items, populations, top10_share
from simrec.data.dataset import Dataset, load_dataset
from simrec.data.events import Events
from simrec.data.features import Features
from simrec.data.settings import DataSettings
from simrec.data.sources import BUILT_IN
from simrec.data.split import Split, at_random, leave_one_out

__all__ = [
    "BUILT_IN",
    "ITEM_CLUSTERS",
    "USER_CLUSTERS",
    "DataSettings",
    "Dataset",
    "Events",
    "Features",
    "Groups",
    "Split",
    "at_random",
    "cluster_items",
    "leave_one_out",
    "load_dataset",
    "populations",
    "top10_share",
]
