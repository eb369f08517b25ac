"""The section "Data and fits": the prepared log, its clusters, and what was chosen on validation events.

Several functions take a `summary`, which is a run's `dataset`, or `Dataset.summary()`.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from simrec.data import describe_dropped
from simrec.report.gallery import ReportFigure
from simrec.report.section import Content, PageInput, Section
from simrec.report.style import GREY, Figure, finish
from simrec.report.tables import CLUSTER_LABELS, EMPTY, ITEM_CLUSTER_LABELS, span
from simrec.store import Results

_MOST_POPULAR = 10
_BINS = 30


def _figures(results: Results) -> list[ReportFigure]:
    return [ReportFigure("activity", _draw_activity, not results.activity.empty)]


def _content(page: PageInput) -> Content | None:
    results = page.results
    if not results.scenario.has_log:
        return None
    values = {
        "size": _size_table(results.dataset, results.scenario.world.allows_repeats),
        "clusters": [cluster_table(results.dataset, role) for role in ("user", "item")],
        "popular": popular_table(results.catalogue),
        "notes": reading_notes(results.dataset),
        "tuning": _tuning_table(results),
    }
    return Content("Data and fits", values)


def describe_size(summary: dict[str, Any]) -> str:
    """Return the numbers of users, items and events, in words."""
    events = f"{summary['interactions']:,} events" if summary["interactions"] else "and no log"
    return f"{summary['users']:,} users, {summary['items']:,} items, {events}."


def _size_table(summary: dict[str, Any], allows_repeats: bool) -> pd.DataFrame:
    """Return the log's size as a table of one row."""
    row = {
        "Users": f"{summary['users']:,}",
        "Items": f"{summary['items']:,}",
        "Events": f"{summary['interactions']:,}",
        "Training / validation / test": " / ".join(f"{count:,}" for count in summary["split"].values()),
    }
    if not allows_repeats:
        n_pairs = summary["interactions"] - summary["anonymous_events"]
        row["Sparsity"] = f"{1 - n_pairs / (summary['users'] * summary['items']):.2%}"
    row["Top ten items' share of training"] = f"{summary['top10_share']:.2%}"
    return pd.DataFrame([row], index=[""])


def cluster_table(summary: dict[str, Any], role: str) -> pd.DataFrame:
    """Return the size and the training events of each cluster, for the role `user` or `item`."""
    labels = CLUSTER_LABELS if role == "user" else ITEM_CLUSTER_LABELS
    columns = {
        f"{role.capitalize()}s": summary[f"{role}_clusters"],
        "Training events": summary["training_events"][f"{role}_clusters"],
    }
    counts = pd.DataFrame(columns, index=list(labels.values()))
    if role == "user" and users_without_history(summary):
        counts.loc["No history"] = [users_without_history(summary), 0]
    return counts.apply(_with_shares)


def _with_shares(counts: pd.Series) -> list[str]:
    total = max(counts.sum(), 1)
    return [f"{count:,} ({count / total:.0%})" for count in counts]


def users_without_history(summary: dict[str, Any]) -> int:
    """Return the number of users who have no training event, and so belong to no cluster."""
    return summary["users"] - sum(summary["user_clusters"])


def popular_table(catalogue: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each of the items with the most events."""
    top = catalogue.sort_values("events", ascending=False, kind="stable").head(_MOST_POPULAR).set_index("title")
    columns = {
        "Events": top["events"].map("{:,}".format),
        "Share": (top["events"] / catalogue["events"].sum()).map("{:.1%}".format),
        "Cluster": top["item_cluster"].map(ITEM_CLUSTER_LABELS),
    }
    return pd.DataFrame(columns).rename_axis(None)


def reading_notes(summary: dict[str, Any]) -> list[str]:
    """Return sentences on the log's period, what was dropped from it, and what else the reader should know."""
    said = []
    if summary["period"]:
        start, end = summary["period"]
        said.append(f"The log runs from {start} to {end}.")
    list_share = summary["list_share"]
    if list_share is not None:
        said.append(f"By the log's own column, {list_share:.1%} of its events came from the recommendation list.")
    if n_anonymous := summary["anonymous_events"]:
        share = n_anonymous / summary["interactions"]
        said.append(f"{n_anonymous:,} events ({share:.0%}) are anonymous, and are no user's.")
    if n_with_windows := summary["items_with_windows"]:
        said.append(f"{n_with_windows:,} items are available only for a time.")
    return said + dropped_and_noted(summary)


def dropped_and_noted(summary: dict[str, Any]) -> list[str]:
    """Return a sentence for each kind of row that was dropped, and the notes from reading the log."""
    return [describe_dropped(reason, count) for reason, count in summary["dropped"].items()] + summary["notes"]


def _tuning_table(results: Results) -> pd.DataFrame:
    """Return what validation chose, offline and in each arm, as ranges over replicates and rounds."""
    rows = {}
    for (arm, policy, k), fits in results.tuning.fillna({"arm": ""}).groupby(["arm", "policy", "k"], sort=False):
        bounds = [f"{bound} in {n} of {len(fits)}" for bound, n in fits["bound_reached"].value_counts().items()]
        row = {
            "Epoch kept": span(fits["epoch_kept"].dropna().tolist()),
            "Temperature": span(fits["temperature"].dropna().tolist()),
            "Price strength": span(fits["price_strength"].dropna().tolist()),
            "Gap to target": span(fits["target_gap"].dropna().tolist()),
            "Alpha": span(fits["alpha"].dropna().tolist()),
            "Search bound reached": ", ".join(bounds) or EMPTY,
        }
        if set(row.values()) != {EMPTY}:
            name = f"{policy} in {arm}" if arm else f"{policy} offline, k = {k}"
            rows[name] = row
    table = pd.DataFrame.from_dict(rows, orient="index")
    return table.loc[:, (table != EMPTY).any()]


def _draw_activity(results: Results) -> Figure:
    """Draw histograms of the users and of the items by their number of events."""
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    for panel, (role, rows) in zip(figure.subplots(1, 2), results.activity.groupby("of", sort=False), strict=True):
        events = rows["events"].to_numpy(int)
        # Whole-numbered edges, or the narrow bins on the left would be empty by turns.
        edges = np.unique(np.geomspace(events.min(), events.max() + 1, _BINS).round())
        panel.hist(events, edges.tolist(), weights=rows["count"].to_numpy(int), color=GREY, edgecolor="white")
        panel.set(xscale="log", yscale="log", ylabel=str(role).capitalize(), xlabel="Events")
        panel.set_ylim(bottom=0.7)
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
            axis.set_minor_formatter(NullFormatter())
        if events.max() < 10 * events.min():  # there may be no power of ten to label
            panel.set_xticks(edges[:: 1 + len(edges) // 8])
    return finish(figure, results, "Users and items by their number of events, on logarithmic scales")


SECTION = Section(anchor="data", template="data.html", content=_content, figures=_figures)
