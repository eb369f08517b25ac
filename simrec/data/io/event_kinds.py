"""Recognising columns that name kinds of event, such as `impression` and `play`, of which only some are consumption."""

import re

import pandas as pd

from simrec.core.errors import InputError
from simrec.data.io import headers
from simrec.data.io.values import describe_values, folded

_SHOWING = "impression|shown|exposure"
_ACTIONS = (
    f"{_SHOWING}|click|play|listen|watch|skip|(page[ _]?)?view|pv|(dis)?like|fav|favou?rite"
    "|purchase|buy|transaction|(add[ _]?to[ _]?)?cart"
)
_ENDING = "(?:e?s|e?d)?"
_VAGUE_NAMES = ("type", "kind", "activity")  # these may as well say whether an item is a film or a series
_MOST_KINDS = 200  # a column with more values holds the events' ids


def event_words(name: str) -> frozenset[str]:
    """Return the words in a name that are kinds of event, such as `click` in `clicks_2024.csv`."""
    matches = re.finditer(rf"(?<![a-z])({_ACTIONS}|search){_ENDING}(?![a-z])", name.casefold())
    return frozenset(match[1] for match in matches)


def has_vague_name(name: str) -> bool:
    """Say whether a column of this name holds kinds of event only if its values say so."""
    return headers.plain(name) in _VAGUE_NAMES


def holds_actions(column: pd.Series, is_label: bool) -> bool:
    """Say whether a column, whatever its name, has several values and most of them are kinds of event.

    In a column that may be the label, `like` and `dislike` alone are a yes and a no.
    """
    values = {folded(value) for value in column.dropna().unique()}
    actions = [value for value in values if re.fullmatch(f"({_ACTIONS}){_ENDING}", value)]
    if is_label and all("like" in action for action in actions):
        return False
    return len(actions) > 1 and 2 * len(actions) > len(values)


def refuse_mixed_events(column: pd.Series, file: str) -> None:
    """Refuse a log in which this column names several kinds of event, as an impression is not a play."""
    kinds = {folded(kind) for kind in column.dropna().unique()}
    if not 1 < len(kinds) <= _MOST_KINDS:
        return
    if has_vague_name(str(column.name)):
        n_actions = sum(bool(event_words(kind)) for kind in kinds)
        if n_actions < 2 and not any(re.fullmatch(f"({_SHOWING})s?", kind) for kind in kinds):
            return
    consumption = (kind for kind in sorted(kinds) if re.match("play|watch|listen|click|purchase|buy|like", kind))
    example = f"{{{column.name}: [{next(consumption, min(kinds))}]}}"
    raise InputError(
        f"{file}: the column '{column.name}' names several kinds of event. {describe_values(column.dropna())} Say "
        f"which of them count as consumption, as in data.where: {example}. On the command line, that "
        f"is --set 'data.where={example}'. If all count, set data.columns.event to none."
    )
