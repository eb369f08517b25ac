"""Finding the traits of a real service in a log, which `simrec inspect` reports and `simrec init` acts on."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simrec.data.dataset import Dataset
from simrec.data.events import Events
from simrec.data.io import headers
from simrec.data.io.values import CellError, parse_durations
from simrec.data.load_report import LoadReport
from simrec.data.settings import DataSettings

_EPISODE = r"(episode|episodio|capitulo)(id|name|title|number)?"
_BRIEF_SHARE = 0.05  # of the median play, as the unit is not known
_PERIODS = 10  # the log is cut into this many, to see who comes back
_LAGS = np.arange(1, 6)  # the waits, in periods, after which returns are counted
_LEAST_RETURNS = 100


@dataclass(frozen=True)
class Diagnostics:
    """What a log shows about brief plays, episodes, and users who leave. None means that it shows nothing."""

    duration_column: str | None
    """An unused column that seems to say how long each item was played."""
    brief_play: float | None
    """A duration below which a play is hardly a view."""
    series_column: str | None
    """An unused column that seems to name each item's series."""
    episode_column: str | None
    """An unused column that seems to name episodes."""
    leaving_rate: float | None
    """The rate at which users leave. Over the log's duration, a share of exp(-rate) of them stay."""

    def turnover(self, volume: float) -> float | None:
        """Return the share of users who leave in a round that adds this share of the log's events."""
        return None if self.leaving_rate is None else float(-np.expm1(-self.leaving_rate * volume))


def diagnose(dataset: Dataset, settings: DataSettings) -> Diagnostics:
    """Look at a prepared log and at the columns that were not used."""
    load_report = dataset.load_report
    unused = list(load_report.others.columns)
    durations = headers.candidates("duration", unused, settings.columns)
    duration_column = next((name for name in durations if _is_watch_time(name, load_report)), None)
    series_column = None
    if not settings.merge_items_by:
        series_column = _first_called(headers.SERIES, unused + load_report.item_columns)
    period = dataset.period
    leaving_rate = None
    if period.dated and period.duration:
        leaving_rate = _leaving_rate(dataset.events.signed_in(), period.end, period.duration)
    return Diagnostics(
        duration_column=duration_column,
        brief_play=_brief_play(load_report.others[duration_column]) if duration_column else None,
        series_column=series_column,
        episode_column=_first_called(_EPISODE, unused),
        leaving_rate=leaving_rate,
    )


def _brief_play(durations: pd.Series) -> float | None:
    """Return a small share of the median duration, rounded to one digit."""
    try:
        median = parse_durations(durations.dropna()).median()
    except CellError:
        return None
    return float(f"{_BRIEF_SHARE * median:.1g}") if median > 0 else None


def _is_watch_time(name: str, load_report: LoadReport) -> bool:
    """Say whether a column holds the time that was watched, and not the item's own length.

    An item's length is the same in all of its rows. A given split is taken to be filtered already.
    """
    if load_report.is_split or list(load_report.others.columns).count(name) > 1:
        return False
    by_item = load_report.others[name].groupby(load_report.sampled_items)
    return bool(by_item.nunique().max() > 1 or by_item.size().max() == 1)


def _first_called(pattern: str, header: list[str]) -> str | None:
    return next((name for name in header if re.fullmatch(pattern, headers.plain(name))), None)


def _leaving_rate(events: Events, end: float, duration: float) -> float | None:
    """Estimate the rate at which users leave, from how the probability of a return falls with the wait.

    How rarely people visit scales that probability alike at every wait, so a sparse audience is not taken for a leaving
    one.
    """
    assert events.times is not None
    periods = np.floor((events.times - end) / duration * _PERIODS).clip(max=-1).astype(int) + _PERIODS
    present = np.zeros((_PERIODS, events.n_users), bool)
    present[periods[periods >= 0], events.users[periods >= 0]] = True
    n_starts = _PERIODS - _LAGS[-1]
    returns = np.array([(present[:n_starts] & present[lag : lag + n_starts]).sum() for lag in _LAGS])
    if returns[0] < _LEAST_RETURNS:
        return None
    # Returns are set against the traffic, or a quiet season would pass for users who left.
    n_present = present.sum(axis=1, dtype=float)
    traffic = np.array([n_present[:n_starts] @ n_present[lag : lag + n_starts] + 1 for lag in _LAGS])
    log_return_rates = np.log((returns + 0.5) / traffic)
    change_per_period = np.polyfit(_LAGS, log_return_rates, 1, w=np.sqrt(returns + 0.5))[0]
    return max(0.0, float(-change_per_period * _PERIODS))
