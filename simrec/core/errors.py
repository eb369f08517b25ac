"""The errors that reach a user as one short message."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches


class InputError(Exception):
    """A mistake in a scenario, a log or an option. The message says how to mend it."""


class StoppedError(InputError):
    """The machine, and no mistake, has stopped a run. The same command continues it."""


def suggestion(given: str, valid: Iterable[str]) -> str:
    """Return a question that offers the valid name which was probably meant, or else a list of the valid names."""
    names = list(valid)
    by_spelling = {"".join(_words(name)): name for name in reversed(names)}
    for spelling in get_close_matches("".join(_words(given)), by_spelling, n=10, cutoff=0.4):
        name = by_spelling[spelling]
        if _is_typo(given, name) or _is_part(given, name):
            return f"Did you mean '{name}'?"
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def _is_typo(given: str, name: str) -> bool:
    """Return whether they differ by two swapped letters, or by about one letter in four. Case and separators aside."""
    typed = "".join(_words(given))
    meant = "".join(_words(name))
    if sorted(typed) == sorted(meant) and sum(a != b for a, b in zip(typed, meant, strict=True)) <= 2:
        return bool(typed)
    steps = SequenceMatcher(None, typed, meant).get_opcodes()
    n_edits = sum(max(end - start, to - since) for kind, start, end, since, to in steps if kind != "equal")
    return n_edits <= (max(len(typed), len(meant)) + 1) // 4


def _is_part(given: str, name: str) -> bool:
    """Return whether the name begins with the given words, as `popularity_as_taste` does with `popularity`."""
    words = _words(given)
    return bool(words) and _words(name)[: len(words)] == words
