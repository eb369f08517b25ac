"""The offline metrics of lists that another system made."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simrec.api.inputs import Data, read_data_settings
from simrec.core.arrays import NO_ITEM, Ints
from simrec.core.errors import InputError
from simrec.core.streams import DEFAULT_SEED
from simrec.data import SPLIT_PARTS, Columns, describe_dropped, load_dataset, read_pairs
from simrec.experiment.offline import OfflineStudy
from simrec.ranking import LEAST_TESTED_USERS, Candidates, hits

_OF_A_POLICY = ("list_similarity", "fallback_share")  # these say nothing about lists alone


def split(data: Data, *, seed: int = DEFAULT_SEED, **settings: Any) -> dict[str, pd.DataFrame]:
    """A log's `train`, `valid` and `test` events as a run takes them, with the columns `user` and `item`.

    Args:
        data: A built-in name, a file or folder, or a data frame.
        seed: As in a scenario. It puts events with the same time in order.
        settings: Keys of a scenario's `data`, such as `min_rating=4`.
    """
    scenario, frames = read_data_settings(data, settings)
    dataset = load_dataset(scenario.data, "auto", frames=frames, seed=seed)
    dataset.require_holdout()
    users, items = pd.Index(dataset.user_ids), pd.Index(dataset.item_ids)
    parts = {name: getattr(dataset.split, name).signed_in() for name in SPLIT_PARTS}
    return {name: pd.DataFrame({"user": users[e.users], "item": items[e.items]}) for name, e in parts.items()}


def evaluate(
    lists: pd.DataFrame,
    split: Mapping[str, pd.DataFrame],
    k: int = 10,
    *,
    catalogue: Sequence[Any] = (),
    **settings: Any,
) -> pd.DataFrame:
    """Every offline metric, for all users and each cluster, as rows of `k, users, metric, value`.

    Args:
        lists: A row for each user and listed item. `rank` gives the order, or else `score`, or else the rows do.
        split: The events under `train` and `test`, and optionally `valid`, as `simrec.split` returns them.
        k: Longer lists are cut to this length.
        catalogue: Ids of further items, beside those that have an event.
        settings: Keys of a scenario's `data`, such as `items=table, groups={"column": "genre"}`.
    """
    if not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f"k should be a whole number of 1 or more; found {k!r}.")
    scenario, frames = read_data_settings(split, settings)
    dataset = load_dataset(
        scenario.data,
        "auto",
        frames=frames,
        further_items=[catalogue] if isinstance(catalogue, str) else catalogue,
        needs_validation=False,
    )
    for reason, count in dataset.load_report.dropped.items():
        warnings.warn(f"The split: {describe_dropped(reason, count)}", stacklevel=2)
    for note in dataset.load_report.unused_settings:
        warnings.warn(note, stacklevel=2)

    pairs = _pairs(lists, scenario.data.columns)
    users, items = _indices(pairs["user"], dataset.user_ids), _indices(pairs["item"], dataset.item_ids)
    order = np.lexsort((items, pairs["order"]))  # ties go to the lower item, as in a run
    users, items = users[order], items[order]
    listed_users = np.union1d(users, dataset.split.test.users)
    if without := len(listed_users) - len(np.unique(users)):
        warnings.warn(f"{without:,} user(s) with a test item have no list, and count as misses.", stacklevel=2)
    slots = pd.Series(users).groupby(users).cumcount().to_numpy()
    grid = np.full((len(listed_users), k), NO_ITEM, np.int32)
    grid[np.searchsorted(listed_users, users[slots < k]), slots[slots < k]] = items[slots < k]

    train = dataset.split.train
    lists_watched = hits(grid, train.pairs()[listed_users]).any()
    unseen = Candidates.unconsumed(train[:0] if lists_watched else train).at(dataset.split.test.first_times())[
        listed_users
    ]
    if (n_tested := len(np.unique(dataset.split.test.users))) < LEAST_TESTED_USERS:
        warnings.warn(f"Only {n_tested} user(s) have a test item, too few to judge by.", stacklevel=2)
    if ((grid != NO_ITEM).sum(axis=1) >= unseen.sizes()).all():
        warnings.warn("Every list is the whole catalogue.", stacklevel=2)
    events = replace(dataset.split, listed_users=listed_users)
    study = replace(OfflineStudy.of(dataset, 1), split=events)
    judged = study.measure(grid, unseen, falls_back=np.zeros(len(grid), bool))
    rows = [(k, name, metric, value) for name, values in judged for metric, value in values.items()]
    table = pd.DataFrame(rows, columns=["k", "users", "metric", "value"])
    return table[~table["metric"].isin(_OF_A_POLICY)].reset_index(drop=True)


def _pairs(lists: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Users, items, and an `order` in which less is better."""
    if not isinstance(lists, pd.DataFrame):
        raise InputError(f"The lists should be a pandas DataFrame; found {type(lists).__name__}.")
    pairs, others = read_pairs("The lists", lists, columns)
    if len(twice := pairs[pairs.duplicated()]):
        raise InputError(f"The list of user '{twice['user'].iloc[0]}' holds item '{twice['item'].iloc[0]}' twice.")
    names = {str(name).strip().lower(): name for name in (*lists.index.names, *lists.columns)}
    if not (order := next((name for name in ("rank", "score") if name in names), None)):
        if numeric := [name for name, cells in others.items() if pd.to_numeric(cells, errors="coerce").notna().all()]:
            raise InputError(f"If the lists' column '{numeric[0]}' orders them, call it rank or score; else drop it.")
        return pairs.assign(order=np.arange(len(pairs)))
    given = lists[names[order]] if names[order] in lists else lists.index.get_level_values(names[order])
    numbers = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
    if np.isnan(numbers).any():
        raise InputError(f"The lists' column '{names[order]}' holds something other than numbers.")
    return pairs.assign(order=numbers if order == "rank" else -numbers)


def _indices(ids: pd.Series, known: list[str]) -> Ints:
    indices = pd.Index(known).get_indexer(ids)
    if len(unknown := ids[indices < 0].unique()):
        advice = "Name items without events in catalogue." if ids.name == "item" else "Leave out such users."
        raise InputError(
            f"{len(unknown):,} {ids.name}(s) of the lists, such as '{unknown[0]}', are not in the split, whose ids "
            f"are like '{known[0]}'. Are they spelled alike? {advice}"
        )
    return indices
