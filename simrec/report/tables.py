"""Results as tables of text, for the page and the terminal alike."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from simrec.core.intervals import mean_intervals
from simrec.dynamics import ALL_METRICS
from simrec.models import FMSettings, ModelSettings
from simrec.report.evidence import users_in_words
from simrec.report.intervals import Interval, change_bounds
from simrec.report.units import bounds_of
from simrec.store import Results
from simrec.store.verdicts import stated_verdicts

EMPTY = "-"
CLUSTER_LABELS = {"short_head": "Short Head", "medium_tail": "Medium Tail", "long_tail": "Long Tail"}
ITEM_CLUSTER_LABELS = {"blockbuster": "Blockbuster", "diverse": "Diverse", "niche": "Niche"}
RATE_LABELS = {"listing_rate": "Listing probability", "true_positive_rate": "True-positive rate"}
_WIDEST = 110  # characters

# The TV3 rows of Table 3 in Gómez Duran et al., by model and ranker.
_PUBLISHED_METRICS = ("hr", "ndcg", "arp", "agg_div", "eoe", "novelty")
_PUBLISHED = {
    ("random", "topk"): (0.0187, 0.0084, 0.0017, 1.0, 1.4970, 0.9817),
    ("mostpop", "topk"): (0.5514, 0.2863, 0.0407, 0.0725, 1.0520, 0.6886),
    ("fm", "topk"): (0.5826, 0.3229, 0.0376, 0.1246, 1.0117, 0.8999),
    ("fm-pr", "topk"): (0.2481, 0.1754, 0.0103, 0.6014, 0.8169, 0.9679),
    ("fm-pr", "gumbel"): (0.2164, 0.1569, 0.0088, 0.9384, 0.8150, 0.9796),
}


def offline_table(results: Results, k: int, users: str = "all", validation: bool = False) -> pd.DataFrame:
    """Metrics x policies."""
    rows = results.offline_valid if validation else results.offline
    summary = mean_intervals(rows[(rows["k"] == k) & (rows["users"] == users)], ["metric", "policy"])
    return _by_metric(summary.assign(bounds=summary["metric"].map(bounds_of)), "policy")


def policy_means(rows: pd.DataFrame, k: int, users: str = "all") -> pd.DataFrame:
    """Policies x metrics, as numbers."""
    chosen = rows[(rows["k"] == k) & (rows["users"] == users)]
    means = chosen.groupby(["policy", "metric"])["value"].mean().unstack()
    return means.loc[chosen["policy"].unique()].rename_axis(index=None, columns=None)


def is_wide(table: pd.DataFrame) -> bool:
    """Whether it reads better on its side, as a sweep's does."""
    return sum(max(len(name), 10) for name in table.columns) > _WIDEST


def effects_table(results: Results, users: str = "all") -> pd.DataFrame:
    """Metrics x arms: the baseline's own level, then each other arm's difference from it."""
    rows = results.effects[results.effects["users"] == users].rename(columns={"difference": "mean"})
    level_of = baseline_levels(results, users)
    rows["bounds"] = [change_bounds(metric, level_of.get(metric, math.nan)) for metric in rows["metric"]]
    levels = level_of.rename("mean").reset_index()
    levels["arm"] = f"{rows['baseline'].iloc[0]} (level)"
    levels["bounds"] = levels["metric"].map(bounds_of)
    return _by_metric(pd.concat([levels, rows.assign(sign="+")]).fillna({"sign": "-"}), "arm", least_decimals=4)


def verdict_table(results: Results, users: str = "all") -> pd.DataFrame:
    """Metrics x arms."""
    verdicts = stated_verdicts(results)
    rows = verdicts[verdicts["users"] == users]
    cells = rows.groupby(["metric", "arm"], sort=False).agg(
        verdict=("verdict", "first"), on=("assumption", lambda names: ", ".join(names.dropna()))
    )
    text = (cells["verdict"] + " " + cells["on"].mask(cells["on"] != "", "on " + cells["on"])).str.strip()
    return _in_order(grid(text.rename("text").reset_index(), "metric", "arm"))


def baseline_levels(results: Results, users: str = "all") -> pd.Series:
    """The baseline's mean of each metric, over the rounds on which effects are measured."""
    simulation, rounds = results.simulation, results.rounds
    late = (rounds["arm"] == simulation.baseline) & (rounds["round"] >= simulation.first_effect_round)
    return mean_intervals(rounds[late & (rounds["users"] == users)], ["metric"]).set_index("metric")["mean"]


def overall_effects(results: Results, metric: str) -> pd.DataFrame:
    """Each arm's effect on one metric, over all agents."""
    return results.effects[(results.effects["users"] == "all") & (results.effects["metric"] == metric)]


def dashboard_table(results: Results, metric: str) -> pd.DataFrame:
    """Arms x policies: one offline metric, measured on the log that each arm left."""
    after = results.offline_after
    rows = after[
        (after["users"] == "all") & (after["metric"] == metric) & (after["k"] == results.scenario.offline.main_k)
    ]
    cells = grid(rows.assign(text=rows["value"].map(lambda value: _number(value, 3))), "arm", "policy")
    counts = results.manifest.get("tested_after", {})
    beside = [users_in_words(counts[arm]) if arm in counts else "tested users not counted" for arm in cells.index]
    return cells.assign(**{"": beside})


def published_table(results: Results) -> pd.DataFrame:
    """The stand-in's offline figures, each with the paper's for the real log in brackets."""
    own = policy_means(results.offline, 10)
    columns = {
        name: [
            f"{own.loc[name, metric]:.4f} ({value:.4f})" for metric, value in zip(_PUBLISHED_METRICS, row, strict=True)
        ]
        for name, policy in results.scenario.policies.items()
        if len(own) and (row := _PUBLISHED.get((_published_name(policy.model), policy.ranker.name)))
    }
    return pd.DataFrame(columns, index=_PUBLISHED_METRICS)


def _published_name(model: ModelSettings) -> str:
    """The paper has the two ends of `negative_power`, and nothing between them."""
    return {0.0: "fm", 1.0: "fm-pr"}.get(model.negative_power, "") if isinstance(model, FMSettings) else model.name


def tuning_table(results: Results) -> pd.DataFrame:
    """What validation chose, offline and in each arm, as ranges over replicates and rounds."""
    rows = {}
    for (arm, policy, k), fits in results.tuning.fillna({"arm": ""}).groupby(["arm", "policy", "k"], sort=False):
        bounds = fits["bound_reached"].value_counts()
        row = {
            "Epoch kept": span(fits["epoch_kept"].dropna().tolist()),
            "Temperature": span(fits["temperature"].dropna().tolist()),
            "Search bound reached": ", ".join(f"{name} in {n} of {len(fits)}" for name, n in bounds.items()) or EMPTY,
        }
        if set(row.values()) != {EMPTY}:
            rows[f"{policy} in {arm}" if arm else f"{policy} offline, k = {k}"] = row
    return pd.DataFrame.from_dict(rows, orient="index")


def span(values: Sequence[float]) -> str:
    if not values:
        return EMPTY
    ends = (f"{end:,.0f}" if end >= 100 else f"{end:.3g}" for end in (min(values), max(values)))
    return " to ".join(dict.fromkeys(ends))


def _by_metric(summary: pd.DataFrame, column: str, least_decimals: int = 3) -> pd.DataFrame:
    """Each metric gets the decimals that give its largest value three digits."""
    largest = summary["mean"].abs().groupby(summary["metric"]).max()
    needed = {name: 2 - math.floor(math.log10(value)) if value > 0 else 0 for name, value in largest.items()}
    decimals = {name: min(6, max(least_decimals, places)) for name, places in needed.items()}
    text = [with_margin(row, decimals[row.metric], row.bounds) for row in summary.itertuples()]
    return _in_order(grid(summary.assign(text=text), "metric", column))


def _in_order(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.loc[[name for name in dict.fromkeys([*ALL_METRICS, *cells.index]) if name in cells.index]]


def with_margin(row: Any, decimals: int, bounds: tuple[float, float]) -> str:
    """Return a row of `mean_intervals` as a cell. `bounds` are the lowest and the highest value that is possible."""
    if math.isnan(row.mean):
        return EMPTY
    return Interval.within(row.mean, row.low, row.high, bounds).as_cell(decimals, getattr(row, "sign", "-"))


def _number(value: float, decimals: int) -> str:
    return EMPTY if math.isnan(value) else f"{value:.{decimals}f}"


def grid(rows: pd.DataFrame, index: str, column: str) -> pd.DataFrame:
    cells = rows.pivot(index=index, columns=column, values="text")
    return cells.loc[rows[index].unique(), rows[column].unique()].rename_axis(index=None, columns=None)
