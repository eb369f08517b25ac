"""The section "Offline, and over time": every metric offline, the trends over the rounds, and every effect."""

import math
from typing import Any, NamedTuple

import pandas as pd

from simrec.core.intervals import mean_intervals
from simrec.models import FMSettings, ModelSettings
from simrec.report import evidence, gallery, trends
from simrec.report.intervals import change_bounds
from simrec.report.section import Content, PageInput, Section
from simrec.report.sections.findings import comparison
from simrec.report.selections import baseline_levels, policy_means
from simrec.report.tables import grid, in_registry_order, metric_grid
from simrec.report.units import bounds_of
from simrec.store import BASE_WORLD, Results
from simrec.store.verdicts import stated_verdicts

_PLUGIN_FIGURE = gallery.PLUGIN_PREFIX + "{}"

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


def effects_table(results: Results, users: str = "all") -> pd.DataFrame:
    """Return a row for each metric, with the baseline's own level and then each other arm's difference from it."""
    level_of = baseline_levels(results, users)
    changes = results.effects[results.effects["users"] == users].rename(columns={"difference": "mean"})
    changes["bounds"] = [change_bounds(metric, level_of.get(metric, math.nan)) for metric in changes["metric"]]
    changes["sign"] = "+"
    levels = level_of.rename("mean").reset_index()
    levels["arm"] = f"{results.simulation.baseline} (level)"
    levels["bounds"] = levels["metric"].map(bounds_of)
    levels["sign"] = "-"
    return metric_grid(pd.concat([levels, changes]), "arm", least_decimals=4)


def verdict_table(results: Results, users: str = "all") -> pd.DataFrame:
    """Return the verdict on each metric (rows) in each arm (columns), with the assumptions that it depends on."""
    verdicts = stated_verdicts(results)
    by_effect = verdicts[verdicts["users"] == users].groupby(["metric", "arm"], sort=False)
    verdict = by_effect["verdict"].first()
    assumptions = by_effect["assumption"].agg(lambda names: ", ".join(names.dropna()))
    text = verdict.mask(assumptions != "", verdict + " on " + assumptions)
    return in_registry_order(grid(text.rename("text").reset_index(), "metric", "arm"))


def _figures(results: Results) -> list[gallery.ReportFigure]:
    scenario = results.scenario
    built_in = trends.trend_figures(results, gallery.TRENDS, even_if_empty=scenario.has_log)
    plugins = trends.trend_figures(results, scenario.metrics, _PLUGIN_FIGURE, even_if_empty=True)
    return built_in + plugins


def _content(page: PageInput) -> Content:
    results = page.results
    scenario = results.scenario
    if not scenario.has_log:
        title = "Over time"
    elif scenario.simulation:
        title = "Offline, and over time"
    else:
        title = "Offline"
    built_in = trends.plots(page.drawn, gallery.TRENDS)
    plugins = trends.plots(page.drawn, scenario.metrics, _PLUGIN_FIGURE)
    values = {
        "title": title,
        "has_two_columns": scenario.has_log and scenario.simulation is not None,
        "offline_tables": _offline_tables(results),
        "groups": ", ".join(results.dataset["groups"]),
        "n_fits": scenario.offline.replicates,
        "simulation": scenario.simulation,
        "trends": built_in + plugins,
        "effects": _effects(page),
        "published": _published(results),
    }
    return Content(title.replace(",", ""), values)


def _offline_tables(results: Results) -> list[_OfflineTable]:
    if results.offline.empty:
        return []
    offline = results.scenario.offline
    return [
        _OfflineTable(k, evidence.tested(results, k), offline_table(results, k), is_open=k == offline.main_k)
        for k in offline.k
    ]


def _effects(page: PageInput) -> dict[str, Any] | None:
    """Return the tables of effects and verdicts with their sentences, or None if no arms are compared."""
    results = page.results
    if results.effects.empty:
        return None
    other_worlds = [world for world in results.worlds if world != BASE_WORLD]
    return {
        "introduction": comparison.introduction(results, of_table=True),
        "table": effects_table(results),
        "worlds_tried": comparison.worlds_tried(results),
        "verdicts": verdict_table(results),
        "other_worlds": {world: effects_table(page.all_worlds.in_world(world)) for world in other_worlds},
    }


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


SECTION = Section(anchor="tables", template="overview.html", content=_content, figures=_figures)
