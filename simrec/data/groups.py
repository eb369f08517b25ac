"""The groups of items that the columns of the item table name."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from simrec.core.arrays import Bools, Ints
from simrec.core.errors import InputError, suggestion
from simrec.data.clusters import Groups
from simrec.data.io import tables
from simrec.data.io.tags import tags
from simrec.data.load_report import LoadReport
from simrec.data.settings import GroupSettings

_MOST_SHARES = 40  # of one column


def groups_in(item_table: pd.DataFrame | None, settings: GroupSettings, least: int = 1) -> Groups:
    """Return the groups of one column, in whose cells `|` separates several. There must be `least` of them."""
    labels = _labels(item_table, settings)
    present = sorted(tags(labels, spelled_as=settings.values or ()).unique())
    for name in settings.values or ():
        if name not in present:
            hint = suggestion(name, present)
            raise InputError(f"data.groups.values: no logged item is in the group '{name}'. {hint}")
    names = tuple(dict.fromkeys(settings.values or present))
    if len(names) < least:
        need = "a comparison needs two" if least > 1 else "it needs one"
        raise InputError(
            f"data.groups: the logged items fall into {len(names)} group(s) of the column '{labels.name}'; "
            f"{need}. Do the log and the item table spell their ids alike?"
        )
    return Groups(names, members_of(labels, names))


def members_of(labels: pd.Series, names: Sequence[str]) -> Bools:
    """Return cells x names: whether the cell holds that name, in any letter case."""
    found = tags(labels, spelled_as=names)
    columns = pd.Index(names).get_indexer(found)
    members = np.zeros((len(labels), len(names)), bool)
    members[found.index[columns >= 0], columns[columns >= 0]] = True
    return members


def share_groups_in(
    item_table: pd.DataFrame | None, columns: Sequence[GroupSettings], item_counts: Ints, load_report: LoadReport
) -> Groups:
    """Return the groups of all columns whose shares are measured. Each is named `COLUMN=VALUE`."""
    names: list[str] = []
    members = [np.zeros((len(item_counts), 0), bool)]
    for settings in columns:
        groups = groups_in(item_table, settings)
        kept = np.sort(np.argsort(-(item_counts @ groups.members), kind="stable")[:_MOST_SHARES])
        if len(kept) < len(groups.names):
            load_report.notes.append(
                f"Of the {len(groups.names):,} groups in the column '{settings.column}', only the {_MOST_SHARES} with "
                "the most events have their shares measured. To choose them, set its values in data.groups."
            )
        names += [f"{settings.column}={groups.names[index]}" for index in kept]
        members.append(groups.members[:, kept])
    return Groups(tuple(names), np.hstack(members))


def share_members_of(item_table: pd.DataFrame, columns: Sequence[GroupSettings], names: Sequence[str]) -> Bools:
    """Return rows x names: which items of another table are in the groups that `share_groups_in` named."""
    members = np.zeros((len(item_table), len(names)), bool)
    for settings in columns:
        prefix = f"{settings.column}="
        own = [index for index, name in enumerate(names) if name.startswith(prefix)]
        members[:, own] = members_of(_labels(item_table, settings), [names[each].removeprefix(prefix) for each in own])
    return members


def _labels(item_table: pd.DataFrame | None, settings: GroupSettings) -> pd.Series:
    return tables.column(item_table, "item", settings.column, "data.groups.column")
