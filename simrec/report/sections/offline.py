"""The section "The offline table": every metric of every policy against held-out events, and the paired tests."""

from typing import Any, NamedTuple

import pandas as pd

from simrec.core.intervals import mean_intervals
from simrec.models import FMSettings, ModelSettings
from simrec.report import evidence
from simrec.report.intervals import Interval
from simrec.report.section import Content, PageInput, Section
from simrec.report.selections import policy_means
from simrec.report.tables import grid, metric_grid
from simrec.report.units import bounds_of
from simrec.store import Results

# The TV3 rows of Table 3 in Gómez Duran et al., by model and ranker.
_PUBLISHED_K = 10
_PUBLISHED_METRICS = ("hr", "ndcg", "arp", "agg_div", "eoe", "novelty")
_PUBLISHED = {
    ("random", "topk"): (0.0187, 0.0084, 0.0017, 1.0, 1.4970, 0.9817),
    ("mostpop", "topk"): (0.5514, 0.2863, 0.0407, 0.0725, 1.0520, 0.6886),
    ("fm", "topk"): (0.5826, 0.3229, 0.0376, 0.1246, 1.0117, 0.8999),
    ("fm-pr", "topk"): (0.2481, 0.1754, 0.0103, 0.6014, 0.8169, 0.9679),
    ("fm-pr", "gumbel"): (0.2164, 0.1569, 0.0088, 0.9384, 0.8150, 0.9796),
}


class _OfflineTable(NamedTuple):
    k: int
    tested: str
    cells: pd.DataFrame
    is_open: bool


def offline_table(results: Results, k: int, users: str = "all", validation: bool = False) -> pd.DataFrame:
    """Return a row for each metric and a column for each policy, against the test or the validation events."""
    rows = results.offline_valid if validation else results.offline
    summary = mean_intervals(rows[(rows["k"] == k) & (rows["users"] == users)], ["metric", "policy"])
    return metric_grid(summary.assign(bounds=summary["metric"].map(bounds_of)), "policy")


def _content(page: PageInput) -> Content | None:
    results = page.results
    if results.offline.empty:
        return None
    values = {
        "offline_tables": _offline_tables(results),
        "groups": ", ".join(results.dataset["groups"]),
        "n_fits": results.scenario.offline.replicates,
        "tests": _paired_tests(results),
        "published": _published(results),
    }
    return Content("The offline table", values, is_open=results.scenario.simulation is None)


def _offline_tables(results: Results) -> list[_OfflineTable]:
    offline = results.scenario.offline
    return [
        _OfflineTable(k, evidence.tested(results, k), offline_table(results, k), is_open=k == offline.main_k)
        for k in offline.k
    ]


def _paired_tests(results: Results) -> dict[str, Any] | None:
    """Return each policy's differences from the baseline policy at the main k, or None if nothing was tested."""
    k = results.scenario.offline.main_k
    tests = results.offline_tests.dropna(subset="p_corrected")
    rows = tests[tests["k"] == k]
    if rows.empty or not evidence.can_compare(results, k):
        return None
    cells = []
    for row in rows.itertuples():
        difference = Interval(row.difference, row.difference_low, row.difference_high).text(4, "+", between="\n")
        p_value = "p < 0.001" if row.p_corrected < 0.001 else f"p = {row.p_corrected:.3f}"
        cells.append(f"{difference}\n{p_value}")
    table = grid(rows.assign(text=cells), "metric", "policy")
    return {"baseline": rows["baseline"].iloc[0], "k": k, "count": len(tests), "table": table}


def _published(results: Results) -> dict[str, Any] | None:
    """Return the figures of the synthetic log `psm-like` beside the paper's for the real one, where both exist."""
    scenario = results.scenario
    if scenario.data.source != "psm-like" or _PUBLISHED_K not in scenario.offline.k:
        return None
    means = policy_means(results.offline, _PUBLISHED_K)
    columns = {}
    for name, policy in scenario.policies.items():
        if published := _PUBLISHED.get((_published_name(policy.model), policy.ranker.name)):
            pairs = zip(means.loc[name, list(_PUBLISHED_METRICS)], published, strict=True)
            columns[name] = [f"{own:.4f} ({theirs:.4f})" for own, theirs in pairs]
    if not columns:
        return None
    table = pd.DataFrame(columns, index=_PUBLISHED_METRICS)
    return {"k": _PUBLISHED_K, "tested": evidence.tested(results, _PUBLISHED_K), "table": table}


def _published_name(model: ModelSettings) -> str:
    """Return the paper's name for a model. It has the two ends of `negative_power`, and nothing between them."""
    if isinstance(model, FMSettings):
        return {0.0: "fm", 1.0: "fm-pr"}.get(model.negative_power, "")
    return model.name


SECTION = Section(anchor="offline", template="offline.html", content=_content)
