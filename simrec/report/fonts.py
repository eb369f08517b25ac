"""Fonts for names that matplotlib's own font cannot draw, such as Chinese and Japanese ones."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from simrec.store import Results

_DEFAULT = "DejaVu Sans"  # it comes with matplotlib
_LETTERS_SHOWN = 5
_UNREADABLE = (OSError, RuntimeError, ValueError)  # a damaged file, or a font of bitmaps


def families(letters: str) -> list[str]:
    """Return the font families that draw these letters. Matplotlib takes each letter from the first that has it."""
    fallbacks, _ = _cover(letters)
    return ["sans-serif", *fallbacks]


def notes(results: Results) -> list[str]:
    """Return one note if no font on this machine has some letters of the figures, and otherwise none."""
    _, missing = _cover(letters_of(results))
    if not missing:
        return []
    return [
        f"No font on this machine has the letters of some names (such as {' '.join(missing[:_LETTERS_SHOWN])}), so "
        "PNG figures show boxes for them. Install a font that has them, such as Noto Sans CJK for Chinese, Japanese "
        "and Korean, and draw the report again. The page and the SVG figures use the browser's fonts."
    ]


@contextmanager
def quietly() -> Iterator[None]:
    """Silence matplotlib's warning for each letter that it cannot draw, since `notes` says that once."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        yield


def letters_of(results: Results) -> str:
    """Return the letters beyond ASCII in the names that figures show. Items' titles are only in tables."""
    scenario = results.scenario
    names = [*scenario.policies, *results.worlds]
    if scenario.simulation:
        names += scenario.simulation.arms
        names += scenario.simulation.goal.metrics if scenario.simulation.goal else ()
    if scenario.compares_groups:
        names += results.dataset["groups"]
    return "".join(sorted({letter for letter in "".join(names) if letter.isprintable() and not letter.isascii()}))


@cache
def _cover(letters: str) -> tuple[tuple[str, ...], str]:
    """Return the further families that are needed to draw these letters, and the letters that none has."""
    missing = set(letters) - _letters_in(font_manager.findfont(_DEFAULT), set(letters))
    if not missing:
        return (), ""
    covered = {name: _letters_in(file, missing) for name, file in _installed().items()}
    chosen = []
    while missing and covered:
        best = max(covered, key=lambda name: (len(covered[name] & missing), "Sans" in name))
        if not covered[best] & missing:
            break
        chosen.append(best)
        missing -= covered[best]
    return tuple(chosen), "".join(sorted(missing))


def _installed() -> dict[str, str]:
    """Return an upright file of each font family, of the regular weight where there is one."""
    manager = font_manager.fontManager
    # Matplotlib lists the fonts once and keeps that list, so it does not know those that were installed since.
    known = {font.fname for font in manager.ttflist}
    for file in sorted(set(font_manager.findSystemFonts()) - known):
        with suppress(*_UNREADABLE):
            manager.addfont(file)
    files: dict[str, str] = {}
    for font in sorted(manager.ttflist, key=lambda font: (font.name, font.weight not in (400, "normal"), font.fname)):
        # The "Last Resort" font has a box for every letter.
        if font.style == "normal" and not font.name.startswith("Last Resort") and Path(font.fname).exists():
            files.setdefault(font.name, font.fname)
    return files


def _letters_in(file: str, letters: set[str]) -> set[str]:
    """Return those of the letters that a font file has."""
    try:
        font = FT2Font(file)
    except _UNREADABLE:
        return set()
    return {letter for letter in letters if font.get_char_index(ord(letter))}
