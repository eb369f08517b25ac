"""Loading a Dataset from a scenario's `data` settings, one step after another."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from simrec.core.errors import InputError
from simrec.core.streams import DEFAULT_SEED
from simrec.data import clusters
from simrec.data.dataset import Dataset
from simrec.data.events import Events
from simrec.data.features import Features, encode_columns, holds_labels
from simrec.data.groups import groups_in, share_groups_in
from simrec.data.ids import distinct_ids, index_ids
from simrec.data.io import tables
from simrec.data.io.cells import cell_text
from simrec.data.io.friends import read_friends
from simrec.data.io.layouts import SPLIT_PARTS
from simrec.data.io.tags import with_bars
from simrec.data.io.typed import File
from simrec.data.load_report import LoadReport
from simrec.data.merging import merge_items
from simrec.data.prepare import prepare
from simrec.data.segments import declared_segments, segments_by_activity, segments_in
from simrec.data.settings import DataSettings
from simrec.data.sources.reading import SYNTHETIC, Frames, file_or_frame, read_source
from simrec.data.split import Split, as_given, leave_one_out
from simrec.data.times import Period, as_seconds
from simrec.data.titles import known_titles, labels
from simrec.data.upcoming import upcoming_of, upcoming_rows
from simrec.data.users import index_users, note_outsized
from simrec.data.windows import WINDOWS, availability_of, with_windows

_MANY_TIES = 0.1


def load_dataset(
    settings: DataSettings,
    keep_repeats: bool | Literal["auto"] = False,
    split_rule: Callable[[Events], Split] = leave_one_out,
    user_features: Sequence[str] = (),
    item_features: Sequence[str] = (),
    frames: Frames | None = None,
    seed: int = DEFAULT_SEED,
    further_items: Sequence[Any] = (),
    needs_validation: bool = True,
) -> Dataset:
    """Read a log and its tables, and filter, order, split and cluster it.

    Args:
        settings: Where the log is, and how to read and filter it.
        keep_repeats: Whether to keep a user's later events with the same item. `auto` keeps them if there are many.
        split_rule: How to split the events, unless the source is a given split.
        user_features: The columns of the user table to encode for models.
        item_features: The columns of the item table to encode for models.
        frames: The data frames that stand in for files.
        seed: Decides the order of events with the same time.
        further_items: The ids of items that belong to the catalogue even if they have no event.
        needs_validation: Whether a given split without validation events has to spare some training events.

    Raises:
        InputError: If the data cannot be read, or could be read in more than one way.
    """
    load_report = LoadReport()
    frames = frames or {}
    source = read_source(settings, frames, load_report)
    rows = source.rows
    note_outsized(rows["user"], load_report)
    item_table = None
    if item_file := _table_file(settings.items, "items", frames) or source.item_table:
        item_table = _read_table(item_file, "item", item_features, rows, settings, load_report)
    user_table = None
    segment_columns = declared_segments(settings.segments)
    if user_features or segment_columns:
        user_file = _table_file(settings.users, "users", frames) or source.user_table
        user_table = _read_table(user_file, "user", user_features, rows, settings, load_report) if user_file else None
    del source  # so that the unfiltered rows are freed

    rows, item_table, titles = _settle_items(rows, item_table, settings, load_report)
    rows = _ordered_and_filtered(rows, settings, load_report, keep_repeats, seed)

    users, user_ids, anonymous = index_users(rows["user"])
    items, item_ids = index_ids(rows["item"], [cell_text(item) for item in further_items])
    times, dated = as_seconds(rows["time"]) if "time" in rows else (np.arange(len(rows), dtype=float), False)
    availability = availability_of(item_table, pd.Index(item_ids), dated)
    events = Events(users, items, len(user_ids), len(item_ids), times, availability, anonymous)
    split = _given_split(events, rows, needs_validation, load_report) if "part" in rows else split_rule(events)
    if "time" in rows and settings.order == "random":
        _note_ties(split, load_report)

    item_clusters = clusters.cluster_items(split.train.item_counts())
    user_clusters = clusters.cluster_users(
        split.train, item_clusters[split.train.items], settings.short_head_from, settings.long_tail_below
    )
    period = Period.of(times, dated)
    announced = pd.DataFrame()
    if item_table is not None:
        announced = upcoming_rows(item_table, item_ids, period)
        item_table = tables.match(item_table.drop(announced.index), "item", item_ids, load_report)
    if len(announced):
        load_report.notes.append(f"{len(announced):,} item(s) of the item table are announced for after the log's end.")
    if user_table is not None:
        user_table = tables.match(user_table, "user", user_ids[: anonymous.start], load_report).reindex(user_ids)
    groups = clusters.groups_from_clusters(item_clusters)
    if settings.groups:
        groups = groups_in(item_table, settings.groups[0], least=2)
    share_groups = share_groups_in(item_table, settings.groups, events.item_counts(), load_report)
    segments = segments_by_activity(events)
    for column in segment_columns:
        segments |= segments_in(user_table, column, load_report)
    features = Features(
        encode_columns(user_table, "user", user_features, settings.categories, load_report),
        encode_columns(item_table, "item", item_features, settings.categories, load_report),
        tuple(item_ids),
    )
    providers = _providers(item_table, settings.providers, load_report) if settings.providers else None
    friends_file = _table_file(settings.friends, "friends", frames)
    friends = read_friends(friends_file, user_ids, settings, load_report) if friends_file else None
    return Dataset(
        events=events,
        split=split,
        user_ids=user_ids,
        item_ids=item_ids,
        titles=labels(titles, item_ids),
        item_clusters=item_clusters,
        user_clusters=user_clusters,
        groups=groups,
        share_groups=share_groups,
        segments=segments,
        features=features,
        synthetic=settings.source in SYNTHETIC,
        load_report=load_report,
        period=period,
        timed="time" in rows,
        list_share=_list_share(rows["from_list"], load_report) if "from_list" in rows else None,
        providers=providers,
        friends=friends,
        upcoming=upcoming_of(announced, groups, share_groups, providers, settings),
    )


def _table_file(path: str | None, key: str, frames: Frames) -> File | None:
    return file_or_frame(path, key, frames) if path else None


def _read_table(
    file: File,
    role: tables.Role,
    features: Sequence[str],
    rows: pd.DataFrame,
    settings: DataSettings,
    load_report: LoadReport,
) -> pd.DataFrame:
    """Read the item or the user table, with its ids spelled as in the log's `rows`."""
    table = tables.spelled_as_in_log(tables.read_table(file, role, settings, load_report), rows[role])
    try:
        return _with_labels_apart(table, role, features, settings, load_report)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _settle_items(
    rows: pd.DataFrame, item_table: pd.DataFrame | None, settings: DataSettings, load_report: LoadReport
) -> tuple[pd.DataFrame, pd.DataFrame | None, pd.Series]:
    """Merge episodes into programmes, and drop the events that the item table rules out.

    Returns:
        The log's rows, the item table, and the known titles by item id.
    """
    titles = known_titles(rows, item_table, settings.columns)
    rows = rows.drop(columns="title", errors="ignore")
    if item_table is not None:
        load_report.item_columns = list(item_table.columns)
        item_table = with_windows(item_table, rows.get("time"), settings.time_format)
    if settings.merge_items_by:
        rows, item_table = merge_items(rows, item_table, settings.merge_items_by, load_report)
        merged_episodes = rows.loc[rows["episode"] != rows["item"], "episode"].unique()
        titles = titles.drop(merged_episodes, errors="ignore")
    rows = _while_available(rows, item_table, load_report)
    for column in [each for each in settings.groups if each.drop_others]:
        ids = distinct_ids(rows["item"])
        logged_table = None if item_table is None else item_table.reindex(ids)
        is_in_a_group = groups_in(logged_table, column).members.any(axis=1)
        rows = load_report.keep(rows, rows["item"].isin(ids[is_in_a_group]), "in_no_group")
    return rows, item_table, titles


def _providers(item_table: pd.DataFrame | None, column: str, load_report: LoadReport) -> clusters.Providers:
    providers = clusters.Providers.from_labels(tables.column(item_table, "item", column, "data.providers"))
    if n_unnamed := int((providers.of_items < 0).sum()):
        load_report.notes.append(f"{n_unnamed:,} item(s) have no provider, and count for none.")
    return providers


def _while_available(rows: pd.DataFrame, item_table: pd.DataFrame | None, load_report: LoadReport) -> pd.DataFrame:
    """Drop the events from a time when their item was not available."""
    if item_table is None or WINDOWS not in item_table:
        return rows
    items, ids = pd.factorize(rows["item"])
    times, dated = as_seconds(rows["time"])
    availability = availability_of(item_table, ids.astype("str"), dated)
    if not availability:
        return rows
    return load_report.keep(rows, pd.Series(availability.holds(items, times), rows.index), "unavailable")


def _list_share(from_list: pd.Series, load_report: LoadReport) -> float | None:
    """Return the share of events that came from the recommendation list, among those that say."""
    if unknown := int(from_list.isna().sum()):
        load_report.notes.append(
            f"{unknown:,} event(s) do not say whether they came from the list, and count as neither."
        )
    return float(from_list.astype("float64").mean()) if unknown < len(from_list) else None


def _with_labels_apart(
    table: pd.DataFrame, role: tables.Role, features: Sequence[str], settings: DataSettings, load_report: LoadReport
) -> pd.DataFrame:
    """Put `|` between the labels in the columns of groups and of categorical features."""
    columns = {}
    for groups in settings.groups if role == "item" else ():
        cells = tables.column(table, role, groups.column, "data.groups.column")
        columns[cells.name] = with_bars(cells, settings.separator, load_report, groups.values or ())
    for name in features:
        cells = tables.column(table, role, name, f"{role}_features")
        if cells.name not in columns and holds_labels(cells, settings.categories):
            columns[cells.name] = with_bars(cells, settings.separator, load_report)
    return table.assign(**columns)


def _ordered_and_filtered(
    rows: pd.DataFrame, settings: DataSettings, load_report: LoadReport, keep_repeats: bool | Literal["auto"], seed: int
) -> pd.DataFrame:
    """Prepare the rows, and say how a log without times was ordered."""
    load_report.is_split = "part" in rows
    prepared = prepare(rows, settings, load_report, keep_repeats, seed)
    if load_report.is_split:
        if lost := set(rows["part"].unique()) - set(prepared["part"].unique()):
            raise InputError(
                f"Every event of the split's {SPLIT_PARTS[min(lost)]} file is in an earlier one, or filtered out."
            )
    elif "time" not in rows and settings.order == "rows":
        load_report.notes.append("The log has no time column, so its rows are taken to be oldest first.")
    elif "time" not in rows:
        load_report.notes.append(
            "The log has no time column, so the held-out events are drawn at random. "
            "If its rows are oldest first, set data.order to rows."
        )
    return prepared


def _given_split(events: Events, rows: pd.DataFrame, needs_validation: bool, load_report: LoadReport) -> Split:
    """Split the events as the column `part` of their rows says."""
    train, valid, test = (events[(rows["part"] == n).to_numpy()] for n in range(len(SPLIT_PARTS)))
    if needs_validation and not len(valid):
        load_report.notes.append(
            "The split has no validation file, so one training event of each user is for validation."
        )
    return as_given(train, valid, test, needs_validation)


def _note_ties(split: Split, load_report: LoadReport) -> None:
    """Say so if the times often leave open which event is a user's last."""
    users = np.intersect1d(split.valid.users, split.test.users)
    if load_report.is_split or not len(users):
        return
    share = np.mean(split.valid.first_times()[users] == split.test.first_times()[users])
    if share > _MANY_TIES:
        load_report.notes.append(
            f"For {share:.0%} of the tested users, the held-out events have the same time, so their order was drawn "
            "at random. If the rows are oldest first, set data.order to rows."
        )
