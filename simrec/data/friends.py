"""Who knows whom, from a table with a row for each pair."""

import re

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from simrec.base.errors import InputError
from simrec.data import headers, tables
from simrec.data.account import Account
from simrec.data.settings import DataSettings
from simrec.data.typed import File


def read_friends(file: File, user_ids: list[str], settings: DataSettings, account: Account) -> sparse.csr_array:
    """Users x users. A tie goes both ways, however often and in whichever order it is listed."""
    cells, user = tables.read_cells(file, "user", settings, account)
    friend = [name for name in cells if name != user and re.fullmatch("friend_?(id)?", headers.plain(name))]
    if len(friend) != 1:
        raise InputError(f"{file}: beside '{user}', data.friends needs one column called 'friend'.")
    ends = [cells[user], cells[friend[0]]]
    ids = pd.Index(user_ids).str.normalize("NFC")
    places = pd.Series(np.arange(len(ids)), ids)[~ids.duplicated()]
    pairs = pd.concat([end.str.normalize("NFC").map(places) for end in ends], axis=1).dropna().astype(int)
    graph = nx.Graph(pairs.to_numpy().tolist())
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    if not graph.number_of_edges():
        raise InputError(f"{file}: no row joins two users of the prepared log. Do the two spell their ids alike?")
    if n_unknown := len(cells) - len(pairs):
        account.notes.append(f"{file.name}: left out {n_unknown:,} row(s) with someone who is not in the prepared log.")
    return ties_of(graph, len(user_ids))


def ties_of(graph: nx.Graph, n_users: int) -> sparse.csr_array:
    graph.add_nodes_from(range(n_users))
    return nx.to_scipy_sparse_array(graph, range(n_users), np.float32, weight=None)
