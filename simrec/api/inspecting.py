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
    """This says what simrec read from a log. Printing it gives the text of `simrec inspect`.

    Attributes:
        dataset: The log's sizes, period and dropped rows, as in a run's `dataset.json`.
        columns: The name of the column that was taken for each role, such as `user`.
        catalogue: A row for each item, with its title, cluster and number of events. The most popular is first.
        text: The description that `simrec inspect` prints.
    """

    dataset: dict[str, Any]
    columns: dict[str, str]
    catalogue: pd.DataFrame
    text: str

    def __repr__(self) -> str:
        return self.text

    def save(self, folder: str | Path, overwrite: bool = False) -> Path:
        """Write `dataset` to the file `dataset.json`.

        Args:
            folder: The file's folder, which is made if it is missing.
            overwrite: Whether a file with other contents may be replaced. That of a run never is.

        Returns:
            The file's path.

        Raises:
            InputError: If another `dataset.json` is in the way, or the file cannot be written.
        """
        path = Path(folder) / "dataset.json"
        content = json.dumps(self.dataset, indent=2, ensure_ascii=False) + "\n"
        refusal = None if overwrite else f"{path} says something else. Choose another folder, or add --overwrite."
        if path.with_name("manifest.json").exists():
            refusal = f"{folder} holds a run. Choose another folder with --out."
        write_unless_different(path, content, refusal)
        return path


def inspect(data: Data, *, overrides: Sequence[str] = (), **settings: Any) -> Inspection:
    """Read and prepare a log as a run would, and describe it.

    Args:
        data: The log, as a built-in name, a file or folder, or a data frame.
        overrides: Changes to how the log is read, as strings such as `data.min_rating=4`.
        **settings: Keys of a scenario's `data`, such as `min_rating=4` or `items=table`.

    Returns:
        What was read and what was dropped. Print it for a description.

    Raises:
        InputError: If a setting has a mistake, or the log cannot be read.
    """
    scenario, frames = read_data_settings(data, settings, overrides)
    dataset = load_dataset(scenario.data, "auto", frames=frames)
    catalogue = dataset.catalogue().sort_values("events", ascending=False, kind="stable", ignore_index=True)
    text = describe_log(dataset, diagnose(dataset, scenario.data))
    return Inspection(dataset.summary(), dataset.load_report.columns, catalogue, text)
