"""The offline metrics of lists that another system made."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simrec.api.inputs import Data, read_data_settings
from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.core.errors import InputError
from simrec.core.streams import DEFAULT_SEED
from simrec.data import SPLIT_PARTS, Dataset, DataSettings, describe_dropped, load_dataset, read_pairs
from simrec.experiment.offline import OfflineStudy
from simrec.ranking import LEAST_TESTED_USERS, Candidates, hits

_POLICY_METRICS = ("list_similarity", "fallback_share")  # these cannot be told from lists alone


def split(data: Data, *, seed: int = DEFAULT_SEED, **settings: Any) -> dict[str, pd.DataFrame]:
    """Prepare a log and split it as a run does by default, so that another system can train on the same events.

    Args:
        data: The log, as a built-in name, a file or folder, or a data frame.
        seed: As in a scenario. It puts events with the same time in order.
        **settings: Keys of a scenario's `data`, such as `min_rating=4`.

    Returns:
        The events under `train`, `valid` and `test`. Each is a data frame with the log's ids, as text, in the columns
        `user` and `item`. Anonymous events are left out.

    Raises:
        InputError: If a setting has a mistake, if the log cannot be read, or if it has too few events to hold any out.
    """
    scenario, frames = read_data_settings(data, settings)
    dataset = load_dataset(scenario.data, "auto", frames=frames, seed=seed)
    dataset.require_holdout()
    user_ids = pd.Index(dataset.user_ids)
    item_ids = pd.Index(dataset.item_ids)
    tables = {}
    for name in SPLIT_PARTS:
        events = getattr(dataset.split, name).signed_in()
        tables[name] = pd.DataFrame({"user": user_ids[events.users], "item": item_ids[events.items]})
    return tables


def evaluate(
    lists: pd.DataFrame,
    split: Mapping[str, pd.DataFrame],
    k: int = 10,
    *,
    catalogue: Sequence[Any] = (),
    **settings: Any,
) -> pd.DataFrame:
    """Measure lists that another system made, with the metrics of simrec's offline table.

    Args:
        lists: A row for each user and listed item. A column `rank` gives the order, or else `score`, or else the rows
            do.
        split: The events under `train` and `test`, and optionally `valid`, as `simrec.split` returns them.
        k: Longer lists are cut to this length.
        catalogue: The ids of further items, beside those that have an event.
        **settings: Keys of a scenario's `data`, such as `items=table, groups={"column": "genre"}`.

    Returns:
        A data frame with the columns `k`, `users`, `metric` and `value`. `users` is `all`, or a user cluster.

    Raises:
        InputError: If the split or a setting has a mistake, if a list holds an item twice, if the lists' order is
            unclear, or if they name a user or an item that is unknown.

    Warns:
        UserWarning: If rows of the split are dropped, if a setting is not used, if a user with a test item has no list,
            if too few users are tested, or if every list is the whole catalogue.
    """
    if not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f"k should be a whole number of 1 or more; found {k!r}.")
    scenario, frames = read_data_settings(split, settings)
    further_items = [catalogue] if isinstance(catalogue, str) else catalogue
    dataset = load_dataset(scenario.data, "auto", frames=frames, further_items=further_items, needs_validation=False)
    for reason, count in dataset.load_report.dropped.items():
        warnings.warn(f"The split: {describe_dropped(reason, count)}", stacklevel=2)
    for note in dataset.load_report.unused_settings:
        warnings.warn(note, stacklevel=2)

    users, items = _listed_in_order(_read_lists(lists, scenario.data), dataset)
    measured_users = np.union1d(users, dataset.split.test.users)
    table = _as_table(users, items, measured_users, k)
    candidates = _candidates(table, measured_users, dataset)
    n_without_list = len(measured_users) - len(np.unique(users))
    for caveat in _caveats(table, candidates, n_without_list, dataset):
        warnings.warn(caveat, stacklevel=2)

    study = replace(OfflineStudy.of(dataset, 1), split=replace(dataset.split, listed_users=measured_users))
    rows = []
    for cluster, values in study.measure(table, candidates, falls_back=np.zeros(len(table), bool)):
        rows += [(k, cluster, metric, value) for metric, value in values.items() if metric not in _POLICY_METRICS]
    return pd.DataFrame(rows, columns=["k", "users", "metric", "value"])


def _read_lists(lists: pd.DataFrame, settings: DataSettings) -> pd.DataFrame:
    """Return the lists with the columns `user`, `item` and `order`, in which a lower number comes first."""
    if not isinstance(lists, pd.DataFrame):
        raise InputError(f"The lists should be a pandas DataFrame; found {type(lists).__name__}.")
    pairs, other_columns = read_pairs("The lists", lists, settings.columns, settings.header)
    repeated = pairs[pairs.duplicated()]
    if len(repeated):
        first = repeated.iloc[0]
        raise InputError(f"The list of user '{first['user']}' holds item '{first['item']}' twice.")

    names = {str(name).strip().lower(): name for name in (*lists.index.names, *lists.columns)}
    if "rank" in names:
        return pairs.assign(order=_numbers(lists, names["rank"]))
    if "score" in names:
        return pairs.assign(order=-_numbers(lists, names["score"]))
    for name, cells in other_columns.items():
        if pd.to_numeric(cells, errors="coerce").notna().all():
            raise InputError(f"If the lists' column '{name}' orders them, call it rank or score; else drop it.")
    return pairs.assign(order=np.arange(len(pairs)))


def _numbers(lists: pd.DataFrame, name: Any) -> Floats:
    """Return the column, or the level of the index, that has this name, after checking that it holds numbers."""
    cells = lists[name] if name in lists else lists.index.get_level_values(name)
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    if np.isnan(numbers).any():
        raise InputError(f"The lists' column '{name}' holds something other than numbers.")
    return numbers


def _listed_in_order(pairs: pd.DataFrame, dataset: Dataset) -> tuple[Ints, Ints]:
    """Return the user index and the item index of every listed pair, with each user's best item first."""
    users = _indices(pairs["user"], dataset.user_ids)
    items = _indices(pairs["item"], dataset.item_ids)
    order = np.lexsort((items, pairs["order"]))  # ties go to the lower item, as in a run
    return users[order], items[order]


def _indices(ids: pd.Series, known: list[str]) -> Ints:
    """Return the position of each id among the known ones, or raise an error if any is unknown."""
    indices = pd.Index(known).get_indexer(ids)
    unknown = ids[indices < 0].unique()
    if len(unknown):
        advice = "Name items without events in catalogue." if ids.name == "item" else "Leave out such users."
        raise InputError(
            f"{len(unknown):,} {ids.name}(s) of the lists, such as '{unknown[0]}', are not in the split, whose ids "
            f"are like '{known[0]}'. Are they spelled alike? {advice}"
        )
    return indices


def _as_table(users: Ints, items: Ints, measured_users: Ints, k: int) -> Ints:
    """Return the first k items of each measured user, as users x k. Unused slots hold `NO_ITEM`."""
    slots = pd.Series(users).groupby(users).cumcount().to_numpy()
    fits = slots < k
    table = np.full((len(measured_users), k), NO_ITEM, np.int32)
    table[np.searchsorted(measured_users, users[fits]), slots[fits]] = items[fits]
    return table


def _candidates(table: Ints, users: Ints, dataset: Dataset) -> Candidates:
    """Return what each list could have held. Training items count as hidden, unless any list holds one."""
    train = dataset.split.train
    lists_training_items = hits(table, train.pairs()[users]).any()
    hidden = train[:0] if lists_training_items else train
    return Candidates.unconsumed(hidden).at(dataset.split.test.first_times())[users]


def _caveats(table: Ints, candidates: Candidates, n_without_list: int, dataset: Dataset) -> Iterator[str]:
    """Yield the reasons to doubt the metrics of these lists."""
    if n_without_list:
        yield f"{n_without_list:,} user(s) with a test item have no list, and count as misses."
    n_tested = len(np.unique(dataset.split.test.users))
    if n_tested < LEAST_TESTED_USERS:
        yield f"Only {n_tested} user(s) have a test item, too few to judge by."
    if ((table != NO_ITEM).sum(axis=1) >= candidates.sizes()).all():
        yield "Every list is the whole catalogue."
