"""Ids that stand for nobody in particular."""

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
    """Each row's user, their ids, and the users among whom the anonymous rows are dealt in turn.

    These are as many as gives them the mean activity, so that they weigh the same among agents as among events.
    """
    is_anonymous = (ids == NOBODY).to_numpy()
    if is_anonymous.all():
        raise InputError("Every event is anonymous, so there is no audience to fit. Check data.anonymous.")
    users, n_events = np.empty(len(ids), np.int32), int(is_anonymous.sum())
    users[~is_anonymous], names = index_ids(ids[~is_anonymous] if n_events else ids)
    anonymous = range(len(names), len(names) + -(-n_events * len(names) // (len(ids) - n_events)))
    users[is_anonymous] = anonymous.start + np.arange(n_events) % max(len(anonymous), 1)
    return users, names + invented_ids("anonymous-", len(anonymous), names), anonymous


def invented_ids(prefix: str, how_many: int, taken: list[str]) -> list[str]:
    """Numbered from 1, and unlike any that are taken."""
    own = prefix
    while how_many and any(name.startswith(own) for name in taken):
        own += prefix
    return [f"{own}{number + 1}" for number in range(how_many)]


def note_outsized(ids: pd.Series, load_report: LoadReport) -> None:
    """An id that all signed-out visitors share would become one giant agent."""
    counts = ids.value_counts()
    counts = counts.set_axis(counts.index.astype("str")).drop(NOBODY, errors="ignore")
    suspects, busy = counts[:_SUSPECTS], counts[_SUSPECTS:].quantile(0.99)
    least = np.where(suspects.index.str.fullmatch(_PLACEHOLDERS), 2 * busy, 10 * busy)
    load_report.outsized_users = suspects[(suspects > least) & (suspects > len(ids) / 200)].to_dict()
    for name, count in load_report.outsized_users.items():
        load_report.notes.append(
            f"The id '{name}' has {count / len(ids):.1%} of the rows, far more than other users. If it stands for "
            "nobody in particular, name it in data.anonymous."
        )
