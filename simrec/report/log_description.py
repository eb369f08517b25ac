"""What `simrec inspect` prints about a log."""

import numpy as np

from simrec.data import Dataset, Diagnostics
from simrec.ranking import LEAST_TESTED_USERS
from simrec.report.sections import data
from simrec.report.style import short
from simrec.report.terminal import paragraphs, size_line


def describe_log(dataset: Dataset, diagnostics: Diagnostics) -> str:
    """Return how the log was read, advice on settings, its clusters and its most popular items, as plain text."""
    summary = dataset.summary()
    said = [size_line(summary), *_about_columns(dataset, is_dated=bool(summary["period"]))]
    said += data.reading_notes(summary)
    if not summary["dropped"]:
        said.append("No row was dropped.")
    said += _advice(dataset, diagnostics)
    said.append(_about_activity(dataset, summary["tested_users"]["all"], summary["top10_share"]))
    clusters = [data.cluster_table(summary, role).to_string() for role in ("item", "user")]
    popular = data.popular_table(dataset.catalogue()).rename(index=short).to_string()
    return "\n\n".join([paragraphs(said), *clusters, f"The most popular items\n{popular}"])


def _about_columns(dataset: Dataset, is_dated: bool) -> list[str]:
    """Return sentences on which columns were read, and as what."""
    columns = dataset.load_report.columns
    unused = dataset.load_report.others.columns
    said = []
    if columns:
        roles = [f"{name!r} as {role}" for role, name in columns.items()]
        said.append(f"Columns: {', '.join(roles)}.")
    if len(unused):
        said.append(f"Not used: {', '.join(map(repr, unused))}.")
    if "time" in columns and not is_dated:
        said.append("The times are neither dates nor Unix times, so only their order is known.")
    return said


def _advice(dataset: Dataset, diagnostics: Diagnostics) -> list[str]:
    """Return sentences on what in the log may call for a setting."""
    load_report = dataset.load_report
    said = []
    if not load_report.keeps_repeats:
        said.append(f"{load_report.repeat_share:.1%} of the views are repeats.")
    if load_report.dropped["no_user"]:
        said.append("""Rows without a user count as anonymous visits with --set 'data.anonymous=[""]'.""")
    if diagnostics.duration_column:
        said.append(f"If {diagnostics.duration_column!r} is the time watched, data.min_watch can drop brief plays.")
    if diagnostics.series_column:
        said.append(f"If the items are episodes of {diagnostics.series_column!r}, name that in data.merge_items_by.")
    elif diagnostics.episode_column:
        said.append(f"{diagnostics.episode_column!r} is not used, so a second episode of an item counts as a repeat.")
    turnover = diagnostics.turnover(0.1)
    if turnover is not None:
        said.append(f"About {turnover:.1%} of the audience leaves in a tenth of the log's period (world.turnover).")
    return said


def _about_activity(dataset: Dataset, n_tested: int, top10_share: float) -> str:
    """Return a paragraph on how the events are spread over users and items."""
    counts = dataset.events.user_counts()[: dataset.events.anonymous.start]
    tested = f"{n_tested:,} have enough to be tested on"
    if n_tested < LEAST_TESTED_USERS:
        tested += f", which is too few: a run needs {LEAST_TESTED_USERS} to tune or claim anything"
    return (
        f"A user has from {counts.min():,} to {counts.max():,} events, and {np.median(counts):,g} at the median. "
        f"{tested}. The top ten items have {top10_share:.1%} of the training events."
    )
