"""The errors that reach a user as one short message."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A mistake in a scenario, a log or an option. The message says how to mend it."""


class StoppedError(InputError):
    """The machine, and no mistake, has stopped a run. The same command continues it."""


def suggestion(given: str, valid: Iterable[str]) -> str:
    """The nearest valid name as a question, or all of them when none is near."""
    names = list(valid)
    if nearest := get_close_matches(given, names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."
