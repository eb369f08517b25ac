"""The section "Caveats": what a reader must know before acting on the results."""

from simrec.report import caveats, evidence
from simrec.report.section import Content, PageInput, Section


def _content(page: PageInput) -> Content | None:
    said = evidence.warnings(page.results) + caveats.caveats(page.all_worlds)
    return Content("Caveats", {"caveats": said}) if said else None


SECTION = Section(anchor="caveats", template="caveats.html", content=_content)
