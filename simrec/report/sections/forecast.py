"""The section "The forecast": every effect's range, and what any evidence did to the assumptions."""

import numpy as np
import pandas as pd

from simrec.report.intervals import change_bounds
from simrec.report.section import Content, PageInput, Section
from simrec.report.tables import grid, in_registry_order
from simrec.store import Results
from simrec.store.verdicts import misjudged_pair


def _content(page: PageInput) -> Content | None:
    results = page.results
    record = results.manifest.get("assumptions")
    if not record:
        return None
    values = {
        "n_draws": len(results.manifest.get("draws", ())),
        "n_refused": record.get("refused", 0),
        "ranges": forecast_table(results) if results.has_forecast else None,
        "causes": _causes(results) if results.has_forecast else None,
        "misjudged": [arm for arm in results.arms if misjudged_pair(results, arm)],
        "assumptions": _assumption_table(results) if "before" in record else None,
        "evidence": evidence_sentences(results),
    }
    return Content("Forecast", values)


def forecast_table(results: Results) -> pd.DataFrame:
    """Return the median and the range of each metric (rows) in each arm (columns), for all agents."""
    rows = results.forecast.query("users == 'all'").dropna(subset="median")
    cells = []
    for row in rows.itertuples():
        median, low, high = np.clip([row.median, row.low, row.high], *change_bounds(row.metric, np.nan))
        cells.append(f"{median:+.4f}\n[{low:+.4f} to {high:+.4f}]")
    return in_registry_order(grid(rows.assign(text=cells), "metric", "arm"))


def _causes(results: Results) -> pd.DataFrame:
    """Return the assumption that explains most of each range, and how much."""
    rows = results.forecast.query("users == 'all'").dropna(subset="assumption")
    cells = [
        f"{row.assumption} ({row.assumption_share:.0%})" if row.assumption_share > row.chance_share else "unexplained"
        for row in rows.itertuples()
    ]
    return in_registry_order(grid(rows.assign(text=cells), "metric", "arm"))


def _assumption_table(results: Results) -> pd.DataFrame:
    """Return each uncertain assumption's median and range, before and after the log and any evidence narrowed them."""
    record = results.manifest["assumptions"]
    evidence = results.scenario.evidence
    has_evidence = evidence.random_exposure or evidence.ab_tests
    stages = {"Before the evidence": "before", "After it": "after"} if has_evidence else {"In the forecast": "after"}
    return pd.DataFrame(
        {
            heading: {
                key: f"{middle:.2g} [{low:.2g} to {high:.2g}]" for key, (low, middle, high) in record[stage].items()
            }
            for heading, stage in stages.items()
        }
    )


def evidence_sentences(results: Results) -> list[str]:
    """Say what each piece of evidence shows."""
    record = results.manifest.get("assumptions", {})
    said = []
    if shown := record.get("random_exposure"):
        values = [
            f"{key} from {getattr(results.scenario.world, key):.2g} to {estimate['value']:.2g} "
            f"(standard error {estimate['standard_error']:.2g})"
            for key, estimate in shown["estimates"].items()
        ]
        said.append(
            f"Of {shown['shown']:,} usable items that were shown at random, {shown['taken']:,} were taken. "
            f"That moves {', and '.join(values)}."
        )
    for test, (before, after) in zip(results.scenario.evidence.ab_tests, record.get("ab_tests", ()), strict=False):
        said.append(
            f"In a live test against {test.control}, {test.treatment} changed {test.metric} by {test.change:+.1%} "
            f"[{test.low:+.1%} to {test.high:+.1%}]. Simulated, it gave {before[0]:+.1%} to {before[1]:+.1%} before "
            f"that was known, and {after[0]:+.1%} to {after[1]:+.1%} once the worlds were drawn again."
        )
    return said


SECTION = Section(anchor="forecast", template="forecast.html", content=_content)
