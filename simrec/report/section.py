"""What a section of the page provides, and what it is given."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from simrec.report.gallery import ReportFigure
from simrec.store import Results


@dataclass(frozen=True)
class PageInput:
    """What the sections are written from."""

    results: Results
    """The results of the base world, which most of the page is about."""
    all_worlds: Results
    drawn: Collection[str]
    """The names of the figures that were drawn."""


@dataclass(frozen=True)
class Content:
    """What one section says about one run."""

    title: str
    values: dict[str, Any]
    """The variables of its template."""
    is_open: bool = False
    """Whether it is unfolded when the page opens."""


def _no_figures(results: Results) -> list[ReportFigure]:
    return []


@dataclass(frozen=True, kw_only=True)
class Section:
    """One section of the page."""

    anchor: str
    """Its id in the page."""
    template: str
    """Its file in `templates`."""
    content: Callable[[PageInput], Content | None]
    """Returns what it says, or None if the run has nothing for it."""
    figures: Callable[[Results], list[ReportFigure]] = _no_figures
    """Returns every figure that it can have, given the results of all worlds. Each says whether it applies."""
