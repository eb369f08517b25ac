"""The section "By item group": how each policy treats the groups of items, after Zhu, Wang and Caverlee."""

from functools import partial
from typing import Any

from simrec.report import evidence, trends
from simrec.report.frontier import draw_frontier, has_frontier
from simrec.report.gallery import ReportFigure
from simrec.report.section import Content, PageInput, Section
from simrec.report.sections.groups import figures, tables
from simrec.store import Results


def _figures(results: Results) -> list[ReportFigure]:
    scenario = results.scenario
    has_groups = scenario.has_log and scenario.compares_groups and not results.groups.empty
    has_trends = has_groups and trends.has_rounds(results)
    frontier = partial(draw_frontier, accuracy="f1", exposures=("rsp", "reo"))
    by_round = [
        ReportFigure(f"{rate}_by_round", partial(figures.draw_rate_trends, rate=rate), has_trends)
        for rate in tables.RATE_LABELS
    ]
    return [
        ReportFigure("group_comparison", figures.draw_comparison, has_groups),
        ReportFigure("group_rates", figures.draw_rates, has_groups),
        ReportFigure("score_distributions", figures.draw_score_distributions, not results.scores.empty),
        ReportFigure("group_frontier", frontier, has_groups and has_frontier(results)),
        *by_round,
    ]


def _content(page: PageInput) -> Content | None:
    if "group_rates" not in page.drawn:
        return None
    results = page.results
    offline = results.scenario.offline
    reference = tables.reference_policy(results)
    changes = None
    if reference and len(results.scenario.policies) > 1:
        changes = tables.change_table(results, reference, offline.longest_k)
    values = {
        "offline": offline,
        "feedback": tables.feedback_table(results),
        "reference": reference,
        "changes": changes,
        "tested": evidence.tested(results, offline.longest_k),
        "rates_by_k": [_rates_at(results, k) for k in offline.k],
    }
    return Content("By item group", values)


def _rates_at(results: Results, k: int) -> dict[str, Any]:
    """Return the tables of both rates for one length of list."""
    return {
        "k": k,
        "is_open": k == results.scenario.offline.longest_k,
        "tested": evidence.tested(results, k),
        "tables": {label: tables.rate_table(results, rate, k) for rate, label in tables.RATE_LABELS.items()},
    }


SECTION = Section(anchor="groups", template="groups.html", content=_content, figures=_figures)
