"""A policy's lists for the users of a log, to put into service."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simrec.api.inputs import Data, plugins_of, read_scenario
from simrec.core.arrays import NO_ITEM
from simrec.core.errors import InputError, suggestion
from simrec.core.files import written_atomically
from simrec.execution.executors import on_one_thread
from simrec.experiment import audience_builder, evidence
from simrec.experiment.feasibility import check_rules
from simrec.scenario import Scenario, with_measurements
from simrec.simulation import ReplicateContext
from simrec.simulation.serving import serve
from simrec.store.files import csv_text

_SUFFIXES = (".csv", ".parquet")


def recommend(
    scenario: str | Path | Mapping[str, Any],
    policy: str,
    *,
    k: int | None = None,
    data: Data | None = None,
    items: str | Path | pd.DataFrame | None = None,
    users: str | Path | pd.DataFrame | None = None,
    overrides: Sequence[str] = (),
    out: str | Path | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Train a policy on the whole log, and return its list for each of its signed-in users, as of the log's end.

    Args:
        scenario: A scenario in any form that `run` takes.
        policy: The name of one of its policies.
        k: The length of a list. By default it is that of the scenario's simulation.
        data: The log, which replaces `data.source`, in any form that `run` takes.
        items: The item table, which replaces `data.items`.
        users: The user table, which replaces `data.users`.
        overrides: Changes to the scenario, as strings such as `seed=2`.
        out: A `.csv` or `.parquet` file to write the lists to.
        overwrite: Whether to replace that file if it exists.

    Returns:
        A data frame with the columns `user`, `rank`, `item` and `score`. The ids are the log's own, as text. The score
        is the model's, so a ranker or a rule may have put a lower one first.

    Raises:
        InputError: For a mistake in the scenario, the data, a plug-in or the file's name.

    Warns:
        UserWarning: If some users get no list, if a setting could not be tuned, or if `balanced` misses its target.
    """
    settings, frames = read_scenario(scenario, overrides, source=data, items=items, users=users)
    _check_request(settings, policy, k)
    if out is not None:
        _check_file(Path(out), overwrite)
    with plugins_of(settings):
        dataset = audience_builder(settings, frames).load(settings, settings.world.repeats)
        settings = with_measurements(settings, dataset)
        check_rules(settings, dataset)
        context = replace(ReplicateContext.of(settings, dataset, 1), k=k or settings.served_k)
        served = on_one_thread(partial(serve, dataset.events, settings.policies[policy], context))
    fits = [{"policy": policy, **served.tuning}]
    notes = evidence.untuned_notes(fits) + evidence.missed_targets(fits)
    if dataset.load_report.dropped["min_user_events"]:
        notes.append(
            f"Users with fewer than {settings.data.min_user_events} events get no list (data.min_user_events)."
        )
    for note in notes:
        warnings.warn(note, stacklevel=2)
    rows, slots = np.nonzero(served.items != NO_ITEM)
    columns = {
        "user": pd.Index(dataset.user_ids)[served.users[rows]],
        "rank": slots + 1,
        "item": pd.Index(dataset.item_ids)[served.items[rows, slots]],
        "score": served.scores[rows, slots],
    }
    lists = pd.DataFrame(columns)
    if out is not None:
        _write(lists, Path(out))
    return lists


def _check_request(scenario: Scenario, policy: str, k: int | None) -> None:
    if not scenario.has_log:
        raise InputError("world.audience is supplied, so there is no log to train on.")
    if policy not in scenario.policies:
        raise InputError(f"The scenario has no policy '{policy}'. {suggestion(policy, scenario.policies)}")
    longest = scenario.policies[policy].ranker.longest_list
    if k is not None and not (isinstance(k, int | np.integer) and 1 <= k <= longest):
        limit = f" to the ranker's pool of {longest}" if np.isfinite(longest) else " on"
        raise InputError(f"k should be a whole number from 1{limit}; found {k!r}.")


def _check_file(file: Path, overwrite: bool) -> None:
    if file.suffix.lower() not in _SUFFIXES:
        raise InputError(f"The name of the file for the lists should end in .csv or .parquet; found {file.name}.")
    if file.exists() and not overwrite:
        raise InputError(f"{file} exists. Choose another name with --out, or replace it with --overwrite.")


def _write(lists: pd.DataFrame, file: Path) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with written_atomically(file, file.with_name(f".{file.name}.partial")) as stream:
            if file.suffix.lower() == ".parquet":
                lists.to_parquet(stream, index=False)
            else:
                stream.write(csv_text(lists, user_text=["user", "item"]).encode())
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None
