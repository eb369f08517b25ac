"""The report's first page, which answers in plain words. The terminal prints its answer and its table."""

from dataclasses import dataclass, field

import pandas as pd

from simrec.report.changes import Changes
from simrec.report.first_page import answer, next_steps, option_table, winners, without_options
from simrec.report.first_page.picture import draw_options
from simrec.report.first_page.words import goal_in_words
from simrec.report.gallery import ReportFigure
from simrec.store import Results
from simrec.store.decision import decide, options


@dataclass(frozen=True)
class FirstPage:
    """All that the first page says."""

    answer: list[str]
    """Its sentences. The first is the conclusion."""
    is_warning: bool
    """Whether the conclusion is that the run cannot be trusted."""
    goal: str = ""
    """The sentence that states the scenario's goal, if it has one."""
    table: pd.DataFrame | None = None
    about_table: str = ""
    only_lists: str = ""
    """The sentence on options whose lists broaden while viewing does not."""
    arm: str | None = None
    """The option that the rest of the page is about."""
    chosen: str | None = None
    """The arm that the answer advises, which may be the baseline."""
    outcomes: dict[str, list[str]] = field(default_factory=dict)
    """Who wins and who loses under that option, by heading."""
    next_steps: list[str] = field(default_factory=list)


def first_page(results: Results) -> FirstPage:
    """Return the first page, given the results of all worlds."""
    decision = decide(results)
    if decision is None:
        sentences, is_warning = without_options.answer(results)
        table = without_options.offline_table(results)
        return FirstPage(sentences, is_warning, table=table, about_table=without_options.about_table(results))
    changes = Changes(results)
    is_trusted = decision.outcome != "untrusted"
    return FirstPage(
        answer=answer.sentences(results, decision, changes),
        is_warning=not is_trusted,
        goal=f"The goal is {goal_in_words(results, goal)}." if (goal := results.simulation.goal) else "",
        table=option_table.table(results, changes),
        about_table=option_table.about_table(results),
        only_lists=option_table.only_lists(results, changes) if is_trusted else "",
        arm=decision.arm,
        chosen={"sure": decision.arm, "likely": decision.arm, "stay": results.simulation.baseline}.get(
            decision.outcome
        ),
        outcomes=winners.outcomes(results, decision.arm, changes) if is_trusted else {},
        next_steps=next_steps.sentences(results, decision),
    )


def figures(results: Results) -> list[ReportFigure]:
    """Return the page's one picture."""
    return [ReportFigure("options", draw_options, bool(options(results)), of_all_worlds=True)]
