"""Numbering the users, including the anonymous visitors who stand for nobody in particular."""

import math

import numpy as np
import pandas as pd

from simrec.core.arrays import Ints
from simrec.core.errors import InputError
from simrec.data.ids import index_ids
from simrec.data.load_report import LoadReport
from simrec.data.settings import NOBODY

_PLACEHOLDERS = r"(?i)0|-1|anon(ymous|imo)?|guest|unknown|null|none|n/?a|undefined"
_SUSPECTS = 5


def index_users(ids: pd.Series) -> tuple[Ints, list[str], range]:
    """Number the users, and share the anonymous rows out in turn among invented users.

    There are as many invented users as gives them the mean activity, so that anonymous visitors weigh the same among
    the agents as among the events.

    Returns:
        Each row's user index, each user's id, and the indices of the invented users.
    """
    is_anonymous = (ids == NOBODY).to_numpy()
    if is_anonymous.all():
        raise InputError("Every event is anonymous, so there is no audience to fit. Check data.anonymous.")
    n_anonymous_events = int(is_anonymous.sum())
    users = np.empty(len(ids), np.int32)
    users[~is_anonymous], names = index_ids(ids[~is_anonymous] if n_anonymous_events else ids)
    n_invented = math.ceil(n_anonymous_events * len(names) / (len(ids) - n_anonymous_events))
    anonymous = range(len(names), len(names) + n_invented)
    users[is_anonymous] = anonymous.start + np.arange(n_anonymous_events) % max(n_invented, 1)
    return users, names + invented_ids("anonymous-", n_invented, names), anonymous


def invented_ids(prefix: str, how_many: int, taken: list[str]) -> list[str]:
    """Return new ids that are numbered from 1. The prefix is repeated until no taken id begins with it."""
    own = prefix
    while how_many and any(name.startswith(own) for name in taken):
        own += prefix
    return [f"{own}{number + 1}" for number in range(how_many)]


def note_outsized(ids: pd.Series, load_report: LoadReport) -> None:
    """Point out ids with far more rows than a person has, as each would become one giant agent."""
    counts = ids.value_counts()
    counts = counts.set_axis(counts.index.astype("str")).drop(NOBODY, errors="ignore")
    suspects = counts[:_SUSPECTS]
    of_a_busy_user = counts[_SUSPECTS:].quantile(0.99)
    limits = np.where(suspects.index.str.fullmatch(_PLACEHOLDERS), 2 * of_a_busy_user, 10 * of_a_busy_user)
    is_outsized = (suspects > limits) & (suspects > len(ids) / 200)
    load_report.outsized_users = suspects[is_outsized].to_dict()
    for name, count in load_report.outsized_users.items():
        load_report.notes.append(
            f"The id '{name}' has {count / len(ids):.1%} of the rows, far more than other users. If it stands for "
            "nobody in particular, name it in data.anonymous."
        )
