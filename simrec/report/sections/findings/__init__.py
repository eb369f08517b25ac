"""The section "In short": the report's opening sentences, computed from the results."""

from simrec.report import evidence
from simrec.report.gallery import ReportFigure
from simrec.report.section import Content, PageInput, Section
from simrec.report.sections import validation
from simrec.report.sections.experiments import ab_tests
from simrec.report.sections.findings import arms, by_world, caveats, comparison, goal, leaders, new_items
from simrec.store import Results


def _figures(results: Results) -> list[ReportFigure]:
    compares_worlds = len(results.worlds) > 1 and not results.effects.empty
    return [ReportFigure("effects_by_world", by_world.draw_effects, compares_worlds, of_all_worlds=True)]


def _content(page: PageInput) -> Content:
    results = page.results
    is_simulated = results.scenario.simulation is not None
    values = {
        "evidence_warnings": evidence.warnings(results),
        "check_warnings": validation.warnings(results),
        "goal": goal.goal_finding(page.all_worlds),
        "tests": ab_tests.ab_findings(page.all_worlds),
        "one_world": evidence.ONE_WORLD if len(results.worlds) == 1 else "",
        "new_item_answer": new_items.new_item_answer(page.all_worlds),
        "introduction": comparison.introduction(results),
        "worlds_tried": "" if results.effects.empty else comparison.worlds_tried(results),
        "leaders": leaders.offline_only_leaders(results) if is_simulated else leaders.offline_leaders(results),
        "findings": arms.arm_findings(page.all_worlds),
        "heading_class": _heading_class,
        "caveats": caveats.caveats(page.all_worlds),
    }
    return Content(None, values)


def _heading_class(heading: str) -> str:
    """Return the CSS class that colours a heading: `costs` for `Holds: costs`."""
    return heading.split()[-1].lower()


SECTION = Section(anchor="findings", template="findings.html", content=_content, figures=_figures)
