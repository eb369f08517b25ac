"""A first scenario for a log."""

import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from simrec.api.inputs import read_data_settings
from simrec.api.writing import write_unless_different
from simrec.audience import TimedTurnover
from simrec.core.errors import InputError
from simrec.data import BUILT_IN, FILE_KEYS, Dataset, DataSettings, diagnose, load_dataset
from simrec.dynamics import WorldSettings
from simrec.experiment import availability_by_round
from simrec.scenario import Scenario, SimulationSettings, volume_of

_PERIODS = ("1h", "3h", "6h", "12h", "1d", "3d", "7d", "14d", "30d", "90d", "180d", "365d")
_USUAL_VOLUME = 0.1
_ROUNDS = 12
_LEAST_DEMAND_LEFT = 0.8
_SPARSE_BELOW = 20  # events a user
_MOST_CELLS, _MOST_EVENTS, _LEAST_AGENTS = 2.5e8, 700_000, 2000  # about ten minutes of rounds on two cores


def init(
    log: str | Path,
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    overrides: Sequence[str] = (),
    **settings: Any,
) -> Path:
    """Write a commented scenario that runs on this log as it stands, and return its path.

    Args:
        log: A built-in name, a file or a folder.
        out: The scenario's file; by default one in the working folder that is named after the log.
        overwrite: Whether a different file of that name may be replaced.
        overrides: Strings such as `data.time_format=%d/%m/%Y`.
        settings: Keys of a scenario's `data`. Both kinds go into the file.
    """
    scenario, frames = read_data_settings(log, settings, overrides)
    if frames:
        raise InputError("A scenario's file cannot hold a data frame. Save it first, or pass it to simrec.run.")
    dataset = load_dataset(scenario.data, "auto", frames=frames)
    untried = {}
    if noticed := _noticed(dataset, scenario.data):
        settled = scenario.data.model_dump() | {key: value for key, (value, _) in noticed.items()}
        try:
            dataset = load_dataset(DataSettings.model_validate(settled), "auto", frames=frames)
        except InputError as error:
            untried, noticed = {key: (value, " ".join(str(error).split())) for key, (value, _) in noticed.items()}, {}
    dataset.require_holdout()
    period = _usual_round(dataset)
    volume = period[1] if period else _USUAL_VOLUME
    path = Path(out or f"{Path(scenario.data.source.removesuffix('.gz')).stem}.yaml")

    data = scenario.data.model_dump(mode="json", exclude_defaults=True)
    files = {key: Path(data[key]) for key in FILE_KEYS if data.get(key) not in (None, *BUILT_IN)}
    if path.resolve() in files.values():
        raise InputError(f"{path} is the data itself. Name the scenario's file with -o.")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    templates.filters["yaml"] = lambda value: json.dumps(value, ensure_ascii=False)
    text = templates.get_template("starter.yaml.jinja").render(
        data=data | {key: _relative(file, path.resolve().parent) for key, file in files.items()},
        summary=dataset.summary(),
        columns=dataset.load_report.columns,
        noticed=noticed,
        untried=untried,
        repeats=dataset.load_report.keeps_repeats,
        round=period,
        frozen=_runs_dry(scenario, dataset, volume),
        rounds=_ROUNDS,
        agents=_affordable_agents(dataset),
        turnover=_measured_turnover(dataset, scenario.data),
        sparse=len(dataset.events) < _SPARSE_BELOW * dataset.events.n_users,
    )
    refusal = f"{path} already exists. Name another file with -o, or replace it with --overwrite."
    write_unless_different(path, text, None if overwrite else refusal)
    return path


def _noticed(dataset: Dataset, given: DataSettings) -> dict[str, tuple[Any, str]]:
    """Keys of `data` that the log calls for, each with its value and the reason."""
    signs, load_report, noticed = diagnose(dataset, given), dataset.load_report, dict[str, tuple[Any, str]]()
    if not given.anonymous and (ids := [""] * bool(load_report.dropped["no_user"]) + list(load_report.outsized_users)):
        noticed["anonymous"] = ids, "blank, or far busier than any person: taken to stand for nobody in particular"
    if signs.brief_play and given.min_watch is None:
        reason = f"briefer plays are dropped; a guess, of about a twentieth of the median {signs.duration_column!r}"
        noticed["min_watch"] = int(signs.brief_play) if signs.brief_play >= 1 else signs.brief_play, reason
    if signs.series_column:
        noticed["merge_items_by"] = signs.series_column, "the items seem to be episodes of these, and are merged"
    return noticed


def _affordable_agents(dataset: Dataset) -> int | None:
    """None where sampling would save less than half."""
    log = dataset.events
    agents = min(_MOST_CELLS / log.n_items, _MOST_EVENTS * log.n_users / len(log))
    agents = max(_LEAST_AGENTS, 1000 * round(agents / 1000))
    return agents if 2 * agents < log.n_users else None


def _runs_dry(scenario: Scenario, dataset: Dataset, volume: float) -> bool:
    simulation = SimulationSettings(rounds=_ROUNDS, arms={"stay": {1: "mostpop"}})
    planned = scenario.model_copy(update={"simulation": simulation, "world": WorldSettings(volume=volume)})
    return min(availability_by_round(planned, dataset).demand, default=1) < _LEAST_DEMAND_LEFT


def _relative(file: Path, folder: Path) -> str:
    """So that the scenario can be moved together with its log."""
    if folder == Path(folder.anchor) or not file.is_relative_to(folder.parent):
        return file.as_posix()
    name = Path(os.path.relpath(file, folder)).as_posix()
    return f"./{name}" if name in BUILT_IN or name.startswith("~") else name


def _usual_round(dataset: Dataset) -> tuple[str, float] | None:
    """Return the period in which the log grows by about a tenth, and that share, if there is one."""
    nearest = _nearest_period(dataset)
    return nearest if nearest and _USUAL_VOLUME / 2 <= nearest[1] <= _USUAL_VOLUME * 2 else None


def _measured_turnover(dataset: Dataset, settings: DataSettings) -> TimedTurnover | None:
    """Return how fast the log's users stop coming back, or None if the log cannot tell."""
    nearest = _nearest_period(dataset)
    if nearest is None:
        return None
    period, volume = nearest
    share = diagnose(dataset, settings).turnover(volume)
    is_too_short = volume > 1  # the log covers less than an hour
    return None if share is None or is_too_short else TimedTurnover(share=share, per=period)


def _nearest_period(dataset: Dataset) -> tuple[str, float] | None:
    """Return the period in which the log grows by nearest to a tenth, and that share. It takes a log with dates."""
    if not dataset.period.dated or not dataset.period.duration:
        return None
    volumes = ((period, volume_of(period, dataset)) for period in _PERIODS)
    return min(volumes, key=lambda pair: abs(math.log(pair[1] / _USUAL_VOLUME)))
