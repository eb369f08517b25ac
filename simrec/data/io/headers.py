"""Recognising by its name which column plays which role, such as user, item or time."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from simrec.core.errors import InputError, suggestion
from simrec.data.settings import Columns

ABSENT = "none"
SERIES = r"(series?|show|programme|program|programa|brand)(id|name|title)?"

_ITEM = "item|movie|film|programme|program|product|content|video|track|song|book|article"
_WATCHED = "(watch|watched|play|played|view|viewed|viewing|listen|listened)"
_UNIT = "((in)?(ms|s|secs?|seconds|mins?|minutes))"
_CLICK_VERBS = "click|clicked|clk|played|watched|viewed|read|consumed|purchased|interacted|taken"
_CLICKS = f"(is|has|was)?({_CLICK_VERBS}|positive|relevant)(label|flag)?|label|target|response|reward"
# A role's later patterns count only where the earlier ones find nothing. They add Spanish, Catalan, French and German.
_USUAL_NAMES = {
    "user": (
        r"(user|viewer|customer|visitor|member|listener|reader|subscriber)(id)?|uid",
        r"(id(de)?)?(user|usuario|usuari|espectador|cliente|utilisateur|nutzer|benutzer)(id)?",
    ),
    "item": (
        rf"({_ITEM})(id)?|iid",
        r"(id(de)?)?(item|pelicula|programa|contenido|contingut|articulo|producto|contenu|artikel|sendung)(id)?",
        r"episode(id)?",
    ),
    "time": (
        r"time|timestamp|date|datetime|ts|event(time|date)|(watched|viewed|played|rated)(at|on)",
        r"fecha(y?hora)?|dateetheure|datum|zeitstempel",
    ),
    "rating": (r"rating|stars", r"valoracion?|puntuacion?|calificacion|nota|bewertung"),
    "duration": (
        rf"{_WATCHED}((time|duration|length){_UNIT}?|{_UNIT})|{_UNIT}{_WATCHED}",
        rf"duration{_UNIT}?|minutes|seconds|duracion|durada|minutos|segundos",
    ),
    "title": (rf"({_ITEM})?title|({_ITEM})name", r"titulo|titol|titre|titel"),
    "from_list": (r"(from|via)(list|rec|recs|recommendations?|recommender)",),
    "event": (
        r"(user)?(event|action|behaviou?r|interaction)(type(id|code)?|name|kind|action)?"
        r"|activitytype|btag|type|kind|activity",
    ),
    "label": (rf"{_CLICKS}|(is|has|was)?(like|liked)|thumbs?(up)?|vote|votedup|isrecommended|feedback",),
    "count": (
        r"(n|num|total)?(plays|listens|views|streams|clicks)|(play|listen|view|watch|click)(count|cnt)s?"
        r"|counts?|cnt|times(played|watched|viewed)|weight|freq(uency)?",
    ),
}
_FURTHER_ADVICE = {
    "time": ", or give a date and a time of day as a list of two.",
    "item": ". If one is the other's series, name that in data.merge_items_by instead.",
}


@lru_cache(maxsize=4096)  # the search for a header asks about each cell many times
def plain(header: str) -> str:
    """Return a column's name in the form in which names are compared.

    `User ID`, `userId` and `user_id:token` are then one name, and so are `Película` and `pelicula`.
    """
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", unicodedata.normalize("NFD", header.strip().casefold()))


def is_about_clicks(name: str) -> bool:
    """Say whether a column of that name says that an item was taken, and not that it was liked."""
    return bool(re.fullmatch(_CLICKS, plain(name)))


def may_count_clicks(name: str) -> bool:
    """Say whether a column of that name may hold how often an item was taken, in the place of yes and no."""
    return bool(re.fullmatch(_CLICK_VERBS, plain(name)))


def called(given: str | None, header: Sequence[str]) -> list[str]:
    """Return the names in a header that a setting could mean. An exact match wins over other spellings."""
    exact = [name for name in header if name == given]
    return exact or [name for name in header if given and plain(name) == plain(given)]


def candidates(role: str, header: Sequence[str], columns: Columns) -> list[str]:
    """Return the names in a header that could play a role: the one in `columns`, or else the usual ones."""
    if given := columns.names(role):
        return called(given[0], header)
    taken = {plain(name) for other in Columns.model_fields for name in columns.names(other)}
    free = [name for name in header if plain(name) not in taken]
    matches = ([name for name in free if re.fullmatch(pattern, plain(name))] for pattern in _USUAL_NAMES[role])
    found = next(filter(None, matches), [])
    if role == "time" and len(found) == 1 and plain(found[0]) in ("fecha", "datum"):
        found += [name for name in free if plain(name) in ("hora", "uhrzeit", "zeit")]  # as date and time are two
    return found


def columns_for(role: str, header: Sequence[str], columns: Columns, file: str) -> list[str]:
    """Return the column that plays a role, in a list that is empty if there is none. A time may have several.

    Raises:
        InputError: If a named column is missing, or if two columns could play the role.
    """
    given = columns.names(role)
    if given == (ABSENT,):
        return []
    if not given:
        return _at_most_one(candidates(role, header, columns), role, file)
    for name in given:
        if not called(name, header):
            raise InputError(f"{file} has no column '{name}' (data.columns.{role}). {suggestion(name, header)}")
    return [_at_most_one(called(name, header), role, file)[0] for name in given]


def _at_most_one(found: list[str], role: str, file: str) -> list[str]:
    if len(found) > 1:
        raise InputError(
            f"{file}: both '{found[0]}' and '{found[1]}' could be the {role} column. Name one in data.columns.{role}"
            + _FURTHER_ADVICE.get(role, ".")
        )
    return found
