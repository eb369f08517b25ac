"""The errors that reach a user as one short message, and the hint that follows a misspelled name."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches

_MOST_LISTED = 20


class InputError(Exception):
    """A scenario, a log, a plug-in or an option has a mistake. The message says how to mend it.

    The command line prints the message without a traceback, and exits with status 2.
    """


class StoppedError(InputError):
    """The machine, and no mistake, has stopped a run. The same command continues it."""


def suggestion(given: str, valid: Iterable[str]) -> str:
    """Return a question that proposes the valid name which was probably meant, or else a list of the valid names."""
    names = list(valid)
    by_spelling = {_spelling(name): name for name in reversed(names)}  # of two with one spelling, the first stays
    for spelling in get_close_matches(_spelling(given), by_spelling, n=10, cutoff=0.4):
        name = by_spelling[spelling]
        if _is_typo(given, name) or _is_beginning(given, name):
            return f"Did you mean '{name}'?"
    listed = ", ".join(names[:_MOST_LISTED])
    if len(names) > _MOST_LISTED:
        listed += ", ..."
    return f"Choose from: {listed}."


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def _spelling(name: str) -> str:
    """Return a name's letters and digits, in lower case and without separators."""
    return "".join(_words(name))


def _is_typo(given: str, name: str) -> bool:
    """Return whether two names' spellings differ by two swapped letters, or by about one letter in four."""
    typed = _spelling(given)
    meant = _spelling(name)
    if sorted(typed) == sorted(meant):
        n_misplaced = sum(one != other for one, other in zip(typed, meant, strict=True))
        if n_misplaced <= 2:
            return bool(typed)
    n_edits = 0
    for operation, typed_start, typed_end, meant_start, meant_end in SequenceMatcher(None, typed, meant).get_opcodes():
        if operation != "equal":
            n_edits += max(typed_end - typed_start, meant_end - meant_start)
    return n_edits <= (max(len(typed), len(meant)) + 1) // 4


def _is_beginning(given: str, name: str) -> bool:
    """Return whether the name begins with the given words, as `popularity_as_taste` does with `popularity`."""
    words = _words(given)
    return bool(words) and _words(name)[: len(words)] == words
