"""Off-policy estimates: what one policy would yield, judged from the log of another."""

import math

import pandas as pd

from simrec.core.intervals import mean_intervals
from simrec.report.tables import cell, grid, with_margin
from simrec.scenario import LEAST_SUPPORT
from simrec.store import Results

_COLUMNS = {"support": "Support", "ips": "IPS", "snips": "SNIPS", "truth": "Truth"}


def estimate_table(results: Results) -> pd.DataFrame:
    """Return a row for each arm's log and each policy. An estimate is shown only if every replicate has one."""
    rows = results.estimates.assign(name=results.estimates["policy"] + " from the log of " + results.estimates["arm"])
    summary = mean_intervals(rows.melt(["name", "replicate"], list(_COLUMNS), "quantity"), ["name", "quantity"])
    text = [with_margin(row, 4, (0, math.inf)) for row in summary.itertuples()]
    cells = grid(summary.assign(text=text), "name", "quantity")
    by_name = rows.groupby("name", sort=False)
    cells["support"] = by_name["support"].mean().map(lambda share: cell(share, ".0%"))
    has_support = by_name["support"].min() >= LEAST_SUPPORT
    causes = has_support.map({True: "too little data", False: "no support"})
    for estimator in ("ips", "snips"):
        is_incomplete = by_name[estimator].count() < by_name.size()
        cells[estimator] = cells[estimator].mask(is_incomplete, causes)
    return cells.rename(columns=_COLUMNS)


def estimate_note(results: Results) -> str:
    """Return the sentences that explain the table of estimates."""
    said = (
        "Items taken from the list on a visit, had each policy served the last round of each arm. Support is the share "
        "of its slots that the arm's own lists could have shown; without nearly all, a log cannot tell."
    )
    if results.scenario.world.choice != "clicks":
        said += " The estimates take clicks to be independent. Under this world.choice, they may be biased."
    return said
