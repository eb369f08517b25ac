"""The section "Experiments, against the truth": A/B tests and off-policy estimates, beside what is really so."""

from simrec.report.gallery import ReportFigure
from simrec.report.section import Content, PageInput, Section
from simrec.report.sections.experiments import ab_tests, estimates
from simrec.store import Results


def _figures(results: Results) -> list[ReportFigure]:
    return [ReportFigure("tests", ab_tests.draw_tests, not results.tests.empty)]


def _content(page: PageInput) -> Content | None:
    results = page.results
    tests = ab_tests.ab_findings(page.all_worlds)
    has_estimates = not results.estimates.empty
    if not tests and not has_estimates:
        return None
    values = {
        "tests": tests,
        "is_one_world": len(results.worlds) == 1,
        "estimate_note": estimates.estimate_note(results),
        "estimates": estimates.estimate_table(results) if has_estimates else None,
    }
    return Content("Experiments, against the truth", values, is_open=bool(tests))


SECTION = Section(anchor="experiments", template="experiments.html", content=_content, figures=_figures)
