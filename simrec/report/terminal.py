"""The short text that the command line prints of a run: the first page's answer and table, and the report's path."""

import textwrap
from collections.abc import Sequence
from typing import Any

import pandas as pd

from simrec.report import caveats, evidence
from simrec.report.first_page import first_page
from simrec.report.first_page.without_options import most_accurate
from simrec.report.sections import data, validation
from simrec.report.style import printable, short
from simrec.report.tables import cell
from simrec.store import Results

_WIDTH = 100
_MOST_LINES = 25
_SHORTEST_NAME = 14
_HEADING_WIDTH = 16
_MOST_POLICIES = 12
_OFFLINE_METRICS = ("hr", "ndcg", "f1", "arp", "agg_div", "eoe", "rsp", "reo")


def terminal_summary(results: Results) -> str:
    """Return at most 25 lines. The notes on the run get as many as the answer and the table leave."""
    page = first_page(results)
    lines = [size_line(results.dataset), "", *textwrap.wrap(" ".join([*page.answer, page.goal]), _WIDTH), ""]
    if results.scenario.simulation is None:
        lines += table_lines(_offline_table(results))
    elif page.table is not None:
        lines += table_lines(page.table)
    elif not results.validation.empty:
        lines += table_lines(validation.check_table(results).drop(columns="which is"))
    lines += textwrap.wrap(page.about_table, _WIDTH)
    ending = [f"Report: {results.folder / 'report.html'}"] if results.folder else []
    room = _MOST_LINES - len(ending)
    lines += _notes(results, room - len(lines))
    return "\n".join([*map(printable, lines[:room]), *ending])


def _notes(results: Results, n_lines: int) -> list[str]:
    """Return those of the most urgent notes that fit, and a line that counts the others."""
    notes = [*evidence.warnings(results), *validation.warnings(results), *caveats.about_the_run(results)]
    if results.scenario.has_log:
        notes += data.dropped_and_noted(results.dataset)
    lines = [""]
    for number, note in enumerate(notes):
        wrapped = paragraphs([note]).splitlines()
        if len(lines) + len(wrapped) + (number < len(notes) - 1) > n_lines:
            return [*lines, f"The report has {len(notes) - number} more note(s)."][-max(n_lines, 1) :]
        lines += wrapped
    return lines


def _offline_table(results: Results) -> pd.DataFrame:
    return most_accurate(results, _MOST_POLICIES)[list(_OFFLINE_METRICS)].map(cell, number_format=".4f")


def table_lines(table: pd.DataFrame) -> list[str]:
    """Return a table of text as aligned lines, with its headings wrapped."""
    headings = [textwrap.wrap(name, _HEADING_WIDTH, max_lines=3, placeholder="…") for name in table.columns]
    height = max(map(len, headings))
    columns = [
        [*[""] * (height - len(heading)), *heading, *cells]
        for heading, (_, cells) in zip(headings, table.items(), strict=True)
    ]
    widths = [max(map(len, column)) + 2 for column in columns]
    room = max(_WIDTH - sum(widths), _SHORTEST_NAME)
    names = [*[""] * height, *(short(name, room) for name in table.index)]
    name_width = max(map(len, names))
    return [
        (name.ljust(name_width) + "".join(map(str.rjust, cells, widths))).rstrip()
        for name, *cells in zip(names, *columns, strict=True)
    ]


def paragraphs(texts: Sequence[str]) -> str:
    """Wrap each text to the terminal's width, and start each on a new line."""
    return "\n".join(textwrap.fill(printable(text), _WIDTH, subsequent_indent="  ") for text in texts)


def size_line(summary: dict[str, Any]) -> str:
    """Return the first line of the output, which says what the data are and how large."""
    if not summary["interactions"]:
        kind = "Supplied audience"
    elif summary["synthetic"]:
        kind = "Synthetic log"
    else:
        kind = "Log"
    return f"{kind}: {data.describe_size(summary)}"
