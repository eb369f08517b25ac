"""Everything that a run found. The report is drawn from this alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from simrec.scenario import Scenario

FORMAT_VERSION = 1
BASE_WORLD = "base"

COLUMNS = {
    "offline": ["policy", "replicate", "k", "users", "metric", "value"],
    "rounds": ["world", "arm", "replicate", "round", "users", "metric", "value"],
    "effects": ["world", "arm", "baseline", "users", "metric", "difference", "low", "high"],
    "offline_after": ["world", "arm", "policy", "k", "users", "metric", "value"],
    "tuning": ["world", "arm", "replicate", "round", "policy", "k", "epoch_kept", "temperature", "bound_reached"],
}

_NUMBERS = {
    **dict.fromkeys(("replicate", "k", "round", "epoch_kept"), "Int64"),
    **dict.fromkeys(("value", "difference", "low", "high", "temperature"), "float64"),
}


def column_types(columns: list[str]) -> dict[str, str]:
    return {column: _NUMBERS.get(column, "str") for column in columns}


@dataclass(frozen=True)
class Results:
    """Each table is the CSV file of the same name. Without a simulation, only `offline` and `tuning` have rows."""

    scenario: Scenario
    dataset: dict[str, Any]
    manifest: dict[str, Any]
    offline: pd.DataFrame
    rounds: pd.DataFrame
    effects: pd.DataFrame
    offline_after: pd.DataFrame
    """The offline table again, on the log that each arm left in the first replicate."""
    tuning: pd.DataFrame
    """What each fit chose. The offline study's rows have no world, arm or round."""
    folder: Path | None = None
