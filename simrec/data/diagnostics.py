"""Signs that a log comes from a real service, for `inspect` to say and `init` to act on."""

import re
from dataclasses import dataclass

import numpy as np

from simrec.data.dataset import Dataset
from simrec.data.events import Events
from simrec.data.io import headers
from simrec.data.io.values import CellError, parse_durations
from simrec.data.load_report import LoadReport
from simrec.data.settings import DataSettings

_EPISODE = r"(episode|episodio|capitulo)(id|name|title|number)?"
_BRIEF_SHARE = 0.05  # of the median play, as the unit is not known
_PERIODS, _LAGS = 10, np.arange(1, 6)
_LEAST_RETURNS = 100


@dataclass(frozen=True)
class Diagnostics:
    duration_column: str | None
    brief_play: float | None
    """A duration below which a play is hardly a view."""
    series_column: str | None
    episode_column: str | None
    leaving_rate: float | None
    """Over the log's duration, a share of exp(-rate) of the users stay."""

    def turnover(self, volume: float) -> float | None:
        """In a round that adds this share of the log."""
        return None if self.leaving_rate is None else float(-np.expm1(-self.leaving_rate * volume))


def diagnose(dataset: Dataset, settings: DataSettings) -> Diagnostics:
    load_report, unused = dataset.load_report, list(dataset.load_report.others.columns)
    durations = [
        name for name in headers.candidates("duration", unused, settings.columns) if _is_watch_time(name, load_report)
    ]
    try:
        median = parse_durations(load_report.others[durations[0]].dropna()).median() if durations else np.nan
    except CellError:
        median = np.nan
    return Diagnostics(
        durations[0] if durations else None,
        float(f"{_BRIEF_SHARE * median:.1g}") if median > 0 else None,
        None if settings.merge_items_by else _first_called(headers.SERIES, unused + load_report.item_columns),
        _first_called(_EPISODE, unused),
        _leaving_rate(dataset.events.signed_in(), dataset.period.end, dataset.period.duration)
        if dataset.period.dated and dataset.period.duration
        else None,
    )


def _is_watch_time(name: str, load_report: LoadReport) -> bool:
    """A programme's own length is the same in all of its rows. A given split is not filtered."""
    if load_report.is_split or list(load_report.others.columns).count(name) > 1:
        return False
    by_item = load_report.others[name].groupby(load_report.sampled_items)
    return bool(by_item.nunique().max() > 1 or by_item.size().max() == 1)


def _first_called(pattern: str, header: list[str]) -> str | None:
    return next((name for name in header if re.fullmatch(pattern, headers.plain(name))), None)


def _leaving_rate(events: Events, end: float, duration: float) -> float | None:
    """The rate at which the chance of being seen again falls with the wait.

    How rarely people visit scales that chance at every wait alike, so a sparse audience is not taken for a leaving one.
    """
    assert events.times is not None
    periods = np.floor((events.times - end) / duration * _PERIODS).clip(max=-1).astype(int) + _PERIODS
    present = np.zeros((_PERIODS, events.n_users), bool)
    present[periods[periods >= 0], events.users[periods >= 0]] = True
    n_starts = _PERIODS - _LAGS[-1]
    returns = np.array([(present[:n_starts] & present[lag : lag + n_starts]).sum() for lag in _LAGS])
    if returns[0] < _LEAST_RETURNS:
        return None
    busy = present.sum(axis=1, dtype=float)  # or a quiet season would pass for leavers
    by_traffic = np.array([busy[:n_starts] @ busy[lag : lag + n_starts] + 1 for lag in _LAGS])
    slope = np.polyfit(_LAGS, np.log((returns + 0.5) / by_traffic), 1, w=np.sqrt(returns + 0.5))[0]
    return max(0.0, float(-slope * _PERIODS))
