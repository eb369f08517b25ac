"""Formatting numbers as tables of text, for the page and the terminal alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from simrec.dynamics import ALL_METRICS
from simrec.report.intervals import Interval

EMPTY = "-"
CLUSTER_LABELS = {"short_head": "Short Head", "medium_tail": "Medium Tail", "long_tail": "Long Tail"}
ITEM_CLUSTER_LABELS = {"blockbuster": "Blockbuster", "diverse": "Diverse", "niche": "Niche"}
_WIDEST = 110  # characters
_NARROWEST_COLUMN = 10
_MOST_DECIMALS = 6


@dataclass(frozen=True)
class Layout:
    """A table as the page shows it."""

    cells: pd.DataFrame
    has_metric_rows: bool
    has_metric_columns: bool
    is_roomy: bool
    """Whether its columns stand further apart."""


def lay_out(table: pd.DataFrame, by_metric: bool, roomy: bool) -> Layout:
    """Turn a table on its side if it is too wide. `by_metric` says that its rows are metrics."""
    has_more_columns = len(table.columns) > len(table.index)
    if is_wide(table) and (by_metric or has_more_columns):
        return Layout(table.T, has_metric_rows=False, has_metric_columns=by_metric, is_roomy=False)
    return Layout(table, has_metric_rows=by_metric, has_metric_columns=False, is_roomy=roomy)


def is_wide(table: pd.DataFrame) -> bool:
    """Return whether a table reads better on its side, as a sweep's does."""
    return sum(max(len(name), _NARROWEST_COLUMN) for name in table.columns) > _WIDEST


def grid(rows: pd.DataFrame, index: str, column: str) -> pd.DataFrame:
    """Spread the column `text` into a table, whose rows and columns are in the order of their first appearance."""
    cells = rows.pivot(index=index, columns=column, values="text")
    return cells.loc[rows[index].unique(), rows[column].unique()].rename_axis(index=None, columns=None)


def metric_grid(summary: pd.DataFrame, column: str, least_decimals: int = 3) -> pd.DataFrame:
    """Return means and their intervals as a table with a row for each metric.

    Args:
        summary: Rows of `mean_intervals`, with the further columns `metric` and `bounds` (see `with_margin`).
        column: The column of `summary` whose values head the table's columns.
        least_decimals: A metric gets more than these if its largest value would otherwise lack three digits.
    """
    largest = summary["mean"].abs().groupby(summary["metric"]).max()
    decimals = {metric: _decimals_for(value, least_decimals) for metric, value in largest.items()}
    text = [with_margin(row, decimals[row.metric], row.bounds) for row in summary.itertuples()]
    return in_registry_order(grid(summary.assign(text=text), "metric", column))


def _decimals_for(largest: float, least: int) -> int:
    needed = 2 - math.floor(math.log10(largest)) if largest > 0 else 0
    return min(_MOST_DECIMALS, max(least, needed))


def in_registry_order(cells: pd.DataFrame) -> pd.DataFrame:
    """Sort a table's rows as the metrics are registered. Plug-in metrics come last."""
    built_in = [name for name in ALL_METRICS if name in cells.index]
    plugins = [name for name in cells.index if name not in ALL_METRICS]
    return cells.loc[built_in + plugins]


def with_margin(row: Any, decimals: int, bounds: tuple[float, float]) -> str:
    """Return a row of `mean_intervals` as a cell. `bounds` are the lowest and the highest value that is possible.

    A row whose `sign` is `+` is a change, and shows its sign even if it is positive.
    """
    if math.isnan(row.mean):
        return EMPTY
    interval = Interval.within(row.mean, row.low, row.high, bounds)
    return interval.text(decimals, getattr(row, "sign", "-"), between="\n")


def cell(value: float, number_format: str = ".3f") -> str:
    """Return a number as text, or a dash where there is none."""
    return EMPTY if pd.isna(value) else format(value, number_format)


def span(values: Sequence[float]) -> str:
    """Return the range of some values, such as `3 to 12`, or one number if both ends read the same."""
    if not values:
        return EMPTY
    ends = [f"{end:,.0f}" if end >= 100 else f"{end:.3g}" for end in (min(values), max(values))]
    return " to ".join(dict.fromkeys(ends))
