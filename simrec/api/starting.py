"""Writing a first scenario for a log, with settings that suit what the log shows."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from simrec.api import run_time
from simrec.api.inputs import read_data_settings
from simrec.api.writing import write_unless_different
from simrec.audience import TimedTurnover
from simrec.core.errors import InputError
from simrec.data import BUILT_IN, FILE_KEYS, Dataset, DataSettings, diagnose, load_dataset
from simrec.data.life_cycles import Periods
from simrec.dynamics import WorldSettings
from simrec.experiment import availability_by_round
from simrec.scenario import Scenario, SimulationSettings, nearest_round, usual_round, volume_of

_USUAL_VOLUME = 0.1
_ROUNDS = 12
_LEAST_DEMAND_LEFT = 0.8
_SPARSE_BELOW = 20  # events a user


class _Proposal(NamedTuple):
    """A value for a key of `data`, with the comment that the scenario's file gives it."""

    value: Any
    reason: str


class _Period(NamedTuple):
    """A length of time, such as `7d`, and the share by which the log grows in it."""

    length: str
    volume: float


def init(
    log: str | Path,
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    overrides: Sequence[str] = (),
    **settings: Any,
) -> Path:
    """Write a commented scenario that runs on this log as it stands.

    Args:
        log: The log, as a built-in name, a file or a folder.
        out: The scenario's file. By default it is in the working folder, and is named after the log.
        overwrite: Whether a file of that name with other contents may be replaced.
        overrides: Changes to how the log is read, as strings such as `data.time_format=%d/%m/%Y`. They go into the
            file.
        **settings: Keys of a scenario's `data`, such as `min_rating=4`. They go into the file too.

    Returns:
        The path of the scenario's file.

    Raises:
        InputError: If a setting has a mistake, if the log cannot be read or is a data frame, or if another file is in
            the way.
    """
    scenario, frames = read_data_settings(log, settings, overrides)
    if frames:
        raise InputError("A scenario's file cannot hold a data frame. Save it first, or pass it to simrec.run.")
    dataset, accepted, rejected = _load_with_proposals(scenario.data)
    dataset.require_holdout()
    period = _period(usual_round(dataset), dataset)
    volume = period.volume if period else _USUAL_VOLUME
    log_name = Path(scenario.data.source.removesuffix(".gz")).stem
    path = Path(out or f"{log_name}.yaml")
    agents = run_time.affordable_agents(dataset)

    text = _template().render(
        data=_data_section(scenario.data, path),
        summary=dataset.summary(),
        columns=dataset.load_report.columns,
        accepted=accepted,
        rejected=rejected,
        repeats=dataset.load_report.keeps_repeats,
        round=period,
        frozen=_catalogue_expires(scenario, dataset, volume),
        rounds=_ROUNDS,
        recent=Periods.of(dataset.period).length if dataset.period.spans_dates else None,
        agents=agents,
        duration=run_time.in_words(run_time.expected_seconds(dataset, agents)),
        turnover=_measured_turnover(dataset, scenario.data),
        sparse=len(dataset.events) < _SPARSE_BELOW * dataset.events.n_users,
    )
    refusal = f"{path} already exists. Name another file with -o, or replace it with --overwrite."
    write_unless_different(path, text, None if overwrite else refusal)
    return path


def _template() -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    templates.filters["yaml"] = lambda value: json.dumps(value, ensure_ascii=False)
    return templates.get_template("starter.yaml.jinja")


def _load_with_proposals(settings: DataSettings) -> tuple[Dataset, dict[str, _Proposal], dict[str, _Proposal]]:
    """Load a log with the further keys of `data` that it calls for, or without them if they make it fail.

    Returns:
        The dataset, the proposals that were accepted, and those that were rejected, with the error as their reason.
    """
    dataset = load_dataset(settings, "auto", frames={})
    proposals = _proposals(dataset, settings)
    if not proposals:
        return dataset, {}, {}
    values = {key: proposal.value for key, proposal in proposals.items()}
    proposed_settings = DataSettings.model_validate(settings.model_dump() | values)
    try:
        return load_dataset(proposed_settings, "auto", frames={}), proposals, {}
    except InputError as error:
        reason = " ".join(str(error).split())
        return dataset, {}, {key: _Proposal(value, reason) for key, value in values.items()}


def _proposals(dataset: Dataset, given: DataSettings) -> dict[str, _Proposal]:
    """Return the keys of `data` that a log calls for."""
    diagnostics = diagnose(dataset, given)
    proposals = {}

    anonymous_ids = [""] if dataset.load_report.dropped["no_user"] else []
    anonymous_ids.extend(dataset.load_report.outsized_users)
    if anonymous_ids and not given.anonymous:
        reason = "blank, or far busier than any person: taken to stand for nobody in particular"
        proposals["anonymous"] = _Proposal(anonymous_ids, reason)

    brief_play = diagnostics.brief_play
    if brief_play and given.min_watch is None:
        column = diagnostics.duration_column
        reason = f"briefer plays are dropped; a guess, of about a twentieth of the median {column!r}"
        proposals["min_watch"] = _Proposal(int(brief_play) if brief_play >= 1 else brief_play, reason)

    if diagnostics.series_column:
        reason = "the items seem to be episodes of these, and are merged"
        proposals["merge_items_by"] = _Proposal(diagnostics.series_column, reason)
    return proposals


def _data_section(settings: DataSettings, scenario_file: Path) -> dict[str, Any]:
    """Return the keys of `data` that differ from their defaults, with paths as the scenario's file is to hold them."""
    data = settings.model_dump(mode="json", exclude_defaults=True)
    target = scenario_file.resolve()
    for key in FILE_KEYS:
        if data.get(key) in (None, *BUILT_IN):
            continue
        file = Path(data[key])
        if file == target:
            raise InputError(f"{scenario_file} is the data itself. Name the scenario's file with -o.")
        data[key] = _relative(file, target.parent)
    return data


def _catalogue_expires(scenario: Scenario, dataset: Dataset, volume: float) -> bool:
    """Return whether much of what people watch would stop being available within the rounds."""
    simulation = SimulationSettings(rounds=_ROUNDS, arms={"stay": {1: "mostpop"}})
    planned = scenario.model_copy(update={"simulation": simulation, "world": WorldSettings(volume=volume)})
    return min(availability_by_round(planned, dataset, dataset.life_cycles).demand, default=1) < _LEAST_DEMAND_LEFT


def _relative(file: Path, folder: Path) -> str:
    """Return a file's path from a folder if it lies nearby, so that a scenario can be moved together with its log."""
    if folder == Path(folder.anchor) or not file.is_relative_to(folder.parent):
        return file.as_posix()
    name = Path(os.path.relpath(file, folder)).as_posix()
    return f"./{name}" if name in BUILT_IN or name.startswith("~") else name


def _measured_turnover(dataset: Dataset, settings: DataSettings) -> TimedTurnover | None:
    """Return how fast the log's users stop coming back, or None if the log cannot tell."""
    period = _period(nearest_round(dataset), dataset)
    if period is None:
        return None
    share = diagnose(dataset, settings).turnover(period.volume)
    is_too_short = period.volume > 1  # the log covers less than an hour
    return None if share is None or is_too_short else TimedTurnover(share=share, per=period.length)


def _period(length: str | None, dataset: Dataset) -> _Period | None:
    return _Period(length, volume_of(length, dataset)) if length else None
