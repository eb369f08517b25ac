"""The section "In short": the report's opening sentences, computed from the results."""

from simrec.report import evidence
from simrec.report.gallery import ReportFigure
from simrec.report.section import Content, PageInput, Section
from simrec.report.sections import validation
from simrec.report.sections.experiments import ab_tests
from simrec.report.sections.findings import (
    arms,
    by_world,
    caveats,
    comparison,
    forecast_figure,
    goal,
    leaders,
    new_items,
)
from simrec.store import Results


def _figures(results: Results) -> list[ReportFigure]:
    compares_worlds = len(results.worlds) > 1 and not results.effects.empty
    return [
        ReportFigure("forecast", forecast_figure.draw_forecast, results.has_forecast, of_all_worlds=True),
        ReportFigure("effects_by_world", by_world.draw_effects, compares_worlds, of_all_worlds=True),
    ]


def _content(page: PageInput) -> Content:
    results = page.results
    is_simulated = results.scenario.simulation is not None
    values = {
        "evidence_warnings": evidence.warnings(results),
        "check_warnings": validation.warnings(results),
        "goal": goal.goal_finding(page.all_worlds),
        "tests": ab_tests.ab_findings(page.all_worlds),
        "one_world": _about_tests_world(results),
        "new_item_answer": new_items.new_item_answer(page.all_worlds),
        "introduction": comparison.introduction(results),
        "worlds_tried": "" if results.effects.empty else comparison.worlds_tried(results),
        "leaders": leaders.offline_only_leaders(results) if is_simulated else leaders.offline_leaders(results),
        "findings": arms.arm_findings(page.all_worlds),
        "heading_class": _heading_class,
        "caveats": caveats.caveats(page.all_worlds),
    }
    return Content(None, values)


def _about_tests_world(results: Results) -> str:
    """Say on which assumptions the findings on A/B tests rest, if those are a single world's."""
    if len(results.worlds) > 1:
        return ""
    return "They are of the base world alone." if results.has_forecast else evidence.ONE_WORLD


def _heading_class(heading: str) -> str:
    """Return the CSS class that colours a heading: `costs` for `Holds: costs`."""
    return heading.split()[-1].lower()


SECTION = Section(anchor="findings", template="findings.html", content=_content, figures=_figures)
