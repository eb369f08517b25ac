"""The section "By user cluster": the trends and tables again, for users who lean more or less to popular items."""

from typing import Any

from simrec.report import evidence, gallery, trends
from simrec.report.section import Content, PageInput, Section
from simrec.report.sections import overview
from simrec.report.sections.data import users_without_history
from simrec.report.tables import CLUSTER_LABELS
from simrec.store import Results


def _figures(results: Results) -> list[gallery.ReportFigure]:
    return trends.cluster_trend_figures(results, gallery.MAIN_TRENDS, even_if_empty=True)


def _content(page: PageInput) -> Content | None:
    results = page.results
    scenario = results.scenario
    if not scenario.has_log:
        return None
    n_without_history = users_without_history(results.dataset)
    sizes = zip(CLUSTER_LABELS, results.dataset["user_clusters"], strict=True)
    values = {
        "short_head_from": f"{scenario.data.short_head_from:.0%}",
        "long_tail_below": f"{scenario.data.long_tail_below:.0%}",
        "n_without_history": f"{n_without_history:,}" if n_without_history else None,
        "is_simulated": scenario.simulation is not None,
        "trends": trends.plots(page.drawn, gallery.MAIN_TRENDS, trends.BY_CLUSTER),
        "clusters": [_cluster_tables(results, users, size) for users, size in sizes],
        "clusters_are_open": scenario.simulation is None and len(scenario.offline.k) == 1,
    }
    return Content("By user cluster", values)


def _cluster_tables(results: Results, users: str, size: int) -> dict[str, Any]:
    """Return one cluster's title, and its tables by heading."""
    tested = evidence.tested(results, users=users)
    tables = {}
    for k in results.scenario.offline.k:
        tables[f"Offline, lists of {k} ({tested})"] = overview.offline_table(results, k, users)
    if not results.effects.empty:
        tables["Effects"] = overview.effects_table(results, users)
        tables["Verdicts"] = overview.verdict_table(results, users)
    return {"title": f"Tables for the {CLUSTER_LABELS[users]} ({size:,} users)", "tables": tables}


SECTION = Section(anchor="clusters", template="clusters.html", content=_content, figures=_figures)
