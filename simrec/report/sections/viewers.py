"""The section "Segments and clusters of viewers": the effects on each, and the clusters' trends and offline tables."""

from typing import Any

import pandas as pd

from simrec.data import NEW_FOR_ROUNDS
from simrec.report import evidence, gallery, trends
from simrec.report.changes import Changes
from simrec.report.first_page.words import capitalised, segment_in_words
from simrec.report.section import Content, PageInput, Section
from simrec.report.sections import effects, offline
from simrec.report.sections.data import users_without_history
from simrec.report.tables import CLUSTER_LABELS
from simrec.store import Results
from simrec.store.decision import judged_segments

_METRICS = ("consumption", "taste_ndcg", "top10_share")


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
        "effects": _effects(page.all_worlds),
        "new_for_rounds": NEW_FOR_ROUNDS,
    }
    return Content("Segments and clusters of viewers" if scenario.simulation else "Clusters of viewers", values)


def _effects(results: Results) -> dict[str, pd.DataFrame]:
    """Return a table for each of three metrics, with a row for each segment and cluster."""
    if results.effects.empty:
        return {}
    changes = Changes(results)
    segments = judged_segments(results)
    labels = {name: capitalised(segment_in_words(name)) for name in segments} | CLUSTER_LABELS
    by_users = {label: effects.effects_table(results, changes, _METRICS, users) for users, label in labels.items()}
    return {
        metric: pd.DataFrame({label: rows.loc[metric] for label, rows in by_users.items()}).T for metric in _METRICS
    }


def _cluster_tables(results: Results, users: str, size: int) -> dict[str, Any]:
    """Return one cluster's title, and its tables by heading."""
    tested = evidence.tested(results, users=users)
    tables = {}
    for k in results.scenario.offline.k:
        tables[f"Offline, lists of {k} ({tested})"] = offline.offline_table(results, k, users)
    return {"title": f"The offline table for the {CLUSTER_LABELS[users]} ({size:,} users)", "tables": tables}


SECTION = Section(anchor="viewers", template="viewers.html", content=_content, figures=_figures)
