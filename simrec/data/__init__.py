"""Reading, preparing, splitting and clustering interaction logs."""

from simrec.data.account import describe_dropped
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
from simrec.data.events import Events
from simrec.data.features import Features
from simrec.data.friends import ties_of
from simrec.data.impressions import Impressions
from simrec.data.layouts import SPLIT_PARTS
from simrec.data.loading import load_dataset
from simrec.data.logs import read_pairs
from simrec.data.offer import Offer
from simrec.data.sampling import with_users
from simrec.data.settings import FILE_KEYS, FRAME, NO_LOG, Columns, DataSettings
from simrec.data.signs import Signs, read_signs
from simrec.data.sources import BUILT_IN, Frames
from simrec.data.split import Split, at_random, by_time, leave_one_out
from simrec.data.times import Period
from simrec.data.users import invented_ids

__all__ = [
    "BUILT_IN",
    "FILE_KEYS",
    "FRAME",
    "ITEM_CLUSTERS",
    "NO_LOG",
    "SPLIT_PARTS",
    "USER_CLUSTERS",
    "Columns",
    "DataSettings",
    "Dataset",
    "Events",
    "Features",
    "Frames",
    "Groups",
    "Impressions",
    "Offer",
    "Period",
    "Providers",
    "Signs",
    "Split",
    "at_random",
    "by_time",
    "cluster_items",
    "describe_dropped",
    "invented_ids",
    "leave_one_out",
    "load_dataset",
    "populations",
    "read_pairs",
    "read_signs",
    "ties_of",
    "top10_share",
    "with_users",
]
