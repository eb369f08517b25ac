"""The section "Metrics": what each metric of this run means."""

from simrec.metrics import group_of
from simrec.report.section import Content, PageInput, Section
from simrec.report.style import direction


def _content(page: PageInput) -> Content:
    results = page.results
    measured = set()
    for rows in (results.offline, results.offline_valid, results.rounds):
        measured.update(rows["metric"].unique())
    why_empty = results.manifest["empty_values"]
    entries = [
        {"metric": metric, "direction": direction(metric), "why_empty": why_empty.get(name)}
        for name, metric in results.glossary.items()
        if name in measured and not group_of(name)
    ]
    values = {"entries": entries, "version": results.manifest["versions"]["simrec"], "seed": results.scenario.seed}
    return Content("Metrics", values)


SECTION = Section(anchor="metrics", template="glossary.html", content=_content)
