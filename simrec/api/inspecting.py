"""Saying what was read from a log."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from simrec.api.inputs import Data, read_data_settings
from simrec.api.writing import write_unless_different
from simrec.data import diagnose, load_dataset
from simrec.report import describe_log


@dataclass(frozen=True, repr=False)
class Inspection:
    """Printing it gives the text of `simrec inspect`."""

    dataset: dict[str, Any]
    """As in a run's dataset.json."""
    columns: dict[str, str]
    """The column that was taken for each role."""
    catalogue: pd.DataFrame
    """Each item with its title, cluster and number of events, the most popular first."""
    text: str

    def __repr__(self) -> str:
        return self.text

    def save(self, folder: str | Path, overwrite: bool = False) -> Path:
        """Write dataset.json. A different one is replaced only with `overwrite`, and a run's never."""
        path, content = Path(folder) / "dataset.json", json.dumps(self.dataset, indent=2, ensure_ascii=False) + "\n"
        refusal = None if overwrite else f"{path} says something else. Choose another folder, or add --overwrite."
        if path.with_name("manifest.json").exists():
            refusal = f"{folder} holds a run. Choose another folder with --out."
        write_unless_different(path, content, refusal)
        return path


def inspect(data: Data, *, overrides: Sequence[str] = (), **settings: Any) -> Inspection:
    """Read and prepare a log as a run would, and describe it.

    Args:
        data: A built-in name, a file or folder, or a data frame.
        overrides: Strings such as `data.min_rating=4`.
        settings: Keys of a scenario's `data`, such as `min_rating=4` or `items=table`.
    """
    scenario, frames = read_data_settings(data, settings, overrides)
    dataset = load_dataset(scenario.data, "auto", frames=frames)
    catalogue = dataset.catalogue().sort_values("events", ascending=False, kind="stable", ignore_index=True)
    return Inspection(
        dataset.summary(),
        dataset.load_report.columns,
        catalogue,
        describe_log(dataset, diagnose(dataset, scenario.data)),
    )
