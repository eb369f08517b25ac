"""Reading who knows whom from a table with a row for each pair of users."""

import re
from collections.abc import Sequence

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from simrec.core.errors import InputError
from simrec.data.io import headers, tables
from simrec.data.io.typed import File
from simrec.data.load_report import LoadReport
from simrec.data.settings import DataSettings


def read_friends(file: File, user_ids: list[str], settings: DataSettings, load_report: LoadReport) -> sparse.csr_array:
    """Return a matrix of shape (users, users) with 1 for each pair of friends.

    A friendship goes both ways, however often and in whichever order it is listed.
    """
    table = tables.read_headed(file, lambda header: len(_pair_columns(header, settings)) == 2, settings)
    if table is None:
        raise InputError(
            f"{file}: data.friends needs two columns, or among more a user column and one called 'friend'. They are "
            "separated by commas, semicolons, tabs or spaces."
        )
    load_report.note_odd_lines(file.name, table)
    names = _pair_columns(list(table.cells.columns), settings)
    cells = table.cells[names]
    if set(names) & set(user_ids):  # there is no header, and that was the first pair
        cells = pd.concat([pd.DataFrame([names], columns=names, dtype="str"), cells], ignore_index=True)
    ids = pd.Index(user_ids).str.normalize("NFC")
    index_of = pd.Series(np.arange(len(ids)), ids)[~ids.duplicated()]
    users = [cells[name].str.normalize("NFC").map(index_of) for name in names]
    pairs = pd.concat(users, axis=1).dropna().astype(int)
    graph = nx.Graph(pairs.to_numpy().tolist())
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    if not graph.number_of_edges():
        raise InputError(f"{file}: no row joins two users of the prepared log. Do the two spell their ids alike?")
    if n_unknown := len(cells) - len(pairs):
        load_report.notes.append(
            f"{file.name}: left out {n_unknown:,} row(s) with someone who is not in the prepared log."
        )
    return friendship_matrix(graph, len(user_ids))


def _pair_columns(header: Sequence[str], settings: DataSettings) -> list[str]:
    """Return the columns that may hold the two users of a pair. The header fits if there are just two."""
    named = [name for name in header if name]
    if len(named) == 2:
        return named
    others = [name for name in named if re.fullmatch("friend.*|target", headers.plain(name))]
    users = headers.candidates("user", [name for name in named if name not in others], settings.columns)
    if len(users) > 1:
        return []
    sources = users or headers.called("source", named)
    return sources[:1] + others


def friendship_matrix(graph: nx.Graph, n_users: int) -> sparse.csr_array:
    """Return a graph of friendships as a matrix of shape (users, users). Missing users are added to the graph."""
    graph.add_nodes_from(range(n_users))
    return nx.to_scipy_sparse_array(graph, range(n_users), np.float32, weight=None)
