"""A run's tables as LaTeX and Markdown, and its figures as PDF, for a paper."""

import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from simrec.core.errors import InputError
from simrec.report import evidence, gallery
from simrec.report.changes import Changes, about_ranges
from simrec.report.first_page.words import why_untrusted
from simrec.report.intervals import Interval
from simrec.report.page import all_figures
from simrec.report.sections import effects
from simrec.report.selections import policy_means
from simrec.report.style import printable
from simrec.report.tables import cell
from simrec.report.units import bounds_of
from simrec.store import Results

_OFFLINE_METRICS = ("hr", "recall", "ndcg", "arp", "agg_div", "eoe")
_SIGNIFICANT = 0.05
_LATEX = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # after the end of a row, a bracket or a star would be read as its option
    "]": "{]}",
    "*": "{*}",
}


class PaperTable(NamedTuple):
    """A table of text with its caption. A line break divides a cell into lines."""

    cells: pd.DataFrame
    caption: str


def write_for_paper(results: Results, folder: Path) -> None:
    """Write each table as `NAME.tex` and `NAME.md`, and each figure as `NAME.pdf`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in paper_tables(results).items():
            (folder / f"{name}.tex").write_text(as_latex(table), encoding="utf-8")
            (folder / f"{name}.md").write_text(as_markdown(table), encoding="utf-8")
        gallery.save_as_pdf(all_figures(results), results, folder)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None


def paper_tables(results: Results) -> dict[str, PaperTable]:
    """Return the offline table at each k, and the table of the main effects, by their files' names."""
    lengths = () if results.offline.empty else results.scenario.offline.k
    tables = {f"offline_k{k}": _offline_table(results, k) for k in lengths}
    if not results.effects.empty:
        cells = effects.effects_table(results, Changes(results), effects.main_metrics(results))
        caption = f"Simulated. The baseline's level, and each arm's difference from it. {about_ranges(results)}"
        if warning := why_untrusted(results):
            caption += f" {warning} Do not rely on these figures."
        tables["effects"] = PaperTable(cells.rename(index=lambda name: results.glossary[name].label), caption)
    mark = " The data are synthetic." * results.dataset["synthetic"]
    return {name: table._replace(caption=table.caption + mark) for name, table in tables.items()}


def _offline_table(results: Results, k: int) -> PaperTable:
    scenario = results.scenario
    metrics = [*_OFFLINE_METRICS, *(("f1", "rsp", "reo") if scenario.compares_groups else ()), *scenario.metrics]
    cells = policy_means(results.offline, k)[metrics].map(cell, number_format=".4f")
    caption = f"Lists of {k}, against test events ({evidence.tested(results, k)})."
    tests = results.offline_tests
    for row in tests[(tests["k"] == k) & tests["metric"].isin(metrics)].dropna(subset="value").itertuples():
        interval = Interval.within(row.value, row.low, row.high, bounds_of(row.metric))
        cells.loc[row.policy, row.metric] = interval.text(4, unit="*" * (row.p_corrected < _SIGNIFICANT), between="\n")
    if len(tests):
        caption += " Brackets are 95% intervals over users."
    if n_tests := tests["p_corrected"].count():
        caption += (
            f" A star marks a difference from {tests['baseline'].iloc[0]} by a paired t-test, at the 5% level after "
            f"Holm's correction for {n_tests} tests."
        )
    return PaperTable(cells.rename(columns=lambda name: results.glossary[name].label), caption)


def as_latex(table: PaperTable) -> str:
    """Return a floating table, which needs the packages booktabs and graphicx. It shrinks if it is too wide."""

    def row(cells: list[str]) -> str:
        return " & ".join(map(_latex_cell, cells)) + r" \\"

    lines = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        r"\begin{table*}",
        rf"\caption{{{_latex(table.caption)}}}",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * len(table.cells.columns)}}}",
        r"\toprule",
        row(["", *table.cells.columns]),
        r"\midrule",
        *(row(list(cells)) for cells in table.cells.itertuples(name=None)),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _latex_cell(text: str) -> str:
    lines = [_latex(line) for line in text.split("\n")]
    return lines[0] if len(lines) == 1 else r"\begin{tabular}[t]{@{}r@{}}" + r"\\".join(lines) + r"\end{tabular}"


def _latex(text: str) -> str:
    """Return text that LaTeX prints as it is. Two hyphens would otherwise become a dash."""
    return re.sub("-(?=-)", "-{}", printable(text).translate(str.maketrans(_LATEX)))


def as_markdown(table: PaperTable) -> str:
    """Return the caption and a table in GitHub's Markdown."""
    rows = [["", *table.cells.columns], *table.cells.itertuples(name=None)]
    lines = ["| " + " | ".join(map(_markdown, row)) + " |" for row in rows]
    lines.insert(1, "|---|" + "---:|" * len(table.cells.columns))
    return _markdown(table.caption) + "\n\n" + "\n".join(lines) + "\n"


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(text))
